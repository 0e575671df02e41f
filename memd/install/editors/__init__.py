"""`memd connect`: adds memd to editors' settings, and takes it out again."""
