-- name: list_pauses
SELECT jsonb_build_object('mode', mode, 'scope', scope, 'agent', agent, 'until', until)
    || jsonb_strip_nulls(jsonb_build_object('project', (SELECT * FROM named_project(scope))))
FROM pauses_in_force ORDER BY id;

-- name: scopes_closed_to_reading
SELECT scope FROM pauses_on_caller WHERE mode = 'all';

-- name: add_pause
INSERT INTO pauses (mode, scope, agent, until)
VALUES (%(mode)s, %(scope)s, %(agent)s, clock_timestamp() + make_interval(secs => %(seconds)s));

-- name: end_pauses
-- Those with this project and agent or, with `everything`, all of them.
UPDATE pauses SET until = clock_timestamp()
WHERE id IN (SELECT id FROM pauses_in_force)
    AND (%(everything)s OR (
        coalesce(agent = ANY (%(agents)s::text[]), agent IS NULL AND %(agents)s::text[] IS NULL)
        AND coalesce(scope = ANY (scopes_with(%(scope)s)), scope IS NULL AND %(scope)s::text IS NULL)
    ));

-- name: past_pauses
SELECT since, until FROM pauses
WHERE until <= clock_timestamp() AND coalesce(scope = ANY (scopes_with(%(scope)s)), true)
    AND coalesce(is_caller(agent), true);

-- name: listen
LISTEN memd_changed;
LISTEN memd_erased;
LISTEN memd_prepared;

-- name: seconds_to_end_of_pause
SELECT extract(epoch FROM min(until) - clock_timestamp())::float8 + 0.01 FROM pauses_in_force;
