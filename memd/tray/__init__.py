"""The tray icon: one more client of the socket, acting as the owner."""
