-- name: weigh_terms
WITH searched AS (
    SELECT ARRAY(
        SELECT id FROM shelves
        WHERE (%(scopes)s::text[] IS NULL OR scope = ANY (%(scopes)s)) AND scope <> ALL (%(except_scopes)s::text[])
    ) AS shelves
)
SELECT shelves, mean_length(shelves) AS mean_length,
    (SELECT coalesce(sum(chunk_count), 0)::bigint FROM shelves s WHERE s.id = ANY (searched.shelves)) AS size, (
    SELECT coalesce(jsonb_agg(t ORDER BY t.weight DESC, t.term), '[]')
    FROM term_weights(shelves, %(terms)s::bigint[]) t
) AS terms
FROM searched;

-- name: subjects_among
SELECT name FROM unnest(%(names)s::text[]) name
WHERE EXISTS (SELECT FROM memories m WHERE subject = name AND fits(m, %(wanted)s) OFFSET 0);

-- name: search_live
-- The usual search, which reads the narrow tables alone.
SELECT
    CASE WHEN %(vector)b::halfvec IS NOT NULL
        THEN best_by_vector(%(shelves)s::bigint[], %(model)s::smallint, %(vector)b, %(size)s) ELSE '{}'
    END AS by_vector,
    best_by_terms(%(shelves)s::bigint[], %(terms)s::bigint[], %(weights)s::float8[], %(size)s) AS by_terms;

-- name: search_filtered
-- An exact search of what passes the filter, so that no filter can starve the page.
WITH eligible AS MATERIALIZED (
    SELECT c.id,
        CASE WHEN c.terms && %(terms)s::bigint[] THEN (
            SELECT sum(score)
            FROM unnest(term_scores(c, %(terms)s::bigint[], %(weights)s::float8[], %(mean_length)s)) score
        ) END AS score
    FROM matching(%(filter)s) m JOIN chunks c ON c.memory = m.id AND c.text_version = m.text_version
)
SELECT
    ARRAY(
        SELECT e.id FROM eligible e JOIN vectors v ON v.chunk = e.id AND v.model = %(model)s
        WHERE %(vector)b::halfvec IS NOT NULL
        ORDER BY v.embedding <#> %(vector)b, e.id DESC LIMIT %(size)s
    ) AS by_vector,
    ARRAY(SELECT id FROM eligible WHERE score > 0 ORDER BY score DESC, id DESC LIMIT %(size)s) AS by_terms;

-- name: describe_chunks
SELECT * FROM describe_chunks(
    %(chunks)s::bigint[], %(memories)s::uuid[], %(wanted)s, %(model)s::smallint, %(vector)b::halfvec,
    %(terms)s::bigint[], %(weights)s::float8[], %(mean_length)s
);

-- name: turns_around
SELECT turns_around(%(ids)s::uuid[], %(reach)s);

-- name: corrections_of
SELECT id::text FROM corrections_of(%(ids)s::uuid[]);

-- name: deliver
SELECT deliver(%(ids)s::uuid[], %(wanted)s, %(reinforced)s::uuid[], %(asked)s);
