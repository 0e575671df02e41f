"""The quick tier: no daemon, no Postgres and no model."""
