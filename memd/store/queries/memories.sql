-- name: lock_scopes
SELECT hold_model(%(model)s::smallint), lock_scopes(%(scopes)s::text[]);

-- name: store_memory
SELECT store_memory(
    %(fields)s, %(passages)s, %(embeddings)b::halfvec[], %(model)s::smallint, %(dedup)s, %(least_cosine)s,
    %(verdicts)s
);

-- name: update_memory
SELECT update_memory(
    %(id)s, %(fields)s, %(passages)s, %(embeddings)b::halfvec[], %(model)s::smallint, %(least_cosine)s,
    %(expected_version)s, %(action)s, %(reason)s
);

-- name: apply_verdicts
-- A memory that was only reworded or moved keeps its age; one that says something else is stated now.
SELECT apply_verdicts(m, CASE WHEN %(restated)s THEN m.updated_at ELSE m.created_at END, %(verdicts)s)
FROM memories m WHERE id = %(id)s;

-- name: get_memory
SELECT memory_json(m) FROM memories m WHERE id = %(id)s;

-- name: list_memories
SELECT memory_json(page) AS memory, page.created_at, page.position
FROM (
    SELECT * FROM matching(%(filter)s)
    WHERE %(position)s::bigint IS NULL OR (created_at, position) < (%(created_at)s, %(position)s)
    ORDER BY created_at DESC, position DESC
    LIMIT %(limit)s
) page
ORDER BY page.created_at DESC, page.position DESC;

-- name: count_memories
SELECT count(*) FROM matching(%(filter)s);

-- name: ids_starting_with
SELECT id FROM memories WHERE id BETWEEN %(low)s AND %(high)s
UNION ALL
SELECT id FROM conflicts WHERE id BETWEEN %(low)s AND %(high)s
LIMIT 10;
