"""The daemon through its socket, with real Postgres and the real model."""
