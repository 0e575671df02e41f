-- Reading projects: which scopes belong together, and what people call them.

CREATE FUNCTION is_path(scope text) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN starts_with(scope, '/');

-- The name of a scope that is in no project.
CREATE FUNCTION short_name(scope text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN coalesce(CASE WHEN is_path(scope) THEN substring(scope FROM '[^/]+$') END, scope);

CREATE FUNCTION project_of(its_scope text) RETURNS uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT project FROM project_scopes WHERE scope = its_scope AND owner = session_user);
END
$$;

-- In a FROM clause this is inlined.
CREATE FUNCTION named_project(its_scope text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT (SELECT name FROM projects WHERE id = project) FROM project_scopes
    WHERE scope = its_scope AND owner = session_user
$$;

-- A scope, and the others of its project. A colleague's project is the same if it shares a scope other than a path,
-- since two people can have different repositories at one path. This runs with the schema owner's rights to see that,
-- and gives away only those of their scopes that hold team memories.
CREATE FUNCTION scopes_with(given text) RETURNS text[]
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path = memd_routines, memd, pg_temp AS $$
DECLARE
    own text[] := given || ARRAY(
        SELECT scope FROM project_scopes WHERE project = (SELECT project_of(given)) AND scope <> given ORDER BY scope
    );
BEGIN
    RETURN own || ARRAY(
        SELECT DISTINCT theirs.scope
        FROM project_scopes common JOIN project_scopes theirs USING (project)
        WHERE common.scope = ANY (own) AND common.owner <> session_user AND NOT is_path(common.scope)
            AND theirs.scope <> ALL (own || 'global'::text) AND project_of(theirs.scope) IS NULL
            AND EXISTS (
                SELECT FROM shelves s JOIN audiences a ON a.id = s.audience
                WHERE s.scope = theirs.scope AND a.visibility = 'team'
            )
        ORDER BY 1
    );
END
$$;

-- A project as the protocol shows it. Team memories go to its identity, which is the same for every member.
CREATE FUNCTION project_json(project_id uuid) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'name', name, 'scope', p.scope, 'scopes', scopes_with(p.scope), 'allows_team', allows_team,
            'team_scope', coalesce((
                SELECT identity FROM checkouts
                WHERE project = p.id AND config_stamp IS NOT NULL AND project_of(identity) = p.id
                ORDER BY former_identity IS NULL, identity LIMIT 1
            ), p.scope)
        )
        FROM projects p WHERE id = project_id
    );
END
$$;
