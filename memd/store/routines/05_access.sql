-- Row-level security: who sees and writes what. There are two levels.
--
-- The user is the Postgres role that logged in (`session_user`, and the column `owner` in the tables). No member of a
-- team can pass for another, so this level is a real barrier.
--
-- The agent is only a setting of the connection. It keeps one user's cooperating programs out of each other's private
-- memories. A connection that has not set it sees no private memory.
--
-- The policies on tables with text must look cheap to the planner. Postgres runs the cheaper of two conditions first,
-- so it could test a member's own `content = 'guess'` on hidden rows before the policy, and EXPLAIN ANALYZE would then
-- show whether the guess was right. So the condition that keeps users apart is a single operator, and a command has a
-- single policy, because Postgres would join several into one costlier condition.
--
-- docs/contribute/sql.md explains `OFFSET 0`.

CREATE FUNCTION current_agent() RETURNS text LANGUAGE sql STABLE
RETURN nullif(current_setting('memd.agent', true), '');

-- An editor goes by several names; see memd/agents.py.
CREATE FUNCTION is_caller(agent text) RETURNS boolean LANGUAGE sql STABLE
RETURN agent = current_agent() OR agent = ANY (coalesce(nullif(current_setting('memd.names', true), ''), '{}')::text[]);

-- Whether the caller is the user in person, or the daemon's own upkeep. These see all of the user's agents' memories.
CREATE FUNCTION is_owner() RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(current_agent() IN ('owner', 'memd'), false);

CREATE POLICY includes_caller ON audiences USING (
    visibility = 'team'
    OR (owner = session_user AND (visibility = 'shared' OR is_caller(agent) OR is_owner()))
);

-- The upper half of a shelf's id is its audience's id, so the shelves of one audience are one range of ids. This view is
-- the set of those ranges for the audiences that include the caller, and `shelf <@ ids` tests access in one operator.
-- Each such test is wrapped in coalesce only to mislead the planner: it expects a bare `<@` to let hardly any row
-- through, and would choose plans that are slow when nearly all pass.
CREATE VIEW visible_shelves WITH (security_invoker) AS
SELECT range_agg(int8range(id << 32, (id + 1) << 32)) AS ids FROM audiences;

CREATE POLICY visible ON shelves USING (coalesce(id <@ (SELECT ids FROM visible_shelves), false));

-- A row that is written must lie on a shelf of its own visibility, and of its own user unless it is a team memory.
-- Nobody may update `owner`, so a member cannot move a colleague's team memory to a shelf of their own.
CREATE POLICY on_visible_shelf ON memories
USING (coalesce(shelf <@ (SELECT ids FROM visible_shelves), false))
WITH CHECK (EXISTS (
    SELECT FROM audiences a
    WHERE a.id = shelf >> 32 AND a.visibility = memories.visibility AND coalesce(a.owner = memories.owner, true)
));
CREATE POLICY in_own_name ON memories AS RESTRICTIVE FOR INSERT WITH CHECK (owner = session_user);

-- A passage that is written must lie on a team shelf, or on a shelf of its memory's user.
CREATE POLICY on_visible_shelf ON chunks
USING (coalesce(shelf <@ (SELECT ids FROM visible_shelves), false))
WITH CHECK (EXISTS (
    SELECT FROM audiences a, memories m
    WHERE a.id = chunks.shelf >> 32 AND m.id = chunks.memory AND coalesce(a.owner = m.owner, true) OFFSET 0
));

CREATE POLICY on_visible_shelf ON vectors USING (coalesce(shelf <@ (SELECT ids FROM visible_shelves), false));

-- Sharing a memory does not share what it said while private, and making it private hides its past too.
CREATE POLICY visible_then_and_now ON past_versions FOR SELECT USING (
    coalesce(shelf <@ (SELECT ids FROM visible_shelves), false)
    AND EXISTS (SELECT FROM memories m WHERE m.id = past_versions.id OFFSET 0)
);
-- For imports. Every other version is written by the trigger `keep_version`.
CREATE POLICY fills_own_history ON past_versions FOR INSERT WITH CHECK (
    owner = session_user AND shelf <@ (SELECT ids FROM visible_shelves) AND EXISTS (
        SELECT FROM memories m
        WHERE m.id = past_versions.id AND m.owner = session_user AND m.version > past_versions.version OFFSET 0
    )
);

