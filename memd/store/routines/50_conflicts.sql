-- Settling conflicts and suggestions, and taking that back.

CREATE VIEW conflict_states WITH (security_invoker) AS
SELECT c.*, o.scope, o AS old_memory, n AS new_memory,
    CASE
        WHEN c.decision IS NOT NULL THEN 'resolved'
        WHEN c.closed_at IS NULL AND is_current(o) AND is_current(n)
            THEN CASE WHEN c.is_dispute THEN 'pending' ELSE 'suggested' END
        ELSE 'obsolete'
    END AS state
FROM conflicts c JOIN memories o ON o.id = c.older JOIN memories n ON n.id = c.newer;

CREATE FUNCTION conflict_json(c conflict_states) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object(
    'id', c.id, 'old', memory_json(c.old_memory), 'new', memory_json(c.new_memory), 'reason', c.reason,
    'relation', c.relation, 'confidence', c.confidence,
    'state', c.state, 'created_at', c.created_at, 'decision', c.decision, 'rationale', c.rationale,
    'resolved_by', c.resolved_by, 'resolved_at', CASE WHEN c.decision IS NOT NULL THEN c.closed_at END
);

CREATE FUNCTION record_conflict_event(c conflicts, what text, why text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO events (agent, action, memories, shelf, detail, scope, task, session, note)
    SELECT current_agent(), what, ARRAY[c.older, c.newer], n.shelf,
        jsonb_strip_nulls(jsonb_build_object('conflict', c.id, 'decision', c.decision)), n.scope, n.task, n.session, why
    FROM memories n WHERE n.id = c.newer;
END
$$;

-- Locks the scopes of some conflicts, and returns them as they then stand, in order.
CREATE FUNCTION locked_conflicts(ids uuid[]) RETURNS SETOF conflict_states LANGUAGE plpgsql AS $$
DECLARE
    given uuid;
    c conflict_states;
BEGIN
    PERFORM lock_scopes_of(ARRAY(SELECT unnest(ARRAY[older, newer]) FROM conflicts WHERE id = ANY (ids)));
    FOREACH given IN ARRAY ids LOOP
        SELECT * INTO c FROM conflict_states WHERE id = given;
        IF NOT FOUND THEN
            PERFORM refuse('01', format(
                'There is no conflict %s. %s', given,
                CASE WHEN EXISTS (SELECT FROM memories WHERE id = given)
                    THEN 'That is the id of a memory; a conflict has its own.' ELSE 'Check the id with conflict.list.' END
            ));
        END IF;
        PERFORM refuse_if_paused(c.scope), refuse_if_paused((c.new_memory).scope);
        RETURN NEXT c;
    END LOOP;
END
$$;

-- The caller holds the locks, and has seen that each is open.
CREATE FUNCTION settle(ids uuid[], decided text, why text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    given uuid;
    c conflicts;
    sides uuid[] := '{}';
BEGIN
    FOREACH given IN ARRAY ids LOOP
        UPDATE conflicts
        SET closed_at = clock_timestamp(), decision = decided, resolved_by = current_agent(), rationale = why,
            is_bridge = false
        WHERE id = given RETURNING * INTO c;
        -- The rationale stays out of the memory's versions, because it may quote the other side, and must go if that
        -- side is erased.
        IF decided = 'update' THEN
            UPDATE memories SET state = 'superseded', action = 'supersede', reason = 'Superseded by ' || c.newer
            WHERE id = c.older AND state = 'active';
            INSERT INTO links (source, target, kind) VALUES (c.newer, c.older, 'supersedes') ON CONFLICT DO NOTHING;
        ELSIF decided = 'reject' THEN
            UPDATE memories SET state = 'trashed', action = 'reject', reason = 'Rejected in favour of ' || c.older
            WHERE id = c.newer AND state = 'active';
        END IF;
        PERFORM record_conflict_event(c, 'resolve', why);
        sides := sides || ARRAY[c.older, c.newer];
    END LOOP;
    PERFORM mend_chains(sides);
END
$$;

-- All are checked before any is settled, so that the links of one chain can be settled together.
CREATE FUNCTION resolve_conflicts(ids uuid[], decided text, why text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c conflict_states;
BEGIN
    FOR c IN SELECT * FROM locked_conflicts(ids) LOOP
        IF c.state = 'resolved' THEN
            PERFORM refuse('03', format('Conflict %s is already resolved (%s, by %s).', c.id, c.decision, c.resolved_by));
        ELSIF c.state = 'obsolete' THEN
            PERFORM refuse('03', format(
                'One side of conflict %s has changed since it was queued. List the conflicts again.', c.id
            ));
        END IF;
    END LOOP;
    PERFORM settle(ids, decided, why);
END
$$;

-- If a side has been edited since, the pair is judged anew instead.
CREATE FUNCTION undo_decision(c conflicts, why text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE conflicts
    SET decision = NULL, resolved_by = NULL, rationale = NULL, closed_at = CASE WHEN is_outdated THEN closed_at END
    WHERE id = c.id;
    DELETE FROM links WHERE source = c.newer AND target = c.older AND kind = 'supersedes';
    INSERT INTO unchecked SELECT unnest(ARRAY[c.older, c.newer]) WHERE c.is_outdated ON CONFLICT DO NOTHING;
    PERFORM record_conflict_event(c, 'reopen', why);
END
$$;

-- For a memory that is active again. Otherwise both sides would be active, and nothing would say which is newer.
CREATE FUNCTION undo_decisions_against(memory_id uuid, why text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM undo_decision(c, why) FROM conflicts c
    WHERE (older = memory_id AND decision = 'update') OR (newer = memory_id AND decision = 'reject');
END
$$;

CREATE FUNCTION reopen_conflicts(ids uuid[], why text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c conflict_states;
    loser memories;
    losers uuid[] := '{}';
    sides uuid[] := '{}';
BEGIN
    FOR c IN SELECT * FROM locked_conflicts(ids) LOOP
        IF c.state <> 'resolved' THEN
            PERFORM refuse('03', format('Conflict %s has no decision to undo: it is %s.', c.id, c.state));
        END IF;
        loser := CASE c.decision WHEN 'update' THEN c.old_memory WHEN 'reject' THEN c.new_memory END;
        IF c.decision = 'update' AND loser.state = 'trashed' THEN
            PERFORM refuse('03', format('Memory %s has been forgotten since. Restore it first.', loser.id));
        ELSIF loser.state IN ('superseded', 'trashed') THEN
            losers := losers || loser.id;
        END IF;
        PERFORM undo_decision(decided, why) FROM conflicts decided WHERE id = c.id;
        sides := sides || ARRAY[c.older, c.newer];
    END LOOP;
    PERFORM restore_memories(losers, why);
    PERFORM mend_chains(sides);
END
$$;
