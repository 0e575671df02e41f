"""The operations behind the protocol's methods, one module a topic."""
