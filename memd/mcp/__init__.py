"""The MCP bridge: tools for editors, answered through the socket. Only server.py loads the SDK."""
