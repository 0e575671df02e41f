"""Imports files through the socket. Each format has a module with a `Reader`, which `importing` takes."""
