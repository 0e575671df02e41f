"""The search index that the daemon keeps in memory. It is a copy, and knows nothing of the database."""
