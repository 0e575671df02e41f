-- Vector and BM25 search over the live chunks of some shelves.

-- BM25's term-frequency part, with k1 = 1.2 and b = 0.4. The textbook b of 0.75 favours the shortest memories,
-- which say the least.
CREATE FUNCTION saturation(count float8, length float8, mean_length float8) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN count * 2.2 / (count + 1.2 * (0.6 + 0.4 * length / mean_length));

CREATE FUNCTION mean_length(shelf_ids bigint[]) RETURNS float8 LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT greatest(1, sum(term_count)::float8 / greatest(1, sum(chunk_count)))
        FROM shelves WHERE id = ANY (shelf_ids)
    );
END
$$;

-- BM25's weight for each term, and how many chunks hold it. Only these shelves count, so a score tells nothing
-- about any other.
CREATE FUNCTION term_weights(shelf_ids bigint[], terms bigint[])
RETURNS TABLE (term bigint, weight float8, holders bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    total float8 := (SELECT coalesce(sum(chunk_count), 0) FROM shelves WHERE id = ANY (shelf_ids));
BEGIN
    RETURN QUERY
    SELECT t.term, ln(1 + (total - held.n + 0.5) / (held.n + 0.5)), held.n
    FROM unnest(terms) t(term), LATERAL (
        SELECT count(*) AS n FROM postings p WHERE p.term = t.term AND p.shelf = ANY (shelf_ids)
    ) held;
END
$$;

-- Each term's part in a chunk's BM25 score, or null if it has none of them.
CREATE FUNCTION term_scores(c chunks, terms bigint[], weights float8[], mean_length float8) RETURNS float8[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    scores float8[];
BEGIN
    IF c.terms && terms THEN
        FOR i IN 1 .. cardinality(terms) LOOP
            scores[i] := weights[i]
                * saturation(coalesce(c.counts[array_position(c.terms, terms[i])], 0), c.length, mean_length);
        END LOOP;
    END IF;
    RETURN scores;
END
$$;

CREATE FUNCTION best_by_terms(shelf_ids bigint[], terms bigint[], weights float8[], wanted integer)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    mean float8 := mean_length(shelf_ids);
BEGIN
    RETURN ARRAY(
        SELECT p.chunk
        FROM unnest(terms, weights) t(term, weight), LATERAL (
            SELECT chunk, count, length FROM postings WHERE term = t.term AND shelf = ANY (shelf_ids) OFFSET 0
        ) p
        GROUP BY p.chunk
        ORDER BY sum(t.weight * saturation(p.count, p.length, mean)) DESC, p.chunk DESC
        LIMIT wanted
    );
END
$$;

CREATE FUNCTION best_by_vector(shelf_ids bigint[], model_id smallint, query halfvec, wanted integer)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT chunk FROM vectors
        WHERE shelf = ANY (shelf_ids) AND model = model_id AND live
        ORDER BY embedding <#> query, chunk DESC
        LIMIT wanted
    );
END
$$;
