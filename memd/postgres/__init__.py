"""The Postgres server that memd runs for itself."""