CREATE POLICY of_visible_memory ON usage USING (EXISTS (SELECT FROM memories m WHERE m.id = usage.memory OFFSET 0));

CREATE POLICY of_visible_memory ON restatements
USING (EXISTS (SELECT FROM memories m WHERE m.id = restatements.memory OFFSET 0));

CREATE POLICY of_visible_memory ON unchecked
USING (EXISTS (SELECT FROM memories m WHERE m.id = unchecked.memory OFFSET 0));

CREATE FUNCTION are_visible(one uuid, other uuid) RETURNS boolean
LANGUAGE plpgsql STABLE COST 1 SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT count(*) FROM memories WHERE id IN (one, other)) = CASE WHEN one = other THEN 1 ELSE 2 END;
END
$$;
CREATE POLICY between_visible_memories ON conflicts USING (are_visible(older, newer));

-- Written out, the same takes longer to start and less for each row, and these are written several at a time.
CREATE POLICY between_visible_memories ON doubts USING (
    EXISTS (SELECT FROM memories m WHERE m.id = doubts.memory OFFSET 0)
    AND EXISTS (SELECT FROM memories m WHERE m.id = doubts.other OFFSET 0)
);
CREATE POLICY between_visible_memories ON links USING (
    EXISTS (SELECT FROM memories m WHERE m.id = links.source OFFSET 0)
    AND EXISTS (SELECT FROM memories m WHERE m.id = links.target OFFSET 0)
);

-- An agent sees its own events, and others' changes to memories that it sees. It does not see others' reads, since a
-- query can give away what its author knows; the owner sees those of their own agents. A change has a shelf, and a
-- read has none. The first two conditions are the single operators that keep users apart, and the third is the full rule.
CREATE POLICY own_or_about_visible ON events FOR SELECT USING (
    coalesce(CASE WHEN shelf IS NULL THEN owner END = (SELECT session_user::text), true)
    AND coalesce(shelf <@ (SELECT coalesce(ids, '{}') FROM visible_shelves), true)
    AND (
        (owner = session_user AND (is_caller(agent) OR is_owner()))
        OR (
            shelf IS NOT NULL
            AND cardinality(memories) = (SELECT count(*) FROM memories m WHERE m.id = ANY (events.memories))
        )
    )
);
-- The owner also brings in the events of imported memories.
CREATE POLICY in_own_name ON events FOR INSERT WITH CHECK (
    owner = session_user AND (is_caller(agent) OR is_owner())
    AND (shelf IS NULL OR shelf <@ (SELECT ids FROM visible_shelves))
);

CREATE POLICY own_pauses ON pauses USING (owner = session_user);
CREATE POLICY owner_resumes ON pauses AS RESTRICTIVE FOR UPDATE USING (is_owner());

-- A team memory fades by its owner's days of use, so everyone reads those.
CREATE POLICY anyone_reads ON users FOR SELECT USING (true);
CREATE POLICY own_row ON users USING (name = session_user);

CREATE POLICY own_salt ON id_salts USING (owner = (SELECT session_user::text));

CREATE POLICY own_marks ON erasure_marks
USING (owner = (SELECT session_user::text) AND (agent IS NULL OR is_caller(agent) OR is_owner()));

CREATE POLICY own_projects ON projects USING (owner = (SELECT session_user::text));
CREATE POLICY own_projects ON project_scopes USING (owner = (SELECT session_user::text));
CREATE POLICY own_projects ON checkouts USING (owner = (SELECT session_user::text));

-- Functions that are SECURITY DEFINER bypass the policies above. They use this to leave other users' shelves alone.
CREATE FUNCTION is_open_to_user(shelf bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM audiences WHERE id = shelf >> 32 AND coalesce(owner = session_user, true));
