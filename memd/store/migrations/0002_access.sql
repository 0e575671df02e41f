-- Who sees what. The user is the role that logged in. The agent is a setting of the connection, which keeps
-- one user's cooperating programs apart; left unset, it sees no private memory.
CREATE FUNCTION memd.current_agent() RETURNS text LANGUAGE sql STABLE
RETURN nullif(current_setting('memd.agent', true), '');

-- The owner, and the daemon's own upkeep, see every agent's memories.
CREATE FUNCTION memd.is_owner() RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(memd.current_agent() IN ('owner', 'memd'), false);

CREATE POLICY includes_caller ON memd.audiences USING (
    visibility = 'team'
    OR (owner = session_user AND (visibility = 'shared' OR agent = memd.current_agent() OR memd.is_owner()))
);

CREATE POLICY visible ON memd.shelves USING (audience IN (SELECT id FROM memd.audiences));
CREATE POLICY on_visible_shelf ON memd.memories USING (shelf >> 32 IN (SELECT id FROM memd.audiences));
CREATE POLICY on_visible_shelf ON memd.chunks USING (shelf >> 32 IN (SELECT id FROM memd.audiences));
CREATE POLICY on_visible_shelf ON memd.vectors USING (shelf >> 32 IN (SELECT id FROM memd.audiences));

-- Sharing a memory does not share what it said while private, and making it private hides its past too.
-- In these subqueries, OFFSET 0 keeps the planner from hashing all of memories to check a few rows.
CREATE POLICY visible_then_and_now ON memd.past_versions USING (
    shelf >> 32 IN (SELECT id FROM memd.audiences)
    AND EXISTS (SELECT FROM memd.memories m WHERE m.id = past_versions.id OFFSET 0)
);

CREATE POLICY of_visible_memory ON memd.usage
USING (EXISTS (SELECT FROM memd.memories m WHERE m.id = usage.memory OFFSET 0));

CREATE POLICY of_visible_memory ON memd.restatements
USING (EXISTS (SELECT FROM memd.memories m WHERE m.id = restatements.memory OFFSET 0));

CREATE POLICY between_visible_memories ON memd.conflicts USING (
    EXISTS (SELECT FROM memd.memories m WHERE m.id = conflicts.older OFFSET 0)
    AND EXISTS (SELECT FROM memd.memories m WHERE m.id = conflicts.newer OFFSET 0)
);

CREATE POLICY between_visible_memories ON memd.links USING (
    EXISTS (SELECT FROM memd.memories m WHERE m.id = links.source OFFSET 0)
    AND EXISTS (SELECT FROM memd.memories m WHERE m.id = links.target OFFSET 0)
);

-- An agent sees its own events, and others' changes to memories that it sees. A query can give away what its
-- author knows, so others' reads are for the owner alone.
CREATE POLICY own_or_about_visible ON memd.events FOR SELECT USING (
    (owner = session_user AND (agent = memd.current_agent() OR memd.is_owner()))
    OR (
        shelf >> 32 IN (SELECT id FROM memd.audiences)
        AND cardinality(memories) = (SELECT count(*) FROM memd.memories m WHERE m.id = ANY (events.memories))
    )
);
-- The owner also brings in the events of imported memories.
CREATE POLICY in_own_name ON memd.events FOR INSERT
WITH CHECK (owner = session_user AND (agent = memd.current_agent() OR memd.is_owner()));

CREATE POLICY own_pauses ON memd.pauses USING (owner = session_user);
CREATE POLICY owner_resumes ON memd.pauses AS RESTRICTIVE FOR UPDATE USING (memd.is_owner());

CREATE POLICY anyone_reads ON memd.users FOR SELECT USING (true);
CREATE POLICY own_row ON memd.users USING (name = session_user);

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'users', 'audiences', 'shelves', 'memories', 'past_versions', 'usage', 'chunks', 'vectors',
        'restatements', 'conflicts', 'links', 'events', 'pauses'
    ] LOOP
        EXECUTE format('ALTER TABLE memd.%I ENABLE ROW LEVEL SECURITY', name);
    END LOOP;
END
$$;

-- History and the audit trail cannot be rewritten, and only the erasing routine deletes a memory.
GRANT USAGE ON SCHEMA memd TO memd_member;
GRANT USAGE ON SEQUENCE memd.arrivals, memd.shelf_numbers, memd.revisions TO memd_member;
GRANT SELECT ON ALL TABLES IN SCHEMA memd TO memd_member;
GRANT INSERT ON memd.audiences, memd.events, memd.past_versions TO memd_member;
GRANT INSERT, UPDATE ON memd.users, memd.shelves, memd.memories, memd.usage, memd.chunks, memd.conflicts
TO memd_member;
GRANT INSERT, UPDATE, DELETE ON memd.models, memd.vectors, memd.links, memd.restatements
TO memd_member;
GRANT INSERT, UPDATE (until) ON memd.pauses TO memd_member;
