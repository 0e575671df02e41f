-- Fading, the trash, and erasure.

CREATE FUNCTION lock_scopes_of(ids uuid[]) RETURNS void LANGUAGE sql
RETURN lock_scopes(ARRAY(SELECT DISTINCT scope FROM memories WHERE id = ANY (ids)));

-- Why an active memory is due for the archive, so many days of use from now: "expire", "archive" or null.
CREATE FUNCTION due_for(m memories, days_ahead integer) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE
        WHEN m.expires_at <= now() + make_interval(days => days_ahead) THEN 'expire'
        WHEN (
            SELECT strength(m.kind, m.importance, m.pinned, u.recall_count, o.days_used + days_ahead - u.last_used)
            FROM usage u, users o WHERE u.memory = m.id AND o.name = m.owner
        ) < 0.05 THEN 'archive'
    END;
END
$$;

CREATE FUNCTION archive_if_due(ids uuid[]) RETURNS SETOF uuid LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_scopes_of(ids);
    RETURN QUERY
    UPDATE memories m
    SET state = 'archived', action = due_for(m, 0),
        reason = CASE due_for(m, 0) WHEN 'expire' THEN 'It expired' ELSE 'It faded' END
    WHERE id = ANY (ids) AND owner = session_user AND state = 'active' AND due_for(m, 0) IS NOT NULL
    RETURNING id;
END
$$;

CREATE FUNCTION trash_memories(ids uuid[], why text) RETURNS SETOF uuid LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_scopes_of(ids);
    RETURN QUERY
    UPDATE memories SET state = 'trashed', action = 'forget', reason = why
    WHERE id = ANY (ids) AND state <> 'trashed'
    RETURNING id;
END
$$;

-- Undoing a forget must not revive a fact that had been superseded, so that takes a second restore.
CREATE FUNCTION restore_memories(ids uuid[], why text) RETURNS SETOF uuid LANGUAGE plpgsql AS $$
DECLARE
    m memories;
BEGIN
    PERFORM lock_scopes_of(ids);
    FOR m IN SELECT * FROM memories r WHERE id = ANY (ids) AND NOT is_current(r) ORDER BY position LOOP
        m.state := CASE
            WHEN m.state = 'trashed' AND (
                SELECT state FROM past_versions WHERE id = m.id AND state <> 'trashed' ORDER BY version DESC LIMIT 1
            ) = 'superseded' THEN 'superseded'
            ELSE 'active'
        END;
        IF m.expires_at <= now() THEN
            m.expires_at := NULL;
        END IF;
        PERFORM refresh(save_version(m, 'restore', why));
        RETURN NEXT m.id;
    END LOOP;
END
$$;

-- Deletes memories and everything derived from them, and leaves a receipt without text. It runs with the
-- schema owner's rights, to reach other agents' events, so it checks for itself whose memories they are.
-- What it blanks must not depend on other users' memories, or that would tell the caller what they hold.
CREATE FUNCTION delete_memories(given uuid[], other_terms bigint[], receipt text) RETURNS uuid[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = memd_routines, memd, pg_temp AS $$
DECLARE
    ids uuid[];
    their_terms bigint[];
    their_shelves bigint[];
    emptied_scopes text[];
BEGIN
    PERFORM lock_scopes(ARRAY(SELECT DISTINCT scope FROM memories WHERE id = ANY (given) AND owner = session_user));
    ids := ARRAY(
        SELECT id FROM memories
        WHERE id = ANY (given) AND owner = session_user
            AND (visibility <> 'private' OR agent = current_agent() OR is_owner())
            -- It may have been restored since the caller looked.
            AND (receipt = 'erase' OR state = 'trashed')
    );
    IF ids = '{}' THEN
        RETURN ids;
    END IF;
    -- Waits for the recalls that are returning them; see `deliver`.
    PERFORM FROM usage WHERE memory = ANY (ids) ORDER BY memory FOR UPDATE;
    their_terms := other_terms || ARRAY(SELECT DISTINCT unnest(terms) FROM chunks WHERE memory = ANY (ids));
    their_shelves := ARRAY(SELECT DISTINCT shelf FROM versions WHERE id = ANY (ids));
    PERFORM bridge_conflicts(id), tally(id, -1) FROM unnest(ids) id;
    DELETE FROM memories WHERE id = ANY (ids);

    WITH emptied AS (
        DELETE FROM shelves s
        WHERE id = ANY (their_shelves) AND NOT EXISTS (SELECT FROM versions v WHERE v.shelf = s.id)
        RETURNING scope
    )
    SELECT array_agg(scope) INTO emptied_scopes FROM emptied;
    UPDATE events SET scope = NULL, task = NULL, session = NULL, note = NULL, query_terms = NULL
    WHERE id IN (SELECT unnest(ARRAY(SELECT id FROM events WHERE memories @> ARRAY[erased])) FROM unnest(ids) erased)
        AND num_nonnulls(scope, task, session, note) > 0;
    UPDATE events e SET scope = NULL
    WHERE owner = session_user AND scope = ANY (emptied_scopes)
        AND NOT EXISTS (SELECT FROM shelves WHERE scope = e.scope AND is_open_to_user(id));
    -- A query can give a memory away without having returned it, by a word that only that memory had.
    their_terms := ARRAY(
        SELECT unnest(their_terms)
        EXCEPT SELECT unnest(terms) FROM chunks WHERE shelf IN (SELECT id FROM shelves WHERE is_open_to_user(id))
    );
    UPDATE events SET note = NULL, query_terms = NULL
    WHERE owner = session_user AND query_terms IS NOT NULL
        AND EXISTS (SELECT FROM unnest(query_terms) t WHERE t IN (SELECT unnest(their_terms)));

    PERFORM record_event(jsonb_build_object('action', receipt), ids);
    IF receipt = 'erase' THEN
        INSERT INTO unfinished_erasures DEFAULT VALUES;
        NOTIFY memd_erased;
    END IF;
    RETURN ids;
END
$$;
