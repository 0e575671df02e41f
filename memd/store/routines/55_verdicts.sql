-- The database's part in judging a memory: finding its neighbours, and acting on the verdicts about them.

-- The memories on m's shelf that it may repeat or replace, nearest first. Terms nominate too, because a model may not
-- read the language. So does the latest correction of any nominee.
--
-- `searched` is {shelf, revision, passage_ids, terms, least_cosine, by_vector, by_terms}: the best passages in the daemon's
-- index, which was brought up to date before the lock was taken, and how they were chosen. Every passage that has changed
-- since is compared here, so no writer is missed. With `is_latest`, none of them counts as stated after m.
CREATE FUNCTION neighbours(m memories, own_vector halfvec, model_id smallint, searched jsonb, is_latest boolean)
RETURNS jsonb LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    known bigint := CASE WHEN (searched ->> 'shelf')::bigint = m.shelf THEN (searched -> 'revision')::bigint ELSE 0 END;
    own_terms bigint[];
    recent bigint[] := ARRAY(
        SELECT id FROM chunks c
        WHERE shelf = m.shelf AND revision > known AND live AND memory <> m.id
            AND (SELECT subject IS NOT DISTINCT FROM m.subject FROM memories WHERE id = c.memory)
    );
    nominated bigint[] := texts(searched -> 'passage_ids');
    nominees uuid[];
    own_time timestamptz := CASE WHEN NOT is_latest THEN stated_at(m) END;
