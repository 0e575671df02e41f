-- Finding, queueing and settling conflicts. Several corrections of one fact form a chain, each disputing the last.

CREATE FUNCTION stated_at(m memories) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN greatest(m.created_at, (SELECT r.stated_at FROM restatements r WHERE r.memory = m.id));
END
$$;

CREATE FUNCTION note_statement(memory_id uuid, at timestamptz) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO restatements AS r VALUES (memory_id, at)
    ON CONFLICT (memory) DO UPDATE SET stated_at = greatest(r.stated_at, at);
END
$$;

-- Every memory further along the chains of these. A head is one that nothing disputes.
CREATE FUNCTION corrections_of(ids uuid[]) RETURNS TABLE (id uuid, is_head boolean) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE chain(link, next) AS (
        SELECT NULL::uuid, disputers(given, NULL) FROM unnest(ids) given
        UNION
        SELECT newer, disputers(newer, NULL) FROM chain, unnest(next) newer
    )
    SELECT link, next = '{}' FROM chain WHERE link IS NOT NULL;
END
$$;

-- Joins the two ends of a chain that a memory is about to leave.
CREATE FUNCTION bridge_conflicts(leaving uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO conflicts (older, newer, reason, created_at)
    SELECT below.older, above.newer, above.reason, clock_timestamp()
    FROM conflicts below JOIN conflicts above ON above.older = leaving AND above.closed_at IS NULL
    WHERE below.newer = leaving AND below.closed_at IS NULL AND below.older <> above.newer AND NOT EXISTS (
        SELECT FROM conflicts WHERE older = below.older AND newer = above.newer AND closed_at IS NULL OFFSET 0
    );
END
$$;

-- The memories on m's shelf that may say the same or the opposite, nearest first. Terms nominate too, because
-- a model may not read the language. So does the latest correction of any nominee.
--
-- `searched` is {shelf, revision, by_vector, by_terms, least_cosine}: the best chunks in the daemon's index, before the
-- lock was taken. Every chunk that has changed since is compared here, so no writer is missed.
CREATE FUNCTION neighbours(m memories, own_terms bigint[], own_vector halfvec, model_id smallint, searched jsonb)
RETURNS jsonb LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    known bigint := CASE WHEN (searched -> 'shelf')::bigint = m.shelf THEN (searched -> 'revision')::bigint ELSE 0 END;
    recent bigint[] := ARRAY(SELECT id FROM chunks WHERE shelf = m.shelf AND revision > known AND live);
    by_vector bigint[] := ARRAY(
        SELECT chunk FROM vectors
        WHERE chunk = ANY (texts(searched -> 'by_vector')::bigint[] || recent) AND model = model_id
            AND -(embedding <#> own_vector) >= (searched -> 'least_cosine')::float8
        ORDER BY embedding <#> own_vector, chunk DESC LIMIT 10
    );
    by_terms bigint[] := texts(searched -> 'by_terms')::bigint[];
    nominees uuid[];
BEGIN
    IF recent <> '{}' THEN
        by_terms := by_terms || ARRAY(
            SELECT id FROM chunks WHERE id = ANY (recent) AND terms && own_terms
            ORDER BY (SELECT count(*) FROM unnest(terms) term WHERE term = ANY (own_terms)) DESC, id DESC LIMIT 3
        );
    END IF;
    nominees := ARRAY(SELECT memory FROM chunks WHERE id = ANY (by_vector || by_terms) AND live AND shelf = m.shelf);
    nominees := nominees || ARRAY(SELECT id FROM corrections_of(nominees) WHERE is_head);
    RETURN (
        SELECT coalesce(jsonb_agg(
            jsonb_build_object('id', n.id, 'content', n.content, 'subject', n.subject, 'cosine', nearest.cosine)
            ORDER BY nearest.cosine DESC
        ), '[]')
        FROM memories n, LATERAL (
            SELECT coalesce(max(-(v.embedding <#> own_vector)), 0) AS cosine
            FROM chunks c JOIN vectors v ON v.chunk = c.id AND v.model = model_id
            WHERE c.memory = n.id AND c.live
        ) nearest
        WHERE n.id = ANY (nominees) AND n.id <> m.id AND is_current(n) AND octet_length(n.content) <= 8000
    );
END
$$;

-- Acts on verdicts {id, relation, reason} about m's neighbours: links each "related", and puts m in the chain of
-- those "changed", by when each was stated. Returns the conflict with the latest rival, if any.
CREATE FUNCTION apply_verdicts(m memories, verdicts jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    rival record;
    queued conflicts;
    latest jsonb;
BEGIN
    IF coalesce(verdicts, '[]') = '[]' THEN
        RETURN NULL;
    END IF;
    INSERT INTO links (source, target, kind)
    SELECT m.id, v.id, 'related' FROM jsonb_to_recordset(verdicts) v(id uuid, relation text) WHERE relation = 'related'
    ON CONFLICT DO NOTHING;
    FOR rival IN
        WITH rivals AS MATERIALIZED (
            SELECT n.id, n.position, stated_at(n), stated_at(n) > stated_at(m) AS is_later, v.reason,
                ARRAY(SELECT id FROM corrections_of(ARRAY[n.id])) AS corrections
            FROM jsonb_to_recordset(verdicts) v(id uuid, relation text, reason text),
                LATERAL (SELECT * FROM memories WHERE id = v.id OFFSET 0) n
            WHERE v.relation = 'changed'
        )
        -- Only the nearest link on either side: the chain implies the rest.
        SELECT * FROM rivals r
        WHERE NOT EXISTS (
            SELECT FROM rivals other
            WHERE other.is_later = r.is_later
                AND CASE WHEN r.is_later THEN r.id = ANY (other.corrections) ELSE other.id = ANY (r.corrections) END
        )
        ORDER BY r.stated_at, r.position
    LOOP
        INSERT INTO conflicts (older, newer, reason, created_at)
        VALUES (
            CASE WHEN rival.is_later THEN m.id ELSE rival.id END,
            CASE WHEN rival.is_later THEN rival.id ELSE m.id END,
            rival.reason, clock_timestamp()
        )
        RETURNING * INTO queued;
        INSERT INTO events (agent, action, memories, shelf, detail, scope, task, session)
        VALUES (
            current_agent(), 'conflict', ARRAY[queued.older, queued.newer], m.shelf,
            jsonb_build_object('conflict', queued.id), m.scope, m.task, m.session
        );
        latest := jsonb_build_object('id', queued.id, 'with', rival.id, 'reason', queued.reason);
    END LOOP;
    RETURN latest;
END
$$;

-- Moves a memory that was stated again past the corrections that are now older than it.
CREATE FUNCTION overtake_corrections(m memories) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    rivals jsonb;
BEGIN
    IF NOT EXISTS (SELECT FROM memories n WHERE id = ANY (disputers(m.id, NULL)) AND stated_at(n) < stated_at(m)) THEN
        RETURN NULL;
    END IF;
    SELECT jsonb_agg(jsonb_build_object('id', id, 'relation', 'changed', 'reason', 'an earlier statement is back'))
    INTO rivals FROM corrections_of(ARRAY[m.id]);
    PERFORM bridge_conflicts(m.id);
    UPDATE conflicts SET closed_at = clock_timestamp() WHERE (older = m.id OR newer = m.id) AND closed_at IS NULL;
    RETURN apply_verdicts(m, rivals);
END
$$;

CREATE VIEW conflict_states WITH (security_invoker) AS
SELECT c.*, o.scope, o AS old_memory, n AS new_memory,
    CASE
        WHEN c.decision IS NOT NULL THEN 'resolved'
        WHEN c.closed_at IS NULL AND is_current(o) AND is_current(n) THEN 'pending'
        ELSE 'obsolete'
    END AS state
FROM conflicts c JOIN memories o ON o.id = c.older JOIN memories n ON n.id = c.newer;

CREATE FUNCTION conflict_json(c conflict_states) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object(
    'id', c.id, 'old', memory_json(c.old_memory), 'new', memory_json(c.new_memory), 'reason', c.reason,
    'state', c.state, 'created_at', c.created_at, 'decision', c.decision, 'rationale', c.rationale,
    'resolved_by', c.resolved_by, 'resolved_at', CASE WHEN c.decision IS NOT NULL THEN c.closed_at END
);

CREATE FUNCTION resolve_conflict(conflict_id uuid, decided text, why text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    c conflict_states;
BEGIN
    PERFORM lock_scopes(ARRAY(SELECT scope FROM conflict_states WHERE id = conflict_id));
    SELECT * INTO c FROM conflict_states WHERE id = conflict_id;
    IF NOT FOUND THEN
        PERFORM refuse('01', format('There is no conflict %s. Check the id with conflict.list.', conflict_id));
    ELSIF c.state = 'resolved' THEN
        PERFORM refuse('03', format('This conflict is already resolved (%s, by %s).', c.decision, c.resolved_by));
    ELSIF c.state = 'obsolete' THEN
        PERFORM refuse('03', 'One side of this conflict has changed since it was queued. List the conflicts again.');
    END IF;

    PERFORM refuse_if_paused(c.scope);
    -- The memory first, so that its chain is joined while this conflict is still part of it. The rationale stays
    -- out of its versions, because it may quote the other side, and must go if that side is erased.
    IF decided = 'update' THEN
        UPDATE memories SET state = 'superseded', action = 'supersede', reason = 'Superseded by ' || c.newer
        WHERE id = c.older;
        INSERT INTO links (source, target, kind) VALUES (c.newer, c.older, 'supersedes') ON CONFLICT DO NOTHING;
    ELSIF decided = 'reject' THEN
        UPDATE memories SET state = 'trashed', action = 'reject', reason = 'Rejected in favour of ' || c.older
        WHERE id = c.newer;
    END IF;
    UPDATE conflicts
    SET closed_at = clock_timestamp(), decision = decided, resolved_by = current_agent(), rationale = why
    WHERE id = c.id;
    INSERT INTO events (agent, action, memories, shelf, detail, scope, task, session, note)
    VALUES (
        current_agent(), 'resolve', ARRAY[c.older, c.newer], (c.new_memory).shelf,
        jsonb_build_object('conflict', c.id, 'decision', decided), c.scope, (c.new_memory).task,
        (c.new_memory).session, why
    );
    RETURN (SELECT conflict_json(settled) FROM conflict_states settled WHERE id = c.id);
END
$$;
