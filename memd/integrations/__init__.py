"""Adapters that give other frameworks their memory from memd. See docs/integrations.md."""
