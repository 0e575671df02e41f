"""`memd service`: has systemd or launchd run the daemon and the tray."""
