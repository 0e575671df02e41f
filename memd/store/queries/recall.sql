-- name: weigh_terms
WITH searched AS (
    SELECT ARRAY(SELECT id FROM shelves WHERE %(scopes)s::text[] IS NULL OR scope = ANY (%(scopes)s)) AS shelves
)
SELECT shelves, mean_length(shelves) AS mean_length, (
    SELECT coalesce(jsonb_agg(t ORDER BY t.weight DESC, t.term), '[]')
    FROM term_weights(shelves, %(terms)s::bigint[]) t
) AS terms
FROM searched;

-- name: search_live
-- The usual search, which reads the narrow tables alone.
SELECT
    CASE WHEN %(vector)b::halfvec IS NOT NULL
        THEN best_by_vector(%(shelves)s::integer[], %(model)s::smallint, %(vector)b, %(wanted)s) ELSE '{}'
    END AS by_vector,
    best_by_terms(%(shelves)s::integer[], %(terms)s::bigint[], %(weights)s::float8[], %(wanted)s) AS by_terms;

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
        ORDER BY v.embedding <#> %(vector)b, e.id DESC LIMIT %(wanted)s
    ) AS by_vector,
    ARRAY(SELECT id FROM eligible WHERE score > 0 ORDER BY score DESC, id DESC LIMIT %(wanted)s) AS by_terms;

-- name: describe_chunks
-- What ranking needs to know of the given chunks, and of every chunk of the given memories.
SELECT m.id::text, m.position, m.shelf, m.kind, m.session, m.subject, m.created_at, m.importance, m.confidence,
    c.start, c.stop, c.length,
    (SELECT -(embedding <#> %(vector)b::halfvec) FROM vectors WHERE chunk = c.id AND model = %(model)s) AS cosine,
    term_scores(c, %(terms)s::bigint[], %(weights)s::float8[], %(mean_length)s) AS term_scores,
    CASE WHEN EXISTS (SELECT FROM conflicts WHERE older = m.id OFFSET 0)
        THEN disputers(m.id, %(as_of)s)::text[] ELSE '{}'
    END AS disputed_by
FROM chunks c, LATERAL (
    SELECT * FROM matching(%(filter)s) WHERE id = c.memory AND text_version = c.text_version OFFSET 0
) m
WHERE c.id = ANY (%(chunks)s::bigint[]) OR c.memory = ANY (%(memories)s::uuid[]);

-- name: reinforce
-- The rows are locked in order, so that two recalls never wait for each other.
UPDATE usage u SET recall_count = recall_count + 1, last_used = days_used(m.owner)
FROM (SELECT memory FROM usage WHERE memory = ANY (%(ids)s::uuid[]) ORDER BY memory FOR UPDATE) locked
JOIN memories m ON m.id = locked.memory
WHERE u.memory = locked.memory;

-- name: recalled_memories
SELECT memory_json(m, %(as_of)s) FROM matching(%(filter)s) m WHERE id = ANY (%(ids)s::uuid[]);
