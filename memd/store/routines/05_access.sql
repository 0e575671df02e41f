-- Who sees and writes what. The user is the role that logged in, which no member can change. The agent is a setting
-- of the connection, which keeps one user's cooperating programs apart; left unset, it sees no private memory.
--
-- Postgres runs a query's own comparisons before a policy that it thinks costlier, and EXPLAIN ANALYZE then tells how
-- they came out on hidden rows. So on a table with text, each condition that keeps users apart costs one operator at
-- most, and each command has a single policy.

CREATE FUNCTION current_agent() RETURNS text LANGUAGE sql STABLE
RETURN nullif(current_setting('memd.agent', true), '');

-- The owner, and the daemon's own upkeep, see every agent's memories.
CREATE FUNCTION is_owner() RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(current_agent() IN ('owner', 'memd'), false);

CREATE POLICY includes_caller ON audiences USING (
    visibility = 'team'
    OR (owner = session_user AND (visibility = 'shared' OR agent = current_agent() OR is_owner()))
);

-- Each use is inside a coalesce, without which the planner would expect hardly any row to pass.
CREATE VIEW visible_shelves WITH (security_invoker) AS
SELECT range_agg(int8range(id << 32, (id + 1) << 32)) AS ids FROM audiences;

CREATE POLICY visible ON shelves USING (coalesce(id <@ (SELECT ids FROM visible_shelves), false));

-- A memory's owner cannot be updated. So this also keeps a member from taking another's team memory for their own.
CREATE POLICY on_visible_shelf ON memories
USING (coalesce(shelf <@ (SELECT ids FROM visible_shelves), false))
WITH CHECK (EXISTS (
    SELECT FROM audiences a
    WHERE a.id = shelf >> 32 AND a.visibility = memories.visibility AND coalesce(a.owner = memories.owner, true)
));
CREATE POLICY in_own_name ON memories AS RESTRICTIVE FOR INSERT WITH CHECK (owner = session_user);

-- In these subqueries, OFFSET 0 keeps the planner from hashing all of memories to check a few rows.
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
    RETURN EXISTS (SELECT FROM memories WHERE id = one) AND EXISTS (SELECT FROM memories WHERE id = other);
END
$$;
CREATE POLICY between_visible_memories ON conflicts USING (are_visible(older, newer));

CREATE POLICY between_visible_memories ON links USING (
    EXISTS (SELECT FROM memories m WHERE m.id = links.source OFFSET 0)
    AND EXISTS (SELECT FROM memories m WHERE m.id = links.target OFFSET 0)
);

-- An agent sees its own events, and others' changes to memories that it sees. A query can give away what its
-- author knows, so others' reads are for the owner alone. The first two conditions are the cheap ones.
CREATE POLICY own_or_about_visible ON events FOR SELECT USING (
    coalesce(CASE WHEN shelf IS NULL THEN owner END = (SELECT session_user::text), true)
    AND coalesce(shelf <@ (SELECT coalesce(ids, '{}') FROM visible_shelves), true)
    AND (
        (owner = session_user AND (agent = current_agent() OR is_owner()))
        OR (
            shelf IS NOT NULL
            AND cardinality(memories) = (SELECT count(*) FROM memories m WHERE m.id = ANY (events.memories))
        )
    )
);
-- The owner also brings in the events of imported memories.
CREATE POLICY in_own_name ON events FOR INSERT WITH CHECK (
    owner = session_user AND (agent = current_agent() OR is_owner())
    AND (shelf IS NULL OR shelf <@ (SELECT ids FROM visible_shelves))
);

CREATE POLICY own_pauses ON pauses USING (owner = session_user);
CREATE POLICY owner_resumes ON pauses AS RESTRICTIVE FOR UPDATE USING (is_owner());

-- A team memory fades by its owner's days of use, so everyone reads those.
CREATE POLICY anyone_reads ON users FOR SELECT USING (true);
CREATE POLICY own_row ON users USING (name = session_user);

CREATE POLICY own_salt ON id_salts USING (owner = (SELECT session_user::text));

-- What a routine with the schema owner's rights may take into account: nothing that is another user's alone.
CREATE FUNCTION is_open_to_user(shelf bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM audiences WHERE id = shelf >> 32 AND coalesce(owner = session_user, true));
