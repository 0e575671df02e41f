"""Adapters that give other frameworks their memory from memd. See docs/use/integrations.md."""
