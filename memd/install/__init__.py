"""Sets memd up in other programs' settings."""
