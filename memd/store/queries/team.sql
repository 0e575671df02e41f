-- name: describe_server
SELECT current_setting('server_encoding') AS encoding,
    current_setting('transaction_read_only')::boolean AS is_read_only,
    (SELECT coalesce(installed_version, default_version) FROM pg_available_extensions WHERE name = 'vector') AS pgvector;

-- name: membership
-- Null if there is nothing to be a member of.
SELECT session_user::text, (SELECT has_schema_privilege(oid, 'USAGE') FROM pg_namespace WHERE nspname = 'memd');

-- name: excess_power
-- What would let a role past the policies, by itself or as another role that it can become.
SELECT (
    SELECT power
    FROM pg_roles r, LATERAL (VALUES
        (1, r.rolsuper, 'is or can become a superuser'),
        (2, r.rolbypassrls, 'has BYPASSRLS'),
        (3, r.oid IN (SELECT nspowner FROM pg_namespace WHERE nspname = 'memd'), 'owns memd''s tables'),
        (4, r.rolreplication, 'has REPLICATION'),
        (
            5, r.rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'),
            'can reach the server''s files'
        ),
        (
            6, (SELECT has_schema_privilege(r.oid, extnamespace, 'CREATE') FROM pg_extension WHERE extname = 'vector'),
            'can create functions in pgvector''s schema, where other members'' daemons would run them'
        )
    ) powers(place, has_it, power)
    WHERE has_it AND pg_has_role(%(role)s::name, r.oid, 'MEMBER')
    ORDER BY place LIMIT 1
);

-- name: add_id_salt
INSERT INTO id_salts DEFAULT VALUES ON CONFLICT DO NOTHING;

-- name: id_salt
SELECT salt FROM id_salts;

-- name: act_as_schema_owner
-- So that the tables and the routines have one owner, whoever upgrades them.
SELECT set_config('role', pg_get_userbyid(nspowner), true) FROM pg_namespace WHERE nspname = 'memd';

-- name: owns_schema
SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = 'memd';

-- name: find_role
SELECT oid FROM pg_roles WHERE rolname::text = %(role)s;

-- name: admit
SELECT admit(%(role)s);

-- name: dismiss
SELECT dismiss(%(role)s);

-- name: list_members
SELECT name::text FROM members ORDER BY name;

-- name: team_recipe
SELECT (SELECT recipe FROM models WHERE serving);

-- name: drop_team_model
DELETE FROM models;
DELETE FROM vectors;

-- name: announce_preparation
NOTIFY memd_prepared;
