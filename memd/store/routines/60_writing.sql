-- The write path.

CREATE FUNCTION check_basis(fields jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    basis uuid;
BEGIN
    FOREACH basis IN ARRAY coalesce(texts(fields -> 'based_on')::uuid[], '{}') LOOP
        IF NOT EXISTS (SELECT FROM memories WHERE id = basis) THEN
            PERFORM refuse('01', format('`based_on` names %s, and there is no such memory.', basis));
        END IF;
    END LOOP;
END
$$;

-- Writes m over the stored memory with its id, as a new version.
CREATE FUNCTION save_version(m memories, made_by text, why text) RETURNS memories LANGUAGE plpgsql AS $$
BEGIN
    m.shelf := shelf_for(m);
    UPDATE memories
    SET content = m.content, shelf = m.shelf, fingerprint = m.fingerprint, scope = m.scope, visibility = m.visibility,
        kind = m.kind, state = m.state, importance = m.importance, confidence = m.confidence, pinned = m.pinned,
        created_at = m.created_at, expires_at = m.expires_at, task = m.task, session = m.session,
        subject = m.subject, tags = m.tags, based_on = m.based_on, reasoning = m.reasoning,
        metadata = m.metadata, sensitive = m.sensitive, action = made_by, reason = why
    WHERE id = m.id
    RETURNING * INTO m;
    RETURN m;
END
$$;

-- What a memory becomes when it is stated again. It only gains; `fields` says what the caller really gave.
CREATE FUNCTION enriched(m memories, again memories, fields jsonb) RETURNS memories LANGUAGE plpgsql AS $$
BEGIN
    m.tags := m.tags || ARRAY(SELECT tag FROM unnest(again.tags) tag WHERE tag <> ALL (m.tags));
    m.based_on := m.based_on || ARRAY(SELECT b FROM unnest(again.based_on) b WHERE b <> ALL (m.based_on || m.id));
    m.metadata := m.metadata || again.metadata;
    m.pinned := m.pinned OR again.pinned;
    m.importance := greatest(m.importance, (fields ->> 'importance')::float8);
    m.confidence := greatest(m.confidence, (fields ->> 'confidence')::float8);
    m.reasoning := coalesce(again.reasoning, m.reasoning);
    m.sensitive := coalesce(again.sensitive, m.sensitive);
    m.task := coalesce(m.task, again.task);
    m.session := coalesce(m.session, again.session);
    m.expires_at := CASE
        WHEN m.expires_at IS NOT NULL AND again.expires_at IS NOT NULL THEN greatest(m.expires_at, again.expires_at)
    END;
    IF greatest(cardinality(m.tags), cardinality(m.based_on)) > 1000
        OR (m.metadata <> again.metadata AND octet_length(m.metadata::text) > 256 * 1024) THEN
        PERFORM refuse('04', format(
            'This repeats memory %s, and together they pass the limit on `tags`, `based_on` or `metadata`. '
            'Update that memory, or store this one with `dedup: false`.', m.id
        ));
    END IF;
    -- "fact" is the default, so it yields to anything more telling; "scratch" yields to anything lasting.
    IF m.kind = 'scratch' OR (m.kind = 'fact' AND again.kind <> 'scratch') THEN
        m.kind := again.kind;
    END IF;
    RETURN m;
END
$$;

-- Folds a repeat into its twin. A new wording becomes the content and the earlier one stays as a version,
-- so that even a mistaken merge leaves the latest statement on top.
CREATE FUNCTION restate(
    twin memories, again memories, fields jsonb, passages jsonb, embeddings halfvec[], model_id smallint
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    m memories := enriched(twin, again, fields);
    is_new_wording boolean := NOT EXISTS (SELECT FROM versions WHERE id = twin.id AND fingerprint = again.fingerprint);
    queued jsonb;
BEGIN
    IF is_new_wording THEN
        m.content := again.content;
        m.fingerprint := again.fingerprint;
        m := save_version(m, 'merge', NULL);
        PERFORM index_text(m, passages, embeddings, model_id, true);
    ELSIF m IS DISTINCT FROM twin THEN
        m := save_version(m, 'duplicate', NULL);
    ELSE
        INSERT INTO events (agent, action, memories, shelf, scope, task, session)
        VALUES (current_agent(), 'duplicate', ARRAY[m.id], m.shelf, m.scope, again.task, again.session);
    END IF;
    PERFORM refresh(m);
    PERFORM note_statement(m.id, again.created_at);
    queued := overtake_corrections(m);
    RETURN store_result(CASE WHEN is_new_wording THEN 'merged' ELSE 'duplicate' END, m, queued);
END
$$;

CREATE FUNCTION store_result(outcome text, m memories, queued jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('memory', memory_json(m)) || CASE
    WHEN queued IS NULL THEN jsonb_build_object('outcome', outcome)
    ELSE jsonb_build_object('outcome', 'conflict', 'conflict', queued)
END;

-- Stores a memory: as an exact repeat, a new wording, a conflict or something new.
--
-- Distance and terms only nominate neighbours; their words decide, and those rules are Python's. So if there
-- are neighbours and no verdicts, this writes nothing and returns {neighbours}. The caller judges them and
-- calls again in the same transaction, which still holds the lock.
CREATE FUNCTION store_memory(
    fields jsonb, passages jsonb, embeddings halfvec[], model_id smallint, dedup boolean, searched jsonb,
    verdicts jsonb
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    defaults constant jsonb := '{
        "scope": "global", "kind": "fact", "visibility": "shared", "importance": 0.5, "confidence": 1,
        "pinned": false, "tags": [], "metadata": {}, "based_on": [], "state": "active", "version": 1,
        "text_version": 1, "action": "store"
    }';
    m memories := jsonb_populate_record(NULL::memories, defaults || fields);
    twin memories;
    near jsonb;
BEGIN
    PERFORM hold_model(model_id);
    PERFORM lock_scopes(ARRAY[m.scope]);
    PERFORM refuse_if_paused(m.scope);
    SELECT * INTO twin FROM memories WHERE id = m.id;
    IF FOUND THEN
        PERFORM refuse_if_paused(twin.scope);
        PERFORM record_event('{"action": "get", "is_read": true}', ARRAY[twin.id]);
        RETURN store_result('duplicate', twin, NULL);
    END IF;
    PERFORM check_basis(fields);
    m.id := coalesce(m.id, gen_random_uuid());
    m.owner := session_user;
    m.agent := current_agent();
    m.actor := m.agent;
    m.updated_at := clock_timestamp();
    m.created_at := coalesce(m.created_at, m.updated_at);
    m.shelf := shelf_for(m);

    IF dedup AND is_current(m) THEN
        -- "OK" said twice is two episodes. A record repeats only as the same entry, sent again with its time.
        SELECT * INTO twin FROM memories t
        WHERE t.shelf = m.shelf AND t.fingerprint = m.fingerprint AND is_current(t)
            AND t.subject IS NOT DISTINCT FROM m.subject
            AND (
                NOT is_record(m.kind)
                OR (t.kind, t.created_at, t.session, t.metadata) IS NOT DISTINCT FROM
                    (m.kind, m.created_at, m.session, m.metadata)
            )
        ORDER BY t.position LIMIT 1;
        IF twin.id IS NULL AND NOT is_record(m.kind) AND verdicts IS NULL THEN
            near := neighbours(m, texts(passages -> 0 -> 'terms')::bigint[], embeddings[1], model_id, searched);
            IF near <> '[]' THEN
                RETURN jsonb_build_object('neighbours', near);
            END IF;
        ELSIF twin.id IS NULL THEN
            SELECT * INTO twin FROM memories
            WHERE id = (jsonb_path_query_first(verdicts, '$[*] ? (@.relation == "same")') ->> 'id')::uuid;
        END IF;
        IF twin.id IS NOT NULL THEN
            RETURN restate(twin, m, fields, passages, embeddings, model_id);
        END IF;
    END IF;

    m.position := nextval('arrivals');
    INSERT INTO memories SELECT (m).* ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        PERFORM refuse('06', 'That `id` is taken. Choose another, or leave it out.');
    END IF;
    PERFORM index_text(m, passages, embeddings, model_id, true);
    near := apply_verdicts(m, verdicts);
    RETURN store_result('created', m, near);
END
$$;

-- Changes the fields given; passages and embeddings come with a new content. If the memory is now another
-- claim, it returns what the caller needs to look for neighbours.
CREATE FUNCTION update_memory(
    memory_id uuid, fields jsonb, passages jsonb, embeddings halfvec[], model_id smallint, expected_version integer,
    made_by text, why text
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    before memories;
    m memories;
BEGIN
    PERFORM hold_model(model_id);
    before := locked_memory(memory_id, fields ->> 'scope');
    IF before.version <> expected_version THEN
        PERFORM refuse('03', format(
            'The memory is at version %s, not %s. Read it again and repeat the change.', before.version,
            expected_version
        ));
    END IF;
    PERFORM check_basis(fields);
    m := jsonb_populate_record(before, fields);
    -- Before a new shelf is made, whose scope would reach the write-ahead log.
    IF made_by = 'update' THEN
        PERFORM refuse_if_paused(before.scope), refuse_if_paused(m.scope);
    END IF;
    IF m.visibility <> before.visibility
        AND NOT (m.owner = session_user AND (m.agent = current_agent() OR is_owner())) THEN
        PERFORM refuse('06', 'Only the agent that stored a memory, or that agent''s user, may change its visibility.');
    END IF;
    -- The caller was never shown the bases that it cannot see, so it cannot have meant to drop them.
    m.based_on := m.based_on || ARRAY(
        SELECT basis FROM unnest(before.based_on) basis
        WHERE basis <> ALL (m.based_on) AND NOT EXISTS (SELECT FROM memories WHERE id = basis OFFSET 0)
    );
    IF m IS NOT DISTINCT FROM before THEN
        PERFORM record_event('{"action": "get", "is_read": true}', ARRAY[m.id]);
        RETURN '{}';
    END IF;
    m := save_version(m, made_by, why);
    PERFORM refresh(m);
    IF m.text_version <> before.text_version THEN
        PERFORM index_text(m, passages, embeddings, model_id, m.state = 'active');
    END IF;
    IF m.created_at <> before.created_at THEN
        DELETE FROM restatements WHERE memory = m.id;
    END IF;
    IF NOT is_another_claim(before, m) OR is_record(m.kind) OR NOT is_current(m) THEN
        RETURN '{}';
    END IF;
    RETURN (
        SELECT jsonb_build_object(
            'before', before.content, 'content', m.content, 'subject', m.subject, 'terms', c.terms,
            'embedding', v.embedding::vector::real[],
            'shelf', (SELECT to_jsonb(s) FROM shelves s WHERE id = m.shelf)
        )
        FROM chunks c LEFT JOIN vectors v ON v.chunk = c.id AND v.model = model_id
        WHERE c.memory = m.id AND c.live AND c.start = 0
    );
END
$$;

-- Helpful feedback also raises importance a little, or it could do nothing for a memory of full confidence.
CREATE FUNCTION give_feedback(memory_id uuid, helpful boolean, note text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    m memories := locked_memory(memory_id);
BEGIN
    IF helpful THEN
        m.confidence := m.confidence + 0.4 * (1 - m.confidence);
        m.importance := m.importance + 0.2 * (1 - m.importance);
        PERFORM refresh(m);
    ELSE
        m.confidence := 0.6 * m.confidence;
    END IF;
    m := save_version(m, 'feedback', note);
    RETURN memory_json(m);
END
$$;
