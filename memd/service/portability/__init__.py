"""Export, import, backup and restore, as the daemon does them. Files of other tools are read in memd/transfer."""
