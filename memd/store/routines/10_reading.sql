-- What every reader needs: versions, filters, strength, disputes and a memory's JSON.

CREATE VIEW versions WITH (security_invoker) AS
SELECT * FROM memories UNION ALL SELECT * FROM past_versions;

-- Raises the protocol error -320<code>. The message goes to the caller, so it must not hold memory text.
CREATE FUNCTION refuse(code text, message text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'MD0' || code, MESSAGE = message;
END
$$;

CREATE FUNCTION texts(list jsonb) RETURNS text[] LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT ARRAY(SELECT jsonb_array_elements_text(list))
$$;

-- The stamp always has an offset, so no setting changes the result.
CREATE FUNCTION instant(stamp jsonb) RETURNS timestamptz LANGUAGE sql IMMUTABLE STRICT
RETURN (stamp #>> '{}')::timestamptz;

-- Values of different types are never greater or less: "high" is not above 10.
CREATE FUNCTION passes(metadata jsonb, comparisons jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT bool_and(coalesce(
        CASE
            WHEN c.op = '$ne' THEN found IS DISTINCT FROM wanted
            WHEN c.op = '$in' THEN found IN (SELECT jsonb_array_elements(wanted))
            WHEN jsonb_typeof(found) <> jsonb_typeof(wanted) THEN false
            WHEN c.op = '$gt' THEN found > wanted
            WHEN c.op = '$gte' THEN found >= wanted
            WHEN c.op = '$lt' THEN found < wanted
            WHEN c.op = '$lte' THEN found <= wanted
        END, false))
    FROM jsonb_array_elements(comparisons) AS comparison,
        LATERAL (
            SELECT comparison ->> 'op' AS op, comparison -> 'value' AS wanted,
                metadata #> texts(comparison -> 'path') AS found
        ) c
$$;

-- The memories as they stand, or as they stood at a time.
CREATE FUNCTION standing(as_of timestamptz) RETURNS SETOF memories LANGUAGE sql STABLE AS $$
    SELECT * FROM memories WHERE as_of IS NULL OR updated_at <= as_of
    UNION ALL
    SELECT * FROM past_versions past
    WHERE as_of IS NOT NULL AND updated_at <= as_of AND NOT EXISTS (
        SELECT FROM versions later
        WHERE later.id = past.id AND later.version = past.version + 1 AND later.updated_at <= as_of
    )
$$;

CREATE FUNCTION ever_said(m memories, words text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN strpos(lower(m.content), lower(words)) > 0 OR (m.text_version > 1 AND EXISTS (
        SELECT FROM past_versions WHERE id = m.id AND strpos(lower(content), lower(words)) > 0
    ));
END
$$;

-- Whether a memory is about one of these files, or about anything in one of these folders. Its text counts too, since
-- it may be older than the file. Where no files were recorded, even a name at the top of the repository does.
CREATE FUNCTION is_about(m memories, paths text[]) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    path text;
BEGIN
    FOREACH path IN ARRAY paths LOOP
        IF (m.files IS NULL OR strpos(path, '/') > 0) AND strpos(
            m.content, CASE WHEN path = '.' THEN '/' WHEN path ~ '[./]' THEN path ELSE path || '/' END
        ) > 0 THEN
            RETURN true;
        ELSIF m.files <> '[]' THEN
            IF path = '.' OR EXISTS (
                SELECT FROM jsonb_array_elements(m.files) file
                WHERE starts_with(file ->> 'path' || '/', rtrim(path, '/') || '/')
            ) THEN
                RETURN true;
            END IF;
        END IF;
    END LOOP;
    RETURN false;
END
$$;

-- Upkeep moves an expired memory to the archive within the hour. Until then it is found there all the same.
CREATE FUNCTION is_as_good_as_archived(state text, expires_at timestamptz, f jsonb) RETURNS boolean LANGUAGE sql STABLE
RETURN f -> 'state' ? 'archived' AND state = 'active' AND expires_at <= coalesce(instant(f -> 'as_of'), now());

CREATE FUNCTION fits(m memories, f jsonb) RETURNS boolean LANGUAGE sql STABLE
RETURN (NOT f ? 'ids' OR m.id = ANY (texts(f -> 'ids')::uuid[]))
    AND (NOT f ? 'scope' OR f -> 'scope' ? m.scope)
    AND (NOT f ? 'except_scope' OR NOT f -> 'except_scope' ? m.scope)
    AND (NOT f ? 'state' OR f -> 'state' ? m.state OR is_as_good_as_archived(m.state, m.expires_at, f))
    AND (NOT f ? 'kind' OR f -> 'kind' ? m.kind)
    AND (NOT f ? 'agent' OR f -> 'agent' ? m.agent)
    AND (NOT f ? 'task' OR m.task = ANY (texts(f -> 'task')))
    AND (NOT f ? 'session' OR m.session = ANY (texts(f -> 'session')))
    AND (NOT f ? 'subject' OR f -> 'subject' ? m.subject)
    AND (NOT f ? 'pinned' OR m.pinned = (f -> 'pinned')::boolean)
    AND (NOT f ? 'tags' OR m.tags @> texts(f -> 'tags'))
    AND (NOT f ? 'except_tag' OR f ->> 'except_tag' <> ALL (m.tags))
    AND (NOT f ? 'contains' OR m.metadata @> (f -> 'contains'))
    AND (NOT f ? 'comparisons' OR passes(m.metadata, f -> 'comparisons'))
    AND (NOT f ? 'text' OR ever_said(m, f ->> 'text'))
    AND (NOT f ? 'file' OR is_about(m, texts(f -> 'file')))
    AND (NOT f ? 'since' OR m.created_at >= instant(f -> 'since'))
    AND (NOT f ? 'until' OR m.created_at <= instant(f -> 'until'))
    AND (
        f ? 'expired_too' OR m.state <> 'active' OR m.expires_at IS NULL
        OR m.expires_at > coalesce(instant(f -> 'as_of'), now())
    );

-- The memories that pass a filter now. Planned with the filter in hand, this is inlined, the tests for absent keys
-- fall away, and the others can use indexes, for the order too. No index orders a query with a UNION in it.
CREATE FUNCTION matching(f jsonb) RETURNS SETOF memories LANGUAGE sql STABLE AS $$
    SELECT * FROM memories m
    WHERE fits(m, f - 'scope' - 'state')
        AND (NOT f ? 'state' OR state = ANY (texts(f -> 'state')) OR is_as_good_as_archived(state, expires_at, f))
        AND (NOT f ? 'scope' OR shelf = ANY (ARRAY(SELECT id FROM shelves WHERE scope = ANY (texts(f -> 'scope')))))
$$;

-- The same for a filter that may have `as_of`.
CREATE FUNCTION matching_then(f jsonb) RETURNS SETOF memories LANGUAGE sql STABLE AS $$
    SELECT * FROM matching(f) WHERE NOT f ? 'as_of'
    UNION ALL
    SELECT * FROM standing(instant(f -> 'as_of')) m WHERE f ? 'as_of' AND fits(m, f)
$$;

-- One memory, if it passes a filter.
CREATE FUNCTION if_matching(memory_id uuid, f jsonb) RETURNS SETOF memories LANGUAGE sql STABLE AS $$
    SELECT * FROM (SELECT * FROM standing(instant(f -> 'as_of')) WHERE id = memory_id OFFSET 0) m WHERE fits(m, f)
$$;

CREATE FUNCTION is_current(m memories) RETURNS boolean LANGUAGE sql STABLE
RETURN m.state = 'active' AND (m.expires_at IS NULL OR m.expires_at > now());

CREATE FUNCTION strength(kind text, importance float8, pinned boolean, recall_count integer, idle_days integer)
RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN exp(greatest(-700,
    -CASE
        WHEN pinned OR kind = 'document' THEN 0
        WHEN kind = 'scratch' THEN 0.5
        WHEN kind IN ('episode', 'error', 'assumption') THEN 0.05
        ELSE 0.015
    END::float8 * (1 - 0.8 * importance) * idle_days / (1 + ln(1 + recall_count::float8))
));

CREATE FUNCTION days_used(user_name text) RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT u.days_used FROM users u WHERE u.name = user_name), 0);
END
$$;

-- The newer memories in open conflict with this one, newest first. A conflict rests while either side is
-- not active, and is back if that side is restored.
CREATE FUNCTION disputers(memory uuid, as_of timestamptz) RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF as_of IS NULL THEN
        RETURN ARRAY(
            SELECT c.newer FROM conflicts c JOIN memories n ON n.id = c.newer
            WHERE c.older = memory AND c.closed_at IS NULL AND c.is_dispute AND is_current(n)
            ORDER BY c.created_at DESC
        );
    END IF;
    RETURN ARRAY(
        SELECT c.newer
        FROM conflicts c, LATERAL (
            SELECT state, expires_at FROM versions
            WHERE id = c.newer AND updated_at <= as_of ORDER BY version DESC LIMIT 1
        ) n
        WHERE c.older = memory AND c.is_dispute AND c.created_at <= as_of AND coalesce(c.closed_at > as_of, true)
            AND n.state = 'active' AND coalesce(n.expires_at > as_of, true)
        ORDER BY c.created_at DESC
    );
END
$$;

CREATE FUNCTION visible_among(ids uuid[]) RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT given FROM unnest(ids) given WHERE EXISTS (SELECT FROM memories WHERE id = given OFFSET 0));
END
$$;

-- A memory as the protocol shows it, except that the last three fields are left out there if they are null.
CREATE TYPE shown_memory AS (
    id uuid, content text, scope text, kind text, importance float8, confidence float8, tags text[], metadata jsonb,
    reasoning text, task text, session text, subject text, based_on uuid[], visibility visibility, pinned boolean,
    created_at timestamptz, expires_at timestamptz, agent text, version integer, state text, updated_at timestamptz,
    has_sensitive boolean, recall_count integer, files jsonb, files_recorded boolean, strength numeric,
    disputed_by uuid[], "user" text, project text
);

-- In a FROM clause this is inlined, which is quicker for several than `memory_json`.
CREATE FUNCTION shown(m memories, as_of timestamptz) RETURNS SETOF shown_memory LANGUAGE sql STABLE AS $$
    SELECT m.id, m.content, m.scope, m.kind, m.importance, m.confidence, m.tags, m.metadata, m.reasoning, m.task,
        m.session, m.subject, CASE WHEN m.based_on = '{}' THEN '{}' ELSE visible_among(m.based_on) END, m.visibility,
        m.pinned, m.created_at, m.expires_at, m.agent, m.version, m.state, m.updated_at, m.sensitive IS NOT NULL,
        used.recall_count, coalesce(m.files, '[]'), m.files IS NOT NULL,
        round(strength(m.kind, m.importance, m.pinned, used.recall_count, today - used.last_used)::numeric, 4),
        CASE WHEN m.state = 'active' AND EXISTS (SELECT FROM conflicts WHERE older = m.id AND is_dispute OFFSET 0)
            THEN nullif(disputers(m.id, as_of), '{}')
        END,
        CASE WHEN m.visibility = 'team' THEN m.owner END, (SELECT * FROM named_project(nullif(m.scope, 'global')))
    FROM (SELECT coalesce((SELECT days_used FROM users WHERE name = m.owner), 0) AS today) known
    LEFT JOIN (SELECT * FROM usage WHERE memory = m.id OFFSET 0) used ON true
$$;

CREATE FUNCTION memory_json(m memories, as_of timestamptz DEFAULT NULL) RETURNS jsonb
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT to_jsonb(s) - ARRAY[
            CASE WHEN s.disputed_by IS NULL THEN 'disputed_by' END, CASE WHEN s."user" IS NULL THEN 'user' END,
            CASE WHEN s.project IS NULL THEN 'project' END
        ]
        FROM (SELECT * FROM shown(m, as_of) OFFSET 0) s
    );
END
$$;
