"""JSON-RPC 2.0 over a Unix socket: framing, the server and the connection that clients use."""
