-- `terms_version` says which release's code made a passage's terms and its other two new columns. The daemon makes
-- those of older versions anew in the background.
ALTER TABLE memd.chunks
    ADD terms_version smallint NOT NULL DEFAULT 1,
    -- 0 if it asks nothing, 1 if it holds a question, and 2 if it is nothing but questions.
    ADD asking smallint NOT NULL DEFAULT 0,
    -- Of its letters.
    ADD latin_share real NOT NULL DEFAULT 1;
CREATE INDEX ON memd.chunks (terms_version);

-- The daemon's index holds the open pairs too, and follows them by revisions as it does passages.
ALTER TABLE memd.shelves ADD pair_revision bigint NOT NULL DEFAULT 0;
ALTER TABLE memd.conflicts ADD shelf bigint, ADD revision bigint;
UPDATE memd.conflicts c SET shelf = m.shelf, revision = nextval('memd.revisions') FROM memd.memories m WHERE m.id = c.older;
UPDATE memd.shelves SET pair_revision = nextval('memd.revisions');
CREATE INDEX ON memd.conflicts (shelf, revision);

-- With these, counting the active memories does not read them all.
ALTER TABLE memd.shelves ADD active_count bigint NOT NULL DEFAULT 0;
UPDATE memd.shelves s SET active_count = (SELECT count(DISTINCT memory) FROM memd.chunks WHERE shelf = s.id AND live);
CREATE INDEX ON memd.memories (expires_at) WHERE expires_at IS NOT NULL AND state = 'active';

-- And with these, counting the others reads only an index, and counting the disputes passes over the suggestions.
DROP INDEX memd.memories_state_idx;
CREATE INDEX ON memd.memories (state, shelf) WHERE state <> 'active';
-- No open pair has a decision, and only the count says so. That keeps this from a plan for one memory's disputes,
-- which would go through them all.
CREATE INDEX ON memd.conflicts (shelf) WHERE is_dispute AND closed_at IS NULL AND decision IS NULL;
