"""The database: its schema, its routines and its named queries."""
