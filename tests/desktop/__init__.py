"""The service, the tray and the browser pages, on a real desktop."""
