-- BM25, for the searches that the daemon's index does not cover: of the past, and of memories that are not active.

-- As in index/keywords.py.
CREATE FUNCTION saturation(count float8, length float8, mean_length float8) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN count * 2.2 / (count + 0.72 + length * (0.48 / mean_length));

CREATE FUNCTION bm25(c chunks, terms bigint[], weights float8[], mean_length float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    score float8 := 0;
BEGIN
    FOR i IN 1 .. cardinality(terms) LOOP
        score := score
            + weights[i] * saturation(coalesce(c.counts[array_position(c.terms, terms[i])], 0), c.length, mean_length);
    END LOOP;
    RETURN score;
END
$$;
