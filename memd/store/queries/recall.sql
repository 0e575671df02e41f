-- name: subjects_among
SELECT name FROM unnest(%(names)s::text[]) name
WHERE EXISTS (SELECT FROM memories m WHERE subject = name AND fits(m, %(wanted)s) OFFSET 0);

-- name: count_holders
SELECT term, count(*) FROM chunks, unnest(terms) term
WHERE shelf = ANY (%(shelves)s::bigint[]) AND live AND terms && %(terms)s::bigint[] AND term = ANY (%(terms)s::bigint[])
GROUP BY term;

-- name: search_exhaustively
-- plan: each time
WITH eligible AS MATERIALIZED (
    SELECT c.id,
        CASE WHEN c.terms && %(terms)s::bigint[]
            THEN bm25(c, %(terms)s::bigint[], %(weights)s::float8[], %(mean_length)s)
        END AS score
    FROM matching(%(filter)s) m JOIN chunks c ON c.memory = m.id AND c.text_version = m.text_version
)
SELECT
    ARRAY(
        SELECT e.id FROM eligible e JOIN vectors v ON v.chunk = e.id AND v.model = %(model)s
        WHERE %(vector)b::halfvec IS NOT NULL
        ORDER BY v.embedding <#> %(vector)b, e.id DESC LIMIT %(size)s
    ),
    ARRAY(SELECT id FROM eligible WHERE score > 0 ORDER BY score DESC, id DESC LIMIT %(size)s);

-- name: describe_passages
SELECT * FROM describe_passages(
    %(passage_ids)s::bigint[], %(memories)s::uuid[], %(wanted)s, %(model)s::smallint, %(vector)b::halfvec
);

-- name: turns_around
SELECT turns_around(%(ids)s::uuid[], %(reach)s);

-- name: pairs_around
SELECT older::text, newer::text, relation, confidence, is_dispute, reason
FROM pairs_around(%(ids)s::uuid[], %(as_of)s::timestamptz);

-- name: read_results
SELECT read_results(%(ids)s::uuid[], %(wanted)s, %(reinforced)s::uuid[], %(asked)s);
