"""`memd ingest`: keeps `document` memories in step with their files."""
