-- name: facets
-- The commonest values of each field, over every state.
WITH combinations AS MATERIALIZED (
    SELECT scope, agent, tags, count(*) AS uses FROM memories WHERE scope <> ALL (%(closed)s::text[]) GROUP BY 1, 2, 3
)
SELECT jsonb_build_object(
    'scopes', ARRAY(SELECT scope FROM combinations GROUP BY 1 ORDER BY sum(uses) DESC, 1 LIMIT %(limit)s),
    'agents', ARRAY(SELECT agent FROM combinations GROUP BY 1 ORDER BY sum(uses) DESC, 1 LIMIT %(limit)s),
    'tags', ARRAY(SELECT tag FROM combinations, unnest(tags) tag GROUP BY 1 ORDER BY sum(uses) DESC, 1 LIMIT %(limit)s)
);

-- name: fading_curve
SELECT jsonb_build_object('idle_days', idle.days, 'days_left', faded.day - idle.days, 'curve', ARRAY(
    SELECT jsonb_build_array(
        day - idle.days, round(strength(m.kind, m.importance, m.pinned, u.recall_count, day)::numeric, 4)
    )
    FROM (SELECT DISTINCT faded.day * step / 40 AS day FROM generate_series(0, 40) step) days
    WHERE day IS NOT NULL ORDER BY day
))
FROM memories m JOIN usage u ON u.memory = m.id,
    LATERAL (SELECT days_used(m.owner) - u.last_used AS days) idle,
    LATERAL (SELECT (
        SELECT day FROM generate_series(idle.days, idle.days + 36500) day
        WHERE strength(m.kind, m.importance, m.pinned, u.recall_count, 1) < 1
            AND strength(m.kind, m.importance, m.pinned, u.recall_count, day) < %(faded_below)s
        LIMIT 1
    ) AS day OFFSET 0) faded
WHERE m.id = %(id)s;

-- name: readers_of
SELECT jsonb_build_object('agent', agent, 'reads', count(*), 'last_at', max(at))
FROM events WHERE id = ANY (events_about(%(id)s)) AND is_read
GROUP BY agent ORDER BY max(at) DESC;

-- name: fading_soon
-- Reading a row of usage, with its access check, costs more than the rest. So each memory first gets `used_by`: the
-- latest last use with which it could be due, had it never been recalled. For most, that is before any use at all.
WITH today AS (SELECT days_used(session_user) AS day OFFSET 0),
bounded AS (
    SELECT id, position, kind, importance, pinned, expires, CASE
        WHEN expires THEN day
        WHEN daily < 1 THEN day + %(days)s - floor(ln(%(faded_below)s) / ln(daily))::integer
    END AS used_by
    FROM memories m, today, LATERAL (
        SELECT strength(kind, importance, pinned, 0, 1) AS daily,
            expires_at <= now() + make_interval(days => %(days)s) AS expires
        OFFSET 0
    ) pace
    WHERE is_current(m) AND owner = session_user AND scope <> ALL (%(closed)s::text[])
    OFFSET 0
),
-- Only an imported memory was last used before day 0.
earliest AS (SELECT coalesce(min(last_used), 0) AS use FROM usage WHERE last_used < 0),
due AS (
    SELECT id, position, recall_count, idle_days, weakness, count(*) OVER () AS total
    FROM bounded, today, LATERAL (
        SELECT recall_count, day - last_used AS idle_days,
            strength(kind, importance, pinned, recall_count, day - last_used + %(days)s) AS weakness
        FROM usage WHERE memory = bounded.id AND last_used <= used_by OFFSET 0
    ) used
    WHERE used_by >= (SELECT use FROM earliest) AND (expires OR weakness < %(faded_below)s)
    ORDER BY weakness, position LIMIT %(limit)s
)
SELECT total, memory_json(m) || jsonb_build_object('days_left', (
    SELECT day FROM generate_series(0, %(days)s::integer) day
    WHERE strength(m.kind, m.importance, m.pinned, due.recall_count, idle_days + day) < %(faded_below)s LIMIT 1
)) AS memory
FROM due JOIN memories m USING (id)
ORDER BY weakness, due.position;
