-- The database's part in a recall. Planning these costs more than running them, so their plans are kept.

CREATE FUNCTION searched_shelves(scopes text[], except_scopes text[]) RETURNS SETOF shelves LANGUAGE sql STABLE AS $$
    SELECT * FROM shelves WHERE (scopes IS NULL OR scope = ANY (scopes)) AND scope <> ALL (except_scopes)
$$;

-- Whether a search of the index is still true: it covered all the shelves that the caller may now read in these
-- scopes, as they now are. `searched` has the id, revision and pair_revision of each, in the order of their ids.
CREATE FUNCTION is_up_to_date(scopes text[], searched bigint[]) RETURNS boolean
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN searched = ARRAY(
        SELECT unnest(ARRAY[id, revision, pair_revision]) FROM (SELECT * FROM searched_shelves(scopes, '{}') ORDER BY id) s
    ) AND (is_owner() OR NOT EXISTS (SELECT FROM pauses_on_caller WHERE mode = 'all'));
END
$$;

-- The turns around those of these memories that are turns of a session.
CREATE FUNCTION turns_around(ids uuid[], reach integer) RETURNS SETOF uuid
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT turn.id
    FROM unnest(ids) given, LATERAL (SELECT * FROM memories WHERE id = given AND kind = 'episode' OFFSET 0) m, LATERAL (
        (
            SELECT id FROM memories
            WHERE session = m.session AND shelf = m.shelf AND (created_at, position) < (m.created_at, m.position)
            ORDER BY created_at DESC, position DESC LIMIT reach
        ) UNION ALL (
            SELECT id FROM memories
            WHERE session = m.session AND shelf = m.shelf AND (created_at, position) > (m.created_at, m.position)
            ORDER BY created_at, position LIMIT reach
        )
    ) turn;
END
$$;

-- Locks the usage of a recall's results. An erasure waits for that, and then finds the recall's event. `remaining` counts
-- those that nobody is erasing. A team memory is never waited for, because a colleague's daemon may be frozen: if it is
-- `busy`, whoever has it is making it fresh.
CREATE FUNCTION hold_usage(ids uuid[], OUT remaining integer, OUT busy uuid[])
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    of_team uuid[] := '{}';
BEGIN
    IF EXISTS (SELECT FROM audiences WHERE visibility = 'team') THEN
        of_team := ARRAY(SELECT id FROM unnest(ids) id WHERE (SELECT visibility FROM memories m WHERE m.id = id.id) = 'team');
    END IF;
    -- In order, so that two recalls never wait for each other.
    PERFORM FROM usage WHERE memory = ANY (ids) AND memory <> ALL (of_team) ORDER BY memory FOR UPDATE;
    GET DIAGNOSTICS remaining = ROW_COUNT;
    busy := '{}';
    IF of_team <> '{}' THEN
        remaining := remaining + cardinality(ARRAY(SELECT 1 FROM usage WHERE memory = ANY (of_team) FOR KEY SHARE SKIP LOCKED));
        busy := ARRAY(
            SELECT unnest(of_team)
            EXCEPT SELECT unnest(ARRAY(SELECT memory FROM usage WHERE memory = ANY (of_team) FOR NO KEY UPDATE SKIP LOCKED))
        );
    END IF;
END
$$;

-- Returns the chosen memories that still pass the filter, in order, and logs the read that `asked` describes. They are
-- shown as they were before being `reinforced`. If `searched` is given and is not up to date, it does nothing.
CREATE FUNCTION read_results(
    ids uuid[], f jsonb, INOUT reinforced uuid[], asked jsonb, searched bigint[], OUT results json
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    remaining integer;
    busy uuid[];
    chosen memories[];
    result_ids uuid[];
BEGIN
    IF searched IS NOT NULL AND NOT is_up_to_date(texts(f -> 'scope'), searched) THEN
        RETURN;
    END IF;
    IF only_reads() THEN
        reinforced := '{}';
    ELSE
        SELECT * INTO remaining, busy FROM hold_usage(ids);
    END IF;
    IF busy <> '{}' THEN
        reinforced := ARRAY(SELECT unnest(reinforced) EXCEPT SELECT unnest(busy));
    END IF;
    -- The second is a special case of the first, whose plan takes longer to start.
    IF f ? 'as_of' THEN
        chosen := ARRAY(SELECT m FROM unnest(ids) given, if_matching(given, f) m);
    ELSE
        chosen := ARRAY(
            SELECT m::memories FROM unnest(ids) given, LATERAL (SELECT * FROM memories WHERE id = given OFFSET 0) m
            WHERE fits(m, f)
        );
    END IF;
    SELECT coalesce(array_agg(s.id), '{}'), coalesce(json_agg(s), '[]') INTO result_ids, results
    FROM unnest(chosen) m, LATERAL (SELECT * FROM shown(m, instant(f -> 'as_of')) OFFSET 0) s;
    IF reinforced <> '{}' THEN
        UPDATE usage SET recall_count = recall_count + 1, last_used = coalesce((
            SELECT days_used FROM users WHERE name = (SELECT owner FROM unnest(chosen) WHERE id = memory)
        ), 0)
        WHERE memory = ANY (reinforced) AND memory = ANY (result_ids);
    END IF;
    IF asked IS NOT NULL THEN
        PERFORM record_event(
            -- A query that found a memory which has just been erased goes with it.
            CASE WHEN remaining < cardinality(ids) THEN asked - '{note,query_terms}'::text[] ELSE asked END,
            result_ids
        );
    END IF;
END
$$;
