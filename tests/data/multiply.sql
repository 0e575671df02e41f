CREATE TEMP TABLE copies (id uuid, original uuid, chunk bigint);

INSERT INTO copies
SELECT gen_random_uuid(), id, nextval(pg_get_serial_sequence('chunks', 'id'))
FROM memories, generate_series(1, %(copies)s) WHERE scope = %(scope)s;

INSERT INTO memories
SELECT copy.* FROM copies JOIN memories m ON m.id = original,
    jsonb_populate_record(m, jsonb_build_object('id', copies.id, 'position', nextval('arrivals'))) copy;

INSERT INTO usage SELECT id, 0, last_used FROM copies JOIN usage ON memory = original;

INSERT INTO chunks OVERRIDING SYSTEM VALUE
SELECT chunk, copies.id, text_version, shelf, nextval('revisions'), start, stop, length, live, terms, counts,
    terms_version, asking, latin_share
FROM copies JOIN chunks ON memory = original;

INSERT INTO vectors
SELECT copies.chunk, v.shelf, model, embedding
FROM copies JOIN chunks c ON memory = original JOIN vectors v ON v.chunk = c.id;

UPDATE shelves SET chunk_count = chunk_count * (1 + %(copies)s), term_count = term_count * (1 + %(copies)s),
    active_count = active_count * (1 + %(copies)s), revision = nextval('revisions')
WHERE scope = %(scope)s;