BEGIN
    IF recent <> '{}' THEN
        own_terms := texts(searched -> 'terms');
        nominated := nominated || ARRAY(
            SELECT chunk FROM vectors
            WHERE chunk = ANY (recent) AND model = model_id
                AND -(embedding <#> own_vector) >= (searched -> 'least_cosine')::float8
            ORDER BY embedding <#> own_vector, chunk DESC LIMIT (searched -> 'by_vector')::integer
        ) || ARRAY(
            SELECT id FROM chunks WHERE id = ANY (recent) AND terms && own_terms
            ORDER BY (SELECT count(*) FROM unnest(terms) term WHERE term = ANY (own_terms)) DESC, id DESC
            LIMIT (searched -> 'by_terms')::integer
        );
    END IF;
    nominees := ARRAY(SELECT memory FROM chunks WHERE id = ANY (nominated) AND live AND shelf = m.shelf);
    nominees := nominees || ARRAY(
        SELECT latest FROM unnest(corrections_of(nominees)) latest WHERE disputers(latest, NULL) = '{}'
    );
    RETURN (
        SELECT coalesce(jsonb_agg(
            jsonb_build_object(
                'id', n.id, 'content', n.content, 'kind', n.kind, 'subject', n.subject, 'cosine', nearest.cosine,
                'is_later', NOT is_latest AND (stated_at(n), n.position) > (own_time, m.position),
                'metadata', CASE WHEN n.metadata ? 'imported_as' THEN n.metadata END
            )
            ORDER BY nearest.cosine DESC, n.position DESC
        ), '[]')
        FROM (SELECT DISTINCT unnest(nominees) AS id) nominee, if_current(nominee.id) n, LATERAL (
            SELECT coalesce(max(-(v.embedding <#> own_vector)), 0) AS cosine
            FROM chunks c JOIN vectors v ON v.chunk = c.id AND v.model = model_id
            WHERE c.memory = n.id AND c.live
        ) nearest
        WHERE n.id <> m.id AND n.shelf = m.shelf AND octet_length(n.content) <= 8000
    );
END
$$;

-- How a memory stands to the one with this id: it "replaces" it, "repeats" it or is only "related". Which of the two
-- is the newer is left to when each was stated. `is_linked` asks for a `related` link between them. `doubt` has
-- the last columns of a row of `doubts`, if the pair is to get a second look.
CREATE TYPE verdict AS (
    id uuid, relation text, confidence float8, is_dispute boolean, reason text, is_linked boolean, doubt jsonb
);

CREATE FUNCTION as_verdicts(given jsonb) RETURNS verdict[] LANGUAGE sql STABLE
RETURN ARRAY(SELECT v FROM jsonb_populate_recordset(NULL::verdict, given) v);

-- Adds what follows from the verdicts, and keeps the strongest about each memory. A correction of a memory reaches its
-- repeats, and whatever repeats a disputed memory is at odds with the disputer. Each follows only one step and to a few
-- memories: among many similar texts, mistakes would otherwise multiply with every write.
CREATE FUNCTION with_consequences(memory_id uuid, verdicts verdict[]) RETURNS SETOF verdict LANGUAGE sql STABLE AS $$
    WITH given AS (SELECT * FROM unnest(verdicts) WHERE relation <> 'related')
    SELECT DISTINCT ON (id) * FROM (
        SELECT * FROM given
        UNION ALL
        SELECT repeated, relation, confidence, is_dispute, reason, false, doubt FROM given, repeats_of(given.id) repeated
        WHERE relation = 'replaces' AND (is_dispute OR is_linked)
            AND repeated NOT IN (SELECT id FROM given WHERE relation = 'repeats')
        UNION ALL
        SELECT disputer, 'replaces', confidence, false, 'an earlier statement is back', false, doubt
        FROM given, unnest((disputers(given.id, NULL))[:1]) disputer
        WHERE relation = 'repeats' AND disputer NOT IN (SELECT id FROM given WHERE relation = 'repeats')
    ) every
    WHERE id <> memory_id
    ORDER BY id, is_dispute DESC, confidence DESC, reason
$$;

-- A write without a date is the latest word on its matter, whatever the clock says.
CREATE FUNCTION state_after(m memories, others uuid[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- The greatest `stated_at` of them all.
    latest timestamptz := greatest(
        (SELECT max(created_at) FROM (SELECT created_at FROM memories WHERE id = ANY (others) OFFSET 0) m),
        (SELECT max(stated_at) FROM restatements WHERE memory = ANY (others))
    );
BEGIN
    IF latest >= m.created_at AND latest >= stated_at(m) THEN
        PERFORM note_statement(m.id, latest + interval '1 microsecond');
    END IF;
END
$$;

-- Links m to its neighbours, and puts it in their chains. Returns its dispute with the latest of them, if any.
CREATE FUNCTION apply_verdicts(m memories, verdicts verdict[], is_latest boolean)
RETURNS jsonb LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    own_time timestamptz;
    doubted uuid[];
    added conflicts;
    latest jsonb;
BEGIN
    IF verdicts = '{}' THEN
        RETURN NULL;
    END IF;
    INSERT INTO links (source, target, kind)
    SELECT m.id, id, 'related' FROM unnest(verdicts) WHERE is_linked
    ON CONFLICT DO NOTHING;
    IF NOT EXISTS (SELECT FROM unnest(verdicts) WHERE relation <> 'related' OR doubt IS NOT NULL) THEN
        RETURN NULL;
    END IF;
    WITH doubted AS (
        INSERT INTO doubts (memory, other, is_other_newer, chances, is_short, sign_of_change)
        SELECT m.id, v.id, is_other_newer, chances, is_short, sign_of_change
        FROM unnest(verdicts) v, jsonb_populate_record(NULL::doubts, doubt) WHERE doubt IS NOT NULL
        ON CONFLICT DO NOTHING RETURNING other
    )
    SELECT ARRAY(SELECT other FROM doubted) INTO doubted;
    -- In the background there may be no event to tell of them.
    NOTIFY memd_changed;
    verdicts := ARRAY(SELECT v FROM with_consequences(m.id, verdicts) v);
    IF is_latest THEN
        PERFORM state_after(m, doubted || ARRAY(SELECT id FROM unnest(verdicts)));
    END IF;
    IF verdicts = '{}' THEN
        RETURN NULL;
    END IF;
    own_time := stated_at(m);
    FOR added IN
        WITH rivals AS MATERIALIZED (
            SELECT v.*, stated, n.position, (stated, n.position) > (own_time, m.position) AS is_later
            FROM unnest(verdicts) v, if_current(v.id) n, stated_at(n) stated
        ),
        -- Only the nearest link on either side is needed: the chain implies the rest.
        implied AS (
            SELECT unnest(corrected_by(array_agg(id) FILTER (WHERE NOT is_later))) AS id, false AS is_later
            FROM rivals WHERE is_dispute HAVING (SELECT count(*) FROM rivals) > 1
            UNION ALL
            SELECT unnest(corrections_of(array_agg(id) FILTER (WHERE is_later))), true FROM rivals WHERE is_dispute
        ),
        chosen AS (
            SELECT rivals.*, known.id AS overtaken
            FROM rivals LEFT JOIN LATERAL (SELECT * FROM standing_pair(m.id, rivals.id) LIMIT 1) known ON true
            WHERE (rivals.relation = 'repeats' OR (rivals.id, is_later) NOT IN (SELECT * FROM implied))
                -- Only a dispute takes the place of a suggestion.
                AND (known.id IS NULL OR (known.decision IS NULL AND NOT known.is_dispute AND rivals.is_dispute))
        ),
        closed AS (UPDATE conflicts SET closed_at = clock_timestamp() WHERE id = ANY (ARRAY(SELECT overtaken FROM chosen)))
        INSERT INTO conflicts (older, newer, relation, confidence, is_dispute, reason, created_at, doubted_for)
        SELECT CASE WHEN is_later THEN m.id ELSE id END, CASE WHEN is_later THEN id ELSE m.id END, relation, confidence,
            is_dispute, reason, clock_timestamp(), CASE WHEN doubt IS NOT NULL THEN m.id END
        FROM chosen ORDER BY stated, position
        RETURNING *
    LOOP
        CONTINUE WHEN NOT added.is_dispute;
        PERFORM record_conflict_event(added, 'conflict', NULL);
        latest := jsonb_build_object(
            'id', added.id, 'with', CASE WHEN added.older = m.id THEN added.newer ELSE added.older END,
            'reason', added.reason
        );
    END LOOP;
    RETURN latest;
END
$$;

-- One memory, if this user's daemon may judge it in the background now.
CREATE FUNCTION if_free_to_judge(memory_id uuid) RETURNS SETOF memories LANGUAGE sql STABLE AS $$
    SELECT * FROM if_current(memory_id) m
    WHERE m.owner = session_user
        AND NOT EXISTS (SELECT FROM paused_scopes p WHERE coalesce(p.scope = m.scope, true) AND p.agent IS NULL)
$$;

-- Puts the second look's verdicts in place of those that rested on a memory's doubts. `seen` are the doubts that were
-- looked at. A dispute that is withdrawn stays as a suggestion, because its writer may have been told its id.
CREATE FUNCTION revise_verdicts(memory_id uuid, seen uuid[], verdicts verdict[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    m memories := locked_memory(memory_id);
    revised verdict[];
    pair conflicts;
    anew verdict;
BEGIN
    PERFORM refuse_if_paused(m.scope);
    -- If they are others by now, they get another turn.
    IF seen <> ARRAY(SELECT id FROM doubts WHERE memory = m.id ORDER BY id) THEN
        RETURN;
    END IF;
    DELETE FROM doubts WHERE memory = m.id;
    revised := ARRAY(SELECT v FROM with_consequences(m.id, verdicts) v);
    FOR pair IN SELECT * FROM conflicts WHERE m.id IN (older, newer) AND doubted_for = m.id AND closed_at IS NULL LOOP
        SELECT * INTO anew FROM unnest(revised) WHERE id IN (pair.older, pair.newer);
        UPDATE conflicts
        SET doubted_for = NULL, relation = coalesce(anew.relation, relation), confidence = coalesce(anew.confidence, 0),
            is_dispute = is_dispute AND coalesce(anew.is_dispute, false), reason = coalesce(anew.reason, reason),
            closed_at = CASE WHEN anew.id IS NULL AND NOT is_dispute THEN clock_timestamp() END
        WHERE id = pair.id;
        IF pair.is_dispute AND anew.is_dispute IS NOT true THEN
            PERFORM record_conflict_event(pair, 'withdraw', NULL), mend_chains(ARRAY[pair.older, pair.newer]);
        END IF;
    END LOOP;
    PERFORM apply_verdicts(m, verdicts, false);
    -- Suggestions have no events, which would tell of the change.
    NOTIFY memd_changed;
END
$$;

-- Moves a memory that was stated again past whatever is now older than it.
CREATE FUNCTION overtake_newer(m memories, is_latest boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    corrections uuid[] := corrections_of(ARRAY[m.id]);
    rivals verdict[] := ARRAY(
        SELECT (id, 'replaces', 1, true, 'an earlier statement is back', false, NULL)::verdict FROM unnest(corrections) id
        UNION ALL
        SELECT (newer, relation, confidence, false, reason, false, NULL)::verdict FROM conflicts
        WHERE older = m.id AND closed_at IS NULL AND NOT is_dispute
    );
    own_time timestamptz;
BEGIN
    IF rivals = '{}' THEN
        RETURN NULL;
    ELSIF is_latest THEN
        PERFORM state_after(m, ARRAY(SELECT id FROM unnest(rivals)));
    END IF;
    own_time := stated_at(m);
    IF NOT EXISTS (SELECT FROM unnest(rivals) rival, if_current(rival.id) n WHERE stated_at(n) < own_time) THEN
        RETURN NULL;
    END IF;
    UPDATE conflicts SET closed_at = clock_timestamp() WHERE older = m.id AND closed_at IS NULL AND NOT is_dispute;
    IF corrections <> '{}' THEN
        PERFORM span_gap(ARRAY[m.id], false);
        UPDATE conflicts SET closed_at = clock_timestamp()
        WHERE (older = m.id OR newer = m.id) AND closed_at IS NULL AND is_dispute;
        PERFORM mend_chains(corrections);
    END IF;
    RETURN apply_verdicts(m, rivals, false);
END
$$;

-- The writer's own word that m replaces these. It is kept as settled conflicts, so that it can be undone like any
-- decision. Returns the verdicts that follow for their repeats.
CREATE FUNCTION supersede(m memories, ids uuid[]) RETURNS verdict[] LANGUAGE plpgsql AS $$
DECLARE
    said constant text := 'the writer said so';
    given uuid;
    replaced memories;
    pair conflicts;
    pairs uuid[] := '{}';
    following verdict[] := '{}';
BEGIN
    FOREACH given IN ARRAY array_remove(ids, m.id) LOOP
        SELECT * INTO replaced FROM memories WHERE id = given;
        IF NOT FOUND THEN
            PERFORM refuse('01', format('`supersedes` names %s, and there is no such memory. Nothing was stored.', given));
        END IF;
        SELECT * INTO pair FROM standing_pair(given, m.id) ORDER BY created_at DESC;
        -- The call is being sent again.
        CONTINUE WHEN replaced.state = 'superseded' AND pair.decision = 'update';
        IF replaced.state <> 'active' OR NOT is_current(m) THEN
            PERFORM refuse('03', format(
                '`supersedes` names %s, and %s. Nothing was stored.', given,
                CASE WHEN is_current(m) THEN 'that memory is already ' || replaced.state || coalesce(
                        ', by ' || (SELECT min(source::text) FROM links WHERE target = given AND kind = 'supersedes'), ''
                    )
                    ELSE 'the memory to replace it has expired or is not active' END
            ));
        ELSIF replaced.visibility > m.visibility THEN
            PERFORM refuse('06', format(
                '`supersedes` names %s, whose `visibility` is %s. A %s memory would leave its readers with nothing. '
                'Nothing was stored.', given, replaced.visibility, m.visibility
            ));
        END IF;
        IF pair.id IS NULL OR pair.closed_at IS NOT NULL OR pair.older <> given THEN
            UPDATE conflicts SET closed_at = coalesce(closed_at, clock_timestamp()), is_outdated = decision IS NOT NULL
            WHERE id = pair.id;
            INSERT INTO conflicts (older, newer, reason, created_at) VALUES (given, m.id, said, clock_timestamp())
            RETURNING * INTO pair;
        END IF;
        pairs := pairs || pair.id;
        following := following || ARRAY(
            SELECT (repeated, 'replaces', 1, true, 'it repeats a superseded memory', false, NULL)::verdict
            FROM repeats_of(given) repeated WHERE repeated <> m.id
        );
    END LOOP;
    IF pairs <> '{}' THEN
        PERFORM settle(pairs, 'update', NULL);
    END IF;
    RETURN following;
END
$$;
