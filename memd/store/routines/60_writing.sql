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
        metadata = m.metadata, sensitive = m.sensitive, files = m.files, action = made_by, reason = why
    WHERE id = m.id
    RETURNING * INTO m;
    RETURN m;
END
$$;

-- A file that is named again has its later state. Past 50 files, the earliest go.
CREATE FUNCTION with_files(files jsonb, added jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN CASE WHEN coalesce(added, '[]') = '[]' OR files @> added THEN files ELSE (
    SELECT jsonb_agg(file ORDER BY place) FROM (
        SELECT (array_agg(file ORDER BY ordinality DESC))[1] AS file, min(ordinality) AS place
        FROM jsonb_array_elements(coalesce(files, '[]') || added) WITH ORDINALITY given(file)
        GROUP BY file ->> 'path' ORDER BY max(ordinality) DESC LIMIT 50
    ) kept
) END;

-- Without the files that an edit took out of the text.
CREATE FUNCTION files_after_edit(files jsonb, before text, after text) RETURNS jsonb LANGUAGE sql IMMUTABLE STRICT
RETURN (
    SELECT coalesce(jsonb_agg(file ORDER BY ordinality), '[]')
    FROM jsonb_array_elements(files) WITH ORDINALITY given(file), LATERAL (
        SELECT CASE WHEN strpos(before, path) > 0 THEN path ELSE substring(path FROM '[^/]+$') END AS name
        FROM rtrim(file ->> 'path', '/') path
    ) written
    WHERE strpos(before, name) = 0 OR strpos(after, name) > 0
);

-- Its bytes as JSON, with an exponent in place of a number's long run of zeros; see memd/store/json_numbers.py.
CREATE FUNCTION shortest_size(value jsonb) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN octet_length(value::text) - (
    SELECT coalesce(sum(greatest(0, length(number::text) - length(btrim(number::text, '-0.')) - length('-.e-300'))), 0)
    FROM jsonb_path_query(value, 'strict $.** ? (@.type() == "number")') number WHERE length(number::text) <= 330
);

-- What a memory becomes when it is stated again. It only gains; `fields` says what the caller really gave.
CREATE FUNCTION enriched(m memories, again memories, fields jsonb) RETURNS memories LANGUAGE plpgsql AS $$
BEGIN
    m.tags := m.tags || ARRAY(SELECT tag FROM unnest(again.tags) tag WHERE tag <> ALL (m.tags));
    m.based_on := m.based_on || ARRAY(SELECT b FROM unnest(again.based_on) b WHERE b <> ALL (m.based_on || m.id));
    m.metadata := m.metadata || again.metadata;
    m.files := with_files(m.files, again.files);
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
        OR (m.metadata <> again.metadata AND shortest_size(m.metadata) > 256 * 1024) THEN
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

-- Folds a repeat into its original. A new wording becomes the content and the earlier one stays as a version,
-- so that even a mistaken merge leaves the latest statement on top.
CREATE FUNCTION restate(
    original memories, again memories, fields jsonb, passages jsonb, embeddings halfvec[], model_id smallint
) RETURNS memories LANGUAGE plpgsql AS $$
DECLARE
    m memories := enriched(original, again, fields);
BEGIN
    IF NOT EXISTS (SELECT FROM versions WHERE id = original.id AND fingerprint = again.fingerprint) THEN
        m.content := again.content;
        m.fingerprint := again.fingerprint;
        m := save_version(m, 'merge', NULL);
        PERFORM index_texts(ARRAY[m], passages, embeddings, model_id, true);
    ELSIF m IS DISTINCT FROM original THEN
        m := save_version(m, 'duplicate', NULL);
    ELSE
        INSERT INTO events (agent, action, memories, shelf, scope, task, session)
        VALUES (current_agent(), 'duplicate', ARRAY[m.id], m.shelf, m.scope, again.task, again.session);
    END IF;
    PERFORM refresh(m);
    PERFORM note_statement(m.id, again.created_at);
    RETURN m;
END
$$;

CREATE FUNCTION store_result(outcome text, m memories, queued jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('memory', memory_json(m)) || CASE
    WHEN queued IS NULL THEN jsonb_build_object('outcome', outcome)
    ELSE jsonb_build_object('outcome', 'conflict', 'conflict', queued)
END;

-- Takes every lock of a write at once, and so in the one order that all writers keep.
-- Each of the scopes has a visibility, and `named` are the memories that it may change.
CREATE FUNCTION lock_for_writing(model_id smallint, scopes text[], visibilities visibility[], named uuid[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM hold_model(model_id);
    IF named <> '{}' THEN
        SELECT scopes || array_agg(scope), visibilities || array_agg(visibility) INTO scopes, visibilities
        FROM memories WHERE id = ANY (named);
    END IF;
    PERFORM lock_scopes(scopes, visibilities);
END
$$;

-- The row that these fields would make. It has a shelf only if that exists already. The caller holds the locks.
CREATE FUNCTION draft(fields jsonb) RETURNS memories LANGUAGE plpgsql AS $$
DECLARE
    defaults constant jsonb := '{
        "scope": "global", "kind": "fact", "visibility": "shared", "importance": 0.5, "confidence": 1,
        "pinned": false, "tags": [], "metadata": {}, "based_on": [], "state": "active", "version": 1,
        "text_version": 1, "action": "store"
    }';
    m memories := jsonb_populate_record(NULL::memories, defaults || fields);
BEGIN
    m.id := coalesce(m.id, gen_random_uuid());
    m.position := nextval('arrivals');
    m.owner := session_user;
    m.agent := current_agent();
    m.actor := m.agent;
    m.updated_at := clock_timestamp();
    m.created_at := coalesce(m.created_at, m.updated_at);
    SELECT s.id INTO m.shelf FROM shelves s JOIN audiences a ON a.id = s.audience
    WHERE s.scope = m.scope AND s.holds_records = is_verbatim(m.kind) AND a.visibility = m.visibility
        AND coalesce(a.agent = m.agent, true);
    RETURN m;
END
$$;

CREATE FUNCTION lock_for_draft(fields jsonb, model_id smallint) RETURNS void LANGUAGE sql
RETURN lock_for_writing(
    model_id, ARRAY[coalesce(fields ->> 'scope', 'global')], ARRAY[(fields ->> 'visibility')::visibility],
    texts(fields -> 'supersedes')::uuid[]
);

-- "OK" said twice is two episodes. A verbatim memory repeats only as the same entry, sent again with its time.
CREATE FUNCTION exact_original(m memories) RETURNS memories LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT t FROM memories t
        WHERE t.shelf = m.shelf AND t.fingerprint = m.fingerprint AND is_current(t)
            AND t.subject IS NOT DISTINCT FROM m.subject
            AND (
                NOT is_verbatim(m.kind)
                OR (t.kind, t.created_at, t.session, t.metadata) IS NOT DISTINCT FROM
                    (m.kind, m.created_at, m.session, m.metadata)
            )
        ORDER BY t.position LIMIT 1
    );
END
$$;

-- The first step of a checked store. The locks are held until the commit, so the answer is still true at the last.
CREATE FUNCTION neighbours_of_draft(fields jsonb, own_vector halfvec, model_id smallint, searched jsonb)
RETURNS jsonb LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    m memories;
BEGIN
    PERFORM lock_for_draft(fields, model_id);
    m := draft(fields);
    IF m.shelf IS NULL OR NOT is_current(m) OR (exact_original(m)).id IS NOT NULL THEN
        RETURN '[]';
    END IF;
    RETURN neighbours(m, own_vector, model_id, searched, NOT fields ? 'created_at');
END
$$;

-- By a memory that the caller cannot see.
CREATE FUNCTION refuse_taken_id() RETURNS void LANGUAGE sql
RETURN refuse('06', 'That `id` is taken. Choose another, or leave it out.');

-- The last step of a store: a new memory, or a repeat of an original. `reworded` is an original that the word rules have found.
-- With `verdicts` null, it is judged later.
CREATE FUNCTION store_memory(
    fields jsonb, passages jsonb, embeddings halfvec[], model_id smallint, dedup boolean, reworded uuid, verdicts jsonb
) RETURNS jsonb LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    m memories;
    superseded uuid[] := coalesce(texts(fields -> 'supersedes')::uuid[], '{}');
    is_latest boolean := NOT fields ? 'created_at';
    original memories;
    following verdict[];
    queued jsonb;
BEGIN
    PERFORM lock_for_draft(fields, model_id);
    m := draft(fields);
    PERFORM refuse_if_paused(m.scope);
    SELECT * INTO original FROM memories WHERE id = m.id;
    IF FOUND THEN
        PERFORM refuse_if_paused(original.scope);
        PERFORM record_event('{"action": "get", "is_read": true}', ARRAY[original.id]);
        queued := apply_verdicts(original, supersede(original, superseded), false);
        RETURN store_result('duplicate', original, queued);
    END IF;
    PERFORM check_basis(fields);
    IF reworded IS NOT NULL THEN
        SELECT * INTO original FROM memories WHERE id = reworded;
    ELSIF dedup AND is_current(m) THEN
        original := exact_original(m);
    END IF;

    IF original.id IS NOT NULL THEN
        m := restate(original, m, fields, passages, embeddings, model_id);
        queued := overtake_newer(m, is_latest);
        following := supersede(m, superseded);
        queued := coalesce(
            apply_verdicts(m, following, is_latest),
            CASE WHEN (queued ->> 'with')::uuid <> ALL (superseded) THEN queued END
        );
        RETURN store_result(CASE WHEN m.content = original.content THEN 'duplicate' ELSE 'merged' END, m, queued);
    END IF;

    IF m.shelf IS NULL THEN
        m.shelf := shelf_for(m);
    END IF;
    INSERT INTO memories SELECT (m).* ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        PERFORM refuse_taken_id();
    ELSIF verdicts IS NULL THEN
        INSERT INTO unchecked VALUES (m.id);
    END IF;
    PERFORM index_texts(ARRAY[m], passages, embeddings, model_id, true);
    following := supersede(m, superseded);
    queued := apply_verdicts(m, as_verdicts(verdicts) || following, is_latest);
    RETURN store_result('created', m, queued);
END
$$;

-- For each of a group of stores, {id, scope, fingerprint, dedup}, whether it can only make a new memory: neither the
-- store nor an earlier one of the group has its id or, with `dedup`, its text. The caller holds the locks.
CREATE FUNCTION are_simply_new(items jsonb) RETURNS boolean[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT (m.id IS NULL OR row_number() OVER (PARTITION BY m.id ORDER BY ordinality) = 1)
            AND NOT EXISTS (SELECT FROM memories WHERE id = m.id OFFSET 0)
            AND NOT (dedup AND (
                row_number() OVER (PARTITION BY m.fingerprint ORDER BY ordinality) > 1 OR EXISTS (
                    SELECT FROM shelves s, LATERAL (
                        SELECT FROM memories WHERE shelf = s.id AND fingerprint = m.fingerprint OFFSET 0
                    ) same
                    WHERE s.scope = m.scope
                )
            ))
        FROM ROWS FROM (jsonb_to_recordset(items) AS (id uuid, scope text, fingerprint bytea, dedup boolean))
            WITH ORDINALITY m
        ORDER BY ordinality
    );
END
$$;

-- What `store_memory` would do for each of these, {fields, is_judged_later}, in a few statements. Each is simply new,
-- and names no other memory. The caller holds the locks.
CREATE FUNCTION store_new_memories(items jsonb, passages jsonb, embeddings halfvec[], model_id smallint)
RETURNS SETOF jsonb LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    item jsonb;
    m memories;
    added memories[] := '{}';
    later uuid[] := '{}';
    inserted integer;
BEGIN
    PERFORM refuse_if_paused(scope)
    FROM (SELECT DISTINCT coalesce(one #>> '{fields,scope}', 'global') AS scope FROM jsonb_array_elements(items) one) s;
    FOR item IN SELECT jsonb_array_elements(items) LOOP
        m := draft(item -> 'fields');
        IF m.shelf IS NULL THEN
            m.shelf := shelf_for(m);
        END IF;
        added := added || m;
        IF (item -> 'is_judged_later')::boolean THEN
            later := later || m.id;
        END IF;
    END LOOP;
    INSERT INTO memories SELECT * FROM unnest(added) ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS inserted = ROW_COUNT;
    IF inserted < cardinality(added) THEN
        PERFORM refuse_taken_id();
    END IF;
    INSERT INTO unchecked SELECT unnest(later);
    PERFORM index_texts(added, passages, embeddings, model_id, true);
    RETURN QUERY SELECT store_result('created', one, NULL) FROM unnest(added) one;
END
$$;

-- Changes the fields given; passages and embeddings come with a new content. If the memory is now another
-- claim, which needs judging, it returns the content from before.
CREATE FUNCTION update_memory(
    memory_id uuid, fields jsonb, passages jsonb, embeddings halfvec[], model_id smallint, expected_version integer,
    made_by text, why text
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before memories;
    m memories;
BEGIN
    PERFORM hold_model(model_id);
    before := locked_memory(memory_id, fields ->> 'scope', (fields ->> 'visibility')::visibility);
    IF before.version <> expected_version THEN
        PERFORM refuse('03', format(
            'The memory is at version %s, not %s. Read it again and repeat the change.', before.version,
            expected_version
        ));
    END IF;
    PERFORM check_basis(fields);
    m := jsonb_populate_record(before, fields);
    IF NOT fields ? 'files' THEN
        m.files := files_after_edit(m.files, before.content, m.content);
    END IF;
    m.files := with_files(m.files, fields -> 'add_files');
    -- Before a new shelf is made, whose scope would reach the write-ahead log.
    IF made_by = 'update' THEN
        PERFORM refuse_if_paused(before.scope), refuse_if_paused(m.scope);
    END IF;
    IF m.visibility <> before.visibility
        AND NOT (m.owner = session_user AND (is_caller(m.agent) OR is_owner())) THEN
        PERFORM refuse('06', 'Only the agent that stored a memory, or that agent''s user, may change its visibility.');
    END IF;
    -- The caller was never shown the bases that it cannot see, so it cannot have meant to drop them.
    m.based_on := m.based_on || ARRAY(
        SELECT basis FROM unnest(before.based_on) basis
        WHERE basis <> ALL (m.based_on) AND NOT EXISTS (SELECT FROM memories WHERE id = basis OFFSET 0)
    );
    IF m IS NOT DISTINCT FROM before AND made_by <> 'confirm' THEN
        PERFORM record_event('{"action": "get", "is_read": true}', ARRAY[m.id]);
        RETURN NULL;
    END IF;
    m := save_version(m, made_by, why);
    PERFORM refresh(m);
    IF m.text_version <> before.text_version THEN
        PERFORM index_texts(ARRAY[m], passages, embeddings, model_id, true);
    END IF;
    IF m.created_at <> before.created_at THEN
        DELETE FROM restatements WHERE memory = m.id;
    END IF;
    RETURN CASE WHEN is_another_claim(before, m) THEN before.content END;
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
