"""Several users on a team's Postgres."""
