-- name: sample_vectors
SELECT embedding FROM vectors ORDER BY chunk LIMIT %(count)s;

-- name: begin
-- Without triggers, so these memories have no events.
SET session_replication_role = replica;
CREATE TEMP TABLE staged (content text, tags text[], terms bigint[], counts smallint[], embedding halfvec);

-- name: stage
COPY staged FROM STDIN (FORMAT BINARY);

-- name: insert_staged
WITH taken AS (DELETE FROM staged RETURNING *),
pattern AS (SELECT m FROM memories m WHERE scope = %(scope)s AND state = 'active' LIMIT 1),
new AS MATERIALIZED (
    SELECT taken.*, gen_random_uuid() AS id, nextval(pg_get_serial_sequence('chunks', 'id')) AS chunk, (m).shelf,
        (m).text_version, (SELECT coalesce(sum(n), 0) FROM unnest(counts) n) AS length
    FROM taken, pattern
),
added_memories AS (
    INSERT INTO memories
    SELECT copy.* FROM new, pattern, jsonb_populate_record(m, jsonb_build_object(
        'id', id, 'position', nextval('arrivals'), 'content', content, 'tags', tags,
        'fingerprint', decode(md5(content), 'hex')
    )) copy
),
added_usage AS (INSERT INTO usage (memory, last_used) SELECT id, days_used((m).owner) FROM new, pattern),
added_chunks AS (
    INSERT INTO chunks (id, memory, text_version, shelf, start, stop, length, live, terms, counts, terms_version)
    OVERRIDING SYSTEM VALUE
    SELECT chunk, id, text_version, shelf, 0, length(content), length, true, terms, counts, %(terms_version)s FROM new
    RETURNING revision
),
added_vectors AS (
    INSERT INTO vectors (chunk, shelf, model, embedding)
    SELECT chunk, shelf, (SELECT id FROM models WHERE serving), embedding FROM new
)
UPDATE shelves
SET chunk_count = chunk_count + (SELECT count(*) FROM new), term_count = term_count + (SELECT sum(length) FROM new),
    active_count = active_count + (SELECT count(*) FROM new), revision = (SELECT max(revision) FROM added_chunks)
WHERE id = (SELECT (m).shelf FROM pattern);

-- name: settle
VACUUM ANALYZE;
