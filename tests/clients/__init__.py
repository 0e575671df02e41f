"""Commands, bridges, importers and libraries, against a real daemon."""
