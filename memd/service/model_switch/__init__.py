"""Choosing the embedding model, and moving the store to another."""
