-- name: list_conflicts
SELECT conflict_json(c)
FROM conflict_states c
WHERE (%(scope)s::text IS NULL OR scope = %(scope)s) AND (%(state)s = 'all' OR state = %(state)s)
    AND scope <> ALL (%(closed)s::text[]) AND (new_memory).scope <> ALL (%(closed)s::text[])
ORDER BY created_at DESC
LIMIT %(limit)s;

-- name: resolve_conflict
SELECT resolve_conflict(%(id)s, %(decision)s, %(rationale)s);

-- name: count_conflicts
SELECT state, decision, resolved_by, count(*) AS count
FROM conflict_states
WHERE %(since)s::timestamptz IS NULL OR coalesce(closed_at, created_at) >= %(since)s
GROUP BY state, decision, resolved_by;
