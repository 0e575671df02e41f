"""Decides from the words alone how a new memory relates to an older one."""

from memd.text.comparison.verdict import Reading, Verdict, compare

__all__ = ["Reading", "Verdict", "compare"]
