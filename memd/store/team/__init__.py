"""A Postgres that memd does not run, shared by several daemons."""
