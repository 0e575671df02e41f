-- Ordered from the narrowest audience to the widest.
CREATE TYPE memd.visibility AS ENUM ('private', 'shared', 'team');

-- Fading counts days of use, not days on the calendar.
CREATE TABLE memd.users (
    name text PRIMARY KEY DEFAULT session_user,
    days_used integer NOT NULL DEFAULT 0,
    last_day date NOT NULL DEFAULT '-infinity'
);

-- On a team's database, each user's secret for deriving ids from names; see memd/ids.py.
CREATE TABLE memd.id_salts (
    owner text PRIMARY KEY DEFAULT session_user,
    salt uuid NOT NULL DEFAULT gen_random_uuid()
);

-- One row serves recall. A second exists while a switch of model is under way.
CREATE TABLE memd.models (
    id smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    serving boolean NOT NULL UNIQUE,
    -- Name, revision, pooling and prefixes.
    recipe jsonb NOT NULL,
    calibration jsonb NOT NULL
);

-- Who may see a memory: one agent, all of one user's agents, or every user.
CREATE TABLE memd.audiences (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    visibility memd.visibility NOT NULL,
    owner text CHECK ((owner IS NULL) = (visibility = 'team')),
    agent text CHECK ((agent IS NOT NULL) = (visibility = 'private')),
    UNIQUE NULLS NOT DISTINCT (visibility, owner, agent)
);

-- A shelf is the memories of one scope that have one audience, and a write is compared only with its own shelf.
-- The upper half of its id is its audience, so one narrow column gives the search tables both scope and access,
-- and checking access costs the same however many scopes there are.
CREATE TABLE memd.shelves (
    id bigint PRIMARY KEY CHECK (id >> 32 = audience),
    scope text NOT NULL,
    audience bigint NOT NULL REFERENCES memd.audiences,
    -- Episodes and documents stand apart from the memories that can merge or conflict.
    holds_records boolean NOT NULL,
    -- Of live chunks, for BM25.
    chunk_count bigint NOT NULL DEFAULT 0,
    term_count bigint NOT NULL DEFAULT 0,
    -- Raised after each change to its chunks, so that a daemon can tell whether its index is up to date.
    revision bigint NOT NULL DEFAULT 0,
    UNIQUE (scope, audience, holds_records)
);
CREATE SEQUENCE memd.shelf_numbers AS integer OWNED BY memd.shelves.id;
CREATE SEQUENCE memd.revisions OWNED BY memd.shelves.revision;

-- The current version of each memory.
CREATE TABLE memd.memories (
    id uuid PRIMARY KEY,
    -- Order of arrival, which tells apart the memories of one instant.
    position bigint NOT NULL,
    shelf bigint NOT NULL REFERENCES memd.shelves,
    owner text NOT NULL,
    agent text NOT NULL,
    scope text NOT NULL,
    visibility memd.visibility NOT NULL,
    kind text NOT NULL,
    state text NOT NULL CHECK (state IN ('active', 'superseded', 'archived', 'trashed')),
    importance double precision NOT NULL CHECK (importance BETWEEN 0 AND 1),
    confidence double precision NOT NULL CHECK (confidence BETWEEN 0 AND 1),
    pinned boolean NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    task text,
    session text,
    subject text,
    tags text[] NOT NULL,
    based_on uuid[] NOT NULL,
    -- A digest of the content, for finding exact repeats.
    fingerprint bytea NOT NULL,
    content text NOT NULL,
    reasoning text,
    metadata jsonb NOT NULL,
    -- Encrypted by the daemon.
    sensitive bytea,
    version integer NOT NULL,
    -- The version that brought this content, and so the one whose chunks index it.
    text_version integer NOT NULL,
    -- What made this version: when, which action, whose, and why.
    updated_at timestamptz NOT NULL,
    action text NOT NULL,
    actor text NOT NULL,
    reason text
);
CREATE SEQUENCE memd.arrivals OWNED BY memd.memories.position;
-- With what it takes to count memories without reading them.
CREATE INDEX ON memd.memories (shelf, fingerprint) INCLUDE (state, expires_at);
CREATE INDEX ON memd.memories (created_at, position);
CREATE INDEX ON memd.memories (session, shelf, created_at, position) WHERE session IS NOT NULL;
CREATE INDEX ON memd.memories (subject, shelf) WHERE subject IS NOT NULL;
CREATE INDEX ON memd.memories (task) WHERE task IS NOT NULL;
CREATE INDEX ON memd.memories (shelf) WHERE pinned;
-- Without the active ones, or a plan made for a small table could go through them all to find one.
CREATE INDEX ON memd.memories (state) WHERE state <> 'active';

