-- name: searched_shelves
SELECT id, revision, chunk_count, term_count FROM shelves
WHERE (%(scopes)s::text[] IS NULL OR scope = ANY (%(scopes)s)) AND scope <> ALL (%(except_scopes)s::text[]);

-- name: compared_shelves
-- Where a new memory of these scopes may find its neighbours.
SELECT s.scope, a.visibility::text, a.agent, s.id, s.revision, s.chunk_count, s.term_count
FROM shelves s JOIN audiences a ON a.id = s.audience
WHERE s.scope = ANY (%(scopes)s::text[]) AND NOT s.holds_records;

-- name: changed_passages
-- Each row begins with the shelf's own state, which so comes from the same snapshot. With no change there is one row.
SELECT s.revision, s.chunk_count, c.revision, c.live, halfvec_send(v.embedding), c.id, m.position,
    date_part('epoch', m.created_at), m.kind, m.agent, m.subject, m.tags, c.terms, c.counts
FROM shelves s
LEFT JOIN LATERAL (
    SELECT * FROM chunks WHERE shelf = s.id AND revision > %(after)s::bigint ORDER BY revision LIMIT %(limit)s
) c ON true
LEFT JOIN LATERAL (SELECT * FROM memories WHERE id = c.memory AND c.live OFFSET 0) m ON true
LEFT JOIN LATERAL (SELECT * FROM vectors WHERE chunk = c.id AND model = %(model)s AND c.live OFFSET 0) v ON true
WHERE s.id = %(shelf)s
ORDER BY c.revision;

-- name: live_passages
SELECT coalesce(string_agg(int8send(id), ''), '') FROM chunks WHERE shelf = %(shelf)s AND live;

-- name: matching_positions
-- plan: each time
SELECT coalesce(string_agg(int8send(position), ''), '') FROM matching(%(filter)s);
