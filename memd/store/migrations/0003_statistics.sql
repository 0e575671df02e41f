-- ANALYZE copies sample values into a catalogue, where erasure would not reach them. So no column that holds
-- users' text, or anything derived from it, is sampled.
DO $$
DECLARE
    target record;
BEGIN
    FOR target IN
        SELECT table_name, column_name
        FROM information_schema.columns
        WHERE table_schema = 'memd' AND column_name IN (
            'content', 'fingerprint', 'reasoning', 'metadata', 'sensitive', 'tags', 'scope', 'task', 'session',
            'subject', 'reason', 'rationale', 'note', 'query_terms', 'terms', 'counts', 'embedding'
        )
    LOOP
        EXECUTE format('ALTER TABLE memd.%I ALTER %I SET STATISTICS 0', target.table_name, target.column_name);
    END LOOP;
END
$$;
