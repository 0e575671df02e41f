-- The steps of a recall after the search. Planning them costs more than running them, so their plans are kept.

-- What ranking needs to know of the given chunks, and of every chunk of the given memories.
CREATE FUNCTION describe_chunks(
    chunk_ids bigint[], memory_ids uuid[], f jsonb, model_id smallint, query halfvec, query_terms bigint[],
    weights float8[], mean_length float8
) RETURNS TABLE (
    id text, "position" bigint, shelf bigint, kind text, session text, subject text, created_at timestamptz,
    importance float8, confidence float8, start integer, stop integer, length integer, cosine float8,
    term_scores float8[], disputed_by text[]
) LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT m.id::text, m.position, m.shelf, m.kind, m.session, m.subject, m.created_at, m.importance, m.confidence,
        c.start, c.stop, c.length,
        (SELECT -(embedding <#> query) FROM vectors WHERE chunk = c.id AND model = model_id),
        term_scores(c, query_terms, weights, mean_length),
        CASE WHEN EXISTS (SELECT FROM conflicts WHERE older = m.id OFFSET 0)
            THEN disputers(m.id, instant(f -> 'as_of'))::text[] ELSE '{}'
        END
    FROM chunks c, LATERAL (SELECT * FROM if_matching(c.memory, f) OFFSET 0) m
    WHERE (c.id = ANY (chunk_ids) OR c.memory = ANY (memory_ids)) AND c.text_version = m.text_version;
END
$$;

-- Returns the chosen memories that still pass the filter.
CREATE FUNCTION deliver(ids uuid[], f jsonb, reinforce boolean) RETURNS SETOF jsonb
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF reinforce THEN
        -- The rows are locked in order, so that two recalls never wait for each other.
        PERFORM FROM usage WHERE memory = ANY (ids) ORDER BY memory FOR UPDATE;
        UPDATE usage SET recall_count = recall_count + 1,
            last_used = (SELECT days_used(owner) FROM memories WHERE id = memory)
        WHERE memory = ANY (ids);
    END IF;
    RETURN QUERY SELECT memory_json(m, instant(f -> 'as_of')) FROM unnest(ids) chosen, if_matching(chosen, f) m;
END
$$;
