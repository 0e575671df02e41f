-- name: searched_shelves
SELECT id, revision, chunk_count, term_count, pair_revision
FROM searched_shelves(%(scopes)s::text[], %(except_scopes)s::text[]) ORDER BY id;

-- name: compared_shelves
-- Where a new memory of these scopes may find its neighbours.
SELECT s.scope, a.visibility::text, a.agent, s.id, s.revision, s.chunk_count, s.term_count
FROM shelves s JOIN audiences a ON a.id = s.audience
WHERE s.scope = ANY ((SELECT %(scopes)s::text[])::text[]) AND NOT s.holds_records;

-- name: changed_passages
-- Each row begins with the shelf's own state, which so comes from the same snapshot. With no change there is one row.
-- The columns after the vector are those of `Passage` in memd/index/passages.py.
SELECT s.revision, s.chunk_count, s.term_count, c.revision, c.live,
    halfvec_send(v.embedding), c.id, c.start, c.stop, c.asking, c.latin_share, c.terms, c.counts,
    uuid_send(m.id), m.position, date_part('epoch', m.created_at), coalesce(date_part('epoch', m.expires_at), 'infinity'),
    m.importance, m.confidence, m.kind, m.agent, m.subject, m.session, m.pinned, m.tags
FROM shelves s
LEFT JOIN LATERAL (
    SELECT * FROM chunks WHERE shelf = s.id AND revision > (SELECT %(after)s::bigint)
    ORDER BY revision LIMIT (SELECT %(limit)s::integer)
) c ON true
LEFT JOIN LATERAL (SELECT * FROM memories WHERE id = c.memory AND c.live OFFSET 0) m ON true
LEFT JOIN LATERAL (SELECT * FROM vectors WHERE chunk = c.id AND model = (SELECT %(model)s::smallint) AND c.live OFFSET 0) v ON true
WHERE s.id = (SELECT %(shelf)s::bigint)
ORDER BY c.revision;

-- name: changed_pairs
SELECT c.revision, c.closed_at IS NULL, c.id::text, o.position, n.position, c.older::text, c.newer::text, c.relation, c.confidence, c.is_dispute,
    c.reason
FROM (
    SELECT * FROM conflicts WHERE shelf = %(shelf)s AND revision > %(after)s::bigint ORDER BY revision LIMIT %(limit)s
) c, LATERAL (SELECT position FROM memories WHERE id = c.older OFFSET 0) o,
    LATERAL (SELECT position FROM memories WHERE id = c.newer OFFSET 0) n
ORDER BY c.revision;

-- name: live_passages
SELECT coalesce(string_agg(int8send(id), ''), '') FROM chunks WHERE shelf = %(shelf)s AND live;

-- name: matching_positions
-- plan: each time
SELECT coalesce(string_agg(int8send(position), ''), '') FROM matching(%(filter)s);
