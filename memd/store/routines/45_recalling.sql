-- The steps of a recall after the search. Planning them costs more than running them, so their plans are kept.

-- What ranking needs to know of the given passages, and of every passage of the given memories.
CREATE FUNCTION describe_passages(passage_ids bigint[], memory_ids uuid[], f jsonb, model_id smallint, query halfvec)
RETURNS TABLE (
    id text, "position" bigint, shelf bigint, kind text, session text, subject text,
    created_at timestamptz, importance float8, confidence float8, strength float8, start integer, text text,
    cosine float8, is_paired boolean, terms bigint[], counts smallint[]
) LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT m.id::text, m.position, m.shelf, m.kind, m.session, m.subject, m.created_at, m.importance,
        m.confidence,
        (
            SELECT strength(m.kind, m.importance, m.pinned, u.recall_count, its_user.days_used - u.last_used)
            FROM usage u, users its_user WHERE u.memory = m.id AND its_user.name = m.owner
        ),
        c.start, substr(m.content, c.start + 1, c.stop - c.start),
        (SELECT -(embedding <#> query) FROM vectors WHERE chunk = c.id AND model = model_id),
        EXISTS (SELECT FROM conflicts WHERE older = m.id OFFSET 0)
            OR EXISTS (SELECT FROM conflicts WHERE newer = m.id AND relation = 'repeats' OFFSET 0),
        c.terms, c.counts
    FROM chunks c, LATERAL (SELECT * FROM if_matching(c.memory, f) OFFSET 0) m
    WHERE (c.id = ANY (passage_ids) OR c.memory = ANY (memory_ids)) AND c.text_version = m.text_version;
END
$$;

-- For each of these episodes, the ids of the turns around it in its session, itself included, in order.
CREATE FUNCTION turns_around(ids uuid[], reach integer) RETURNS SETOF text[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT ARRAY(
        SELECT turn.id::text FROM (
            (
                SELECT id, created_at, position FROM memories
                WHERE session = m.session AND shelf = m.shelf AND (created_at, position) < (m.created_at, m.position)
                ORDER BY created_at DESC, position DESC LIMIT reach
            ) UNION ALL (
                SELECT id, created_at, position FROM memories
                WHERE session = m.session AND shelf = m.shelf AND (created_at, position) >= (m.created_at, m.position)
                ORDER BY created_at, position LIMIT reach + 1
            )
        ) turn
        ORDER BY turn.created_at, turn.position
    )
    FROM unnest(ids) given, LATERAL (SELECT * FROM memories WHERE id = given OFFSET 0) m;
END
$$;

-- Returns the chosen memories that still pass the filter, and logs the read that `asked` describes.
CREATE FUNCTION read_results(ids uuid[], f jsonb, reinforced uuid[], asked jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    remaining integer;
    results jsonb[];
BEGIN
    -- In order, so that two recalls never wait for each other. An erasure waits here too, and then finds this event.
    PERFORM FROM usage WHERE memory = ANY (ids) ORDER BY memory FOR UPDATE;
    GET DIAGNOSTICS remaining = ROW_COUNT;
    UPDATE usage SET recall_count = recall_count + 1,
        last_used = (SELECT days_used(owner) FROM memories WHERE id = memory)
    WHERE memory = ANY (reinforced);
    results := ARRAY(
        SELECT memory_json(m, instant(f -> 'as_of'))
        FROM unnest(ids) WITH ORDINALITY chosen(id, place), if_matching(chosen.id, f) m
        ORDER BY chosen.place
    );
    IF asked IS NOT NULL THEN
        PERFORM record_event(
            -- A query that found a memory which has just been erased goes with it.
            CASE WHEN remaining < cardinality(ids) THEN asked - '{note,query_terms}'::text[] ELSE asked END,
            ARRAY(SELECT (memory ->> 'id')::uuid FROM unnest(results) memory)
        );
    END IF;
    RETURN QUERY SELECT unnest(results);
END
$$;
