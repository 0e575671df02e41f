"""Brings files into the store through the socket.

`importing` adds memd's own JSON Lines. Every other format has a module that reads it into entries, which `formats`
chooses, `fields` makes memories of, and `storing` sends. `ingesting` keeps documents in step with their files.
"""
