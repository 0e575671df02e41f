-- name: list_models
SELECT id, serving, recipe, calibration FROM models;

-- name: add_model
INSERT INTO models (serving, recipe, calibration)
VALUES (NOT EXISTS (SELECT FROM models WHERE serving), %(recipe)s, %(calibration)s)
RETURNING id;

-- name: drop_next_model
WITH dropped AS (DELETE FROM models WHERE NOT serving RETURNING id)
DELETE FROM vectors WHERE model IN (SELECT id FROM dropped);

-- name: unembedded_passages
SELECT c.id, substr(v.content, c.start + 1, c.stop - c.start) AS text
FROM (
    SELECT * FROM chunks c
    WHERE id > %(after)s AND NOT EXISTS (SELECT FROM vectors WHERE chunk = c.id AND model = %(model)s)
    ORDER BY id
    LIMIT %(limit)s
) c, LATERAL (SELECT content FROM versions WHERE id = c.memory AND version = c.text_version) v
ORDER BY c.id;

-- name: count_unembedded
SELECT count(*) FROM chunks c WHERE NOT EXISTS (SELECT FROM vectors WHERE chunk = c.id AND model = %(model)s);

-- name: scopes_of_chunks
SELECT ARRAY(
    SELECT DISTINCT m.scope FROM chunks c JOIN memories m ON m.id = c.memory WHERE c.id = ANY (%(chunks)s::bigint[])
);

-- name: lock_scopes_alone
SELECT lock_scopes(%(scopes)s::text[]);

-- name: add_vectors
INSERT INTO vectors (chunk, shelf, model, live, embedding)
SELECT c.id, c.shelf, %(model)s, c.live, given.embedding
FROM unnest(%(chunks)s::bigint[], %(embeddings)b::halfvec[]) given(chunk, embedding)
JOIN chunks c ON c.id = given.chunk
ON CONFLICT DO NOTHING;

-- name: stop_writers
SELECT pg_advisory_xact_lock(hashtext('memd model'), 0);

-- name: drop_other_models
DELETE FROM models WHERE id <> %(model)s;

-- name: serve_model
UPDATE models SET serving = true WHERE id = %(model)s;

-- name: drop_orphan_vectors
DELETE FROM vectors WHERE model NOT IN (SELECT id FROM models);
