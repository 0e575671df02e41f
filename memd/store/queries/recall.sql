-- name: subjects_among
SELECT name FROM unnest(%(names)s::text[]) name
WHERE EXISTS (SELECT FROM memories m WHERE subject = name AND fits(m, %(wanted)s) OFFSET 0);

-- name: count_holders
SELECT term, count(*) FROM chunks, unnest(terms) term
WHERE shelf = ANY (%(shelves)s::bigint[]) AND live AND terms && %(terms)s::bigint[] AND term = ANY (%(terms)s::bigint[])
GROUP BY term;

-- name: scan
-- plan: each time
-- The best passage of each of the best memories, by vector and by terms.
WITH eligible AS MATERIALIZED (
    SELECT c.id, c.memory,
        CASE WHEN c.terms && %(terms)s::bigint[]
            THEN bm25(c, %(terms)s::bigint[], %(weights)s::float8[], %(mean_length)s)
        END AS score
    FROM matching_then(%(filter)s) m JOIN chunks c ON c.memory = m.id AND c.text_version = m.text_version
),
nearest AS (
    SELECT DISTINCT ON (memory) e.id, memory, v.embedding <#> %(vector)b AS distance
    FROM eligible e JOIN vectors v ON v.chunk = e.id AND v.model = %(model)s
    WHERE %(vector)b::halfvec IS NOT NULL
    ORDER BY memory, distance
),
holding AS (SELECT DISTINCT ON (memory) * FROM eligible WHERE score > 0 ORDER BY memory, score DESC)
(SELECT id, memory::text FROM nearest ORDER BY distance, id DESC LIMIT %(size)s)
UNION (SELECT id, memory::text FROM holding ORDER BY score DESC, id DESC LIMIT %(size)s);

-- name: most_important_ids
-- plan: each time
SELECT id::text FROM matching_then(%(filter)s)
ORDER BY kind = 'episode', importance DESC, created_at DESC, position DESC LIMIT %(size)s;

-- name: turns_around
SELECT turns_around(%(ids)s::uuid[], %(reach)s)::text;

-- name: pairs_around
SELECT c.id::text, o.position, n.position, c.older::text, c.newer::text, c.relation, c.confidence, c.is_dispute,
    c.reason
FROM pairs_around(%(ids)s::uuid[], %(as_of)s::timestamptz, %(most_guesses)s, %(most_from_one)s) c,
    LATERAL (SELECT position FROM memories WHERE id = c.older OFFSET 0) o,
    LATERAL (SELECT position FROM memories WHERE id = c.newer OFFSET 0) n;

-- name: scanned_passages
-- These passages, and all those of these memories, if they pass the filter. The columns are as in `changed_passages`.
SELECT m.shelf, halfvec_send(v.embedding), c.id, c.start, c.stop, c.asking, c.latin_share, c.terms, c.counts,
    uuid_send(m.id), m.position, date_part('epoch', m.created_at), coalesce(date_part('epoch', m.expires_at), 'infinity'),
    m.importance, m.confidence, m.kind, m.agent, m.subject, m.session, m.pinned, m.tags
FROM chunks c CROSS JOIN LATERAL (SELECT * FROM if_matching(c.memory, %(wanted)s) OFFSET 0) m
LEFT JOIN LATERAL (SELECT * FROM vectors WHERE chunk = c.id AND model = %(model)s OFFSET 0) v ON true
WHERE (c.id = ANY (%(passage_ids)s::bigint[]) OR c.memory = ANY (%(memories)s::uuid[]))
    AND c.text_version = m.text_version
ORDER BY m.shelf, c.id;

-- name: passage_texts
SELECT given.id::text, substr(m.content, start + 1, stop - start)
FROM unnest(%(ids)s::uuid[], %(starts)s::integer[], %(stops)s::integer[]) given(id, start, stop),
    if_matching(given.id, %(wanted)s) m;

-- name: read_results
SELECT results, reinforced::text[] FROM read_results(
    %(ids)s::uuid[], %(wanted)s, %(reinforced)s::uuid[], %(asked)s, %(searched)s::bigint[]
);

-- name: outlines
SELECT m.id::text, m.kind, m.session, m.subject, m.pinned, m.created_at, m.content
FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY given (id, place), LATERAL (SELECT * FROM memories WHERE id = given.id OFFSET 0) m
WHERE fits(m, %(wanted)s) ORDER BY place;
