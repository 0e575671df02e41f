-- name: lock_for_writing
SELECT lock_for_writing(%(model)s::smallint, %(scopes)s::text[], %(visibilities)s::text[]::visibility[], %(named)s::uuid[]);

-- name: neighbours_of_draft
SELECT neighbours_of_draft(%(fields)s, %(vector)b::halfvec, %(model)s::smallint, %(searched)s);

-- name: store_memory
SELECT store_memory(
    %(fields)s, %(passages)s, %(embeddings)b::halfvec[], %(model)s::smallint, %(dedup)s, %(reworded)s::uuid,
    %(verdicts)s
);

-- name: are_simply_new
SELECT are_simply_new(%(items)s);

-- name: store_new_memories
SELECT store_new_memories(%(items)s, %(passages)s, %(embeddings)b::halfvec[], %(model)s::smallint);

-- name: update_memory
SELECT update_memory(
    %(id)s, %(fields)s, %(passages)s, %(embeddings)b::halfvec[], %(model)s::smallint, %(expected_version)s,
    %(action)s, %(reason)s
);

-- name: stored_claim
-- No row, unless the memory is one that can be judged.
SELECT m.content, m.kind, m.subject, m.metadata, m.position, m.shelf,
    ARRAY(SELECT unnest(terms) FROM chunks WHERE memory = m.id AND live ORDER BY start) AS terms,
    ARRAY(
        SELECT halfvec_send(v.embedding)
        FROM chunks c JOIN vectors v ON v.chunk = c.id AND v.model = %(model)s WHERE c.memory = m.id AND c.live
    ) AS vectors
FROM if_current(%(id)s) m WHERE NOT is_verbatim(m.kind);

-- name: neighbours_of_stored
SELECT neighbours(m, %(vector)b::halfvec, %(model)s::smallint, %(searched)s, %(is_latest)s) FROM memories m WHERE id = %(id)s;

-- name: neighbours_of_new
-- No row, unless this transaction has written that memory.
SELECT neighbours(m, %(vector)b::halfvec, %(model)s::smallint, %(searched)s, %(is_latest)s) FROM memories m
WHERE id = %(id)s AND xmin = pg_current_xact_id()::xid AND is_current(m);

-- name: note_statement
SELECT note_statement(id, updated_at) FROM memories WHERE id = %(id)s;

-- name: apply_verdicts
SELECT apply_verdicts(m, as_verdicts(%(verdicts)s), %(is_latest)s) FROM memories m WHERE id = %(id)s;

-- name: mark_checked
DELETE FROM unchecked WHERE memory = %(id)s;

-- name: next_unchecked
-- In order of arrival, as they would have been judged when they were written.
SELECT m.id, m.scope, m.visibility::text FROM unchecked, if_free_to_judge(memory) m ORDER BY m.position;

-- name: next_doubted
SELECT m.id FROM (SELECT DISTINCT memory FROM doubts) d, if_free_to_judge(memory) m ORDER BY m.position;

-- name: doubts_of
SELECT d.id, other::text, chances, is_short, sign_of_change,
    (SELECT content FROM memories WHERE id = CASE WHEN is_other_newer THEN memory ELSE other END) AS older,
    (SELECT content FROM memories WHERE id = CASE WHEN is_other_newer THEN other ELSE memory END) AS newer
FROM doubts d WHERE memory = %(id)s ORDER BY d.id;

-- name: revise_verdicts
SELECT revise_verdicts(%(id)s, %(seen)s::uuid[], as_verdicts(%(verdicts)s));

-- name: lock_unchecked
SELECT hold_model(%(model)s::smallint), refuse_if_paused((locked_memory(%(id)s)).scope);

-- name: mark_unchecked
INSERT INTO unchecked
SELECT id FROM memories m
WHERE owner = session_user AND is_current(m) AND NOT is_verbatim(kind) AND coalesce(scope = ANY (%(scopes)s::text[]), true)
ON CONFLICT DO NOTHING;

-- name: passages_with_old_terms
SELECT c.id, substr(v.content, c.start + 1, c.stop - c.start)
FROM chunks c, LATERAL (SELECT content FROM versions WHERE id = c.memory AND text_version = c.text_version LIMIT 1) v
WHERE c.terms_version < %(version)s::smallint
LIMIT %(limit)s;

-- name: renew_terms
SELECT renew_terms(%(passages)s);
