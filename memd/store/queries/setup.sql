-- name: find_database
SELECT 1 FROM pg_database WHERE datname = 'memd';

-- name: create_database
CREATE DATABASE memd;

-- name: create_role
-- The role of daily use on memd's own server. It owns nothing, so row-level security always binds it.
DO $$
BEGIN
    IF to_regrole('memd') IS NULL THEN
        CREATE ROLE memd LOGIN NOBYPASSRLS;
    END IF;
END
$$;

-- name: create_login
-- As the only member, it also switches the model.
DO $$
BEGIN
    IF NOT has_table_privilege('memd', 'models', 'INSERT') THEN
        PERFORM admit('memd');
        GRANT INSERT, UPDATE, DELETE ON models, vectors TO memd;
    END IF;
END
$$;

-- name: set_search_path
-- pgvector is wherever the administrator put it. Nothing else on the server may stand in for one of memd's names.
SET search_path = pg_catalog, pg_temp;
SELECT set_config('search_path', concat_ws(
    ', ', 'memd_routines, memd', (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'), 'pg_temp'
), false);

-- name: apply_settings
SELECT set_config(key, value, false) FROM jsonb_each_text(%(settings)s);

-- name: begin_migrating
SELECT pg_advisory_xact_lock(hashtext('memd migration'), 0);
CREATE EXTENSION IF NOT EXISTS vector SCHEMA public;
CREATE SCHEMA IF NOT EXISTS memd;
CREATE TABLE IF NOT EXISTS memd.schema_state (migrations integer NOT NULL, routines text NOT NULL);
INSERT INTO memd.schema_state SELECT 0, '' WHERE NOT EXISTS (SELECT FROM memd.schema_state);

-- name: has_schema
SELECT to_regclass('memd.schema_state') IS NOT NULL;

-- name: schema_state
SELECT migrations, routines FROM memd.schema_state;

-- name: set_schema_state
UPDATE memd.schema_state SET migrations = %(migrations)s, routines = %(routines)s;

-- name: drop_routines
DROP SCHEMA IF EXISTS memd_routines CASCADE;
CREATE SCHEMA memd_routines;
DO $$
DECLARE
    p record;
BEGIN
    FOR p IN SELECT * FROM pg_policies WHERE schemaname = 'memd' LOOP
        EXECUTE format('DROP POLICY %I ON memd.%I', p.policyname, p.tablename);
    END LOOP;
END
$$;

-- name: act_as
SELECT set_config('memd.agent', %(agent)s, false), set_config('memd.names', %(names)s::text[]::text, false);

-- name: only_read
SELECT set_config('default_transaction_read_only', %(is_on)s::text, false);

-- name: count_day_of_use
-- Travel can take the date back by a day. Any further, the clock was wrong, and counting goes on from today.
INSERT INTO users AS u (days_used, last_day) VALUES (1, %(day)s)
ON CONFLICT (name) DO UPDATE
SET days_used = u.days_used + (u.last_day < excluded.last_day)::integer, last_day = excluded.last_day
WHERE u.last_day NOT BETWEEN excluded.last_day AND excluded.last_day + 1;

-- name: give_way
SET LOCAL lock_timeout = 300;

-- name: counts
SELECT jsonb_build_object(
    'active', (SELECT coalesce(sum(active_count), 0) FROM shelves) - expired,
    'superseded', (SELECT count(*) FROM memories WHERE state = 'superseded'),
    -- An expired memory is as good as archived, and soon will be.
    'archived', (SELECT count(*) FROM memories WHERE state = 'archived') + expired,
    'trashed', (SELECT count(*) FROM memories WHERE state = 'trashed'),
    'conflicts', (
        SELECT count(*) FROM conflict_states
        WHERE is_dispute AND closed_at IS NULL AND decision IS NULL AND state = 'pending'
    ),
    'unchecked', (
        SELECT count(*)
        FROM (SELECT memory FROM unchecked UNION SELECT memory FROM doubts WHERE %(with_doubts)s) queued,
            if_current(memory) due
        WHERE due.owner = session_user
    )
)
FROM (SELECT count(*) AS expired FROM memories WHERE state = 'active' AND expires_at <= now()) due_now;