-- Its columns must stay those of memories, in the same order.
CREATE TABLE memd.past_versions (
    LIKE memd.memories,
    PRIMARY KEY (id, version),
    FOREIGN KEY (id) REFERENCES memd.memories ON DELETE CASCADE
);

-- Apart from memories, because every recall writes here.
CREATE TABLE memd.usage (
    memory uuid PRIMARY KEY REFERENCES memd.memories ON DELETE CASCADE,
    recall_count integer NOT NULL DEFAULT 0,
    -- The owner's days_used when the memory was stored or last recalled.
    last_used integer NOT NULL
) WITH (fillfactor = 80);

-- When a memory was last stated, if that was after it was created. Of two that conflict, the later one is newer.
CREATE TABLE memd.restatements (
    memory uuid PRIMARY KEY REFERENCES memd.memories ON DELETE CASCADE,
    stated_at timestamptz NOT NULL
);

-- A passage of a memory's content. Those of earlier contents stay, for searching the past.
CREATE TABLE memd.chunks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    memory uuid NOT NULL REFERENCES memd.memories ON DELETE CASCADE,
    text_version integer NOT NULL,
    shelf bigint NOT NULL,
    -- Drawn anew at each change, under the scope's lock. So within a shelf, a later commit has a higher one.
    revision bigint NOT NULL DEFAULT nextval('memd.revisions'),
    -- In characters from 0; the end is exclusive.
    start integer NOT NULL,
    stop integer NOT NULL,
    -- The sum of counts.
    length integer NOT NULL,
    -- Whether this is the current content of an active memory.
    live boolean NOT NULL,
    terms bigint[] NOT NULL,
    counts smallint[] NOT NULL,
    UNIQUE (id, shelf)
);
CREATE INDEX ON memd.chunks (memory, text_version);
CREATE INDEX ON memd.chunks (shelf, revision);

CREATE TABLE memd.vectors (
    chunk bigint NOT NULL,
    shelf bigint NOT NULL,
    model smallint NOT NULL,
    -- Never TOASTed, which would make each comparison several times slower.
    embedding halfvec STORAGE PLAIN NOT NULL,
    PRIMARY KEY (chunk, model),
    -- With the shelf, so that a vector is seen and written by exactly those who see its chunk.
    FOREIGN KEY (chunk, shelf) REFERENCES memd.chunks (id, shelf) ON DELETE CASCADE
);

CREATE TABLE memd.conflicts (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    older uuid NOT NULL REFERENCES memd.memories ON DELETE CASCADE,
    newer uuid NOT NULL REFERENCES memd.memories ON DELETE CASCADE,
    reason text NOT NULL,
    created_at timestamptz NOT NULL,
    -- Closed with no decision: overtaken by an edit, or by the older side being stated again.
    closed_at timestamptz,
    decision text CHECK (decision IN ('update', 'append', 'reject')),
    resolved_by text,
    rationale text
);
CREATE INDEX ON memd.conflicts (older);
CREATE INDEX ON memd.conflicts (newer);

CREATE TABLE memd.links (
    source uuid NOT NULL REFERENCES memd.memories ON DELETE CASCADE,
    target uuid NOT NULL REFERENCES memd.memories ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('related', 'based_on', 'supersedes')),
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (source, target, kind)
);
CREATE INDEX ON memd.links (target);

-- The audit trail. It outlives the memories that it names, so erasure blanks the columns from scope down.
CREATE TABLE memd.events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    owner text NOT NULL DEFAULT session_user,
    agent text NOT NULL,
    action text NOT NULL,
    is_read boolean NOT NULL DEFAULT false,
    memories uuid[] NOT NULL DEFAULT '{}',
    -- Of the memory that was changed. Other agents see the event only if they see this shelf.
    shelf bigint,
    -- Numbers, ids and fixed words only.
    detail jsonb NOT NULL DEFAULT '{}',
    scope text,
    task text,
    session text,
    -- The query of a read, or the reason given for a change.
    note text,
    query_terms bigint[]
);
CREATE INDEX ON memd.events (at);
CREATE INDEX ON memd.events USING gin (memories);
CREATE INDEX ON memd.events (task) WHERE task IS NOT NULL;
CREATE INDEX ON memd.events (session) WHERE session IS NOT NULL;

-- A null scope or agent means all of them, and a null end means until resumed. A pause that has
-- ended stays, so that what was said during it is not captured afterwards.
CREATE TABLE memd.pauses (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner text NOT NULL DEFAULT session_user,
    mode text NOT NULL CHECK (mode IN ('writes', 'all')),
    scope text,
    agent text,
    since timestamptz NOT NULL DEFAULT clock_timestamp(),
    until timestamptz
);

-- Erasures whose rows are deleted but whose bytes may still be in the files. A daemon that starts its own server
-- finishes them, and on a team's the administrator does.
CREATE TABLE memd.unfinished_erasures (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
