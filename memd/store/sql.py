"""Reads the .sql files.

A query begins with the line `-- name: NAME`. With `-- plan: each time` as its next line it is never prepared, so the
planner sees its values; see docs/contribute/sql.md.
"""

import re
from pathlib import Path

_FOLDER = Path(__file__).parent


def scripts(folder: str) -> list[str]:
    """The files of a folder, in the order of their names."""
    return [path.read_text(encoding="utf-8") for path in sorted((_FOLDER / folder).glob("*.sql"))]


def named_queries(*scripts: str) -> dict[str, bytes]:
    queries: dict[str, bytes] = {}
    for script in scripts:
        _, *parts = re.split(r"^-- name: (\w+)\n", script, flags=re.MULTILINE)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            assert name not in queries, f"two queries are named {name}"
            queries[name] = text.encode()
    return queries


QUERIES = named_queries(*scripts("queries"))
PLANNED_EACH_TIME = {name for name, text in QUERIES.items() if text.startswith(b"-- plan: each time\n")}
