-- name: count_faults
SELECT
    (
        SELECT count(*) FROM (
            SELECT FROM memories WHERE state = 'active' GROUP BY shelf, fingerprint HAVING count(*) > 1
        ) repeated
    ) AS duplicates,
    (
        SELECT count(*) FROM (
            SELECT id, version FROM versions
            EXCEPT SELECT memories[1], (detail ->> 'version')::integer FROM events
        ) bare
    ) AS versions_without_event,
    (
        SELECT count(*) FROM memories m WHERE version <> (SELECT count(*) FROM versions WHERE id = m.id)
    ) AS broken_histories;

-- name: count_daemon_connections
SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid();
