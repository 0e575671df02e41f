-- With this on, a table shows only what a policy allows. Policies and grants hold no data, so they are routines.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'users', 'id_salts', 'audiences', 'shelves', 'memories', 'past_versions', 'usage', 'chunks', 'vectors',
        'restatements', 'conflicts', 'links', 'events', 'pauses'
    ] LOOP
        EXECUTE format('ALTER TABLE memd.%I ENABLE ROW LEVEL SECURITY', name);
    END LOOP;
END
$$;
