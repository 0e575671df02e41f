"""The Python client. It loads nothing heavier than the standard library."""
