"""Names an export in the user's downloads folder."""

import itertools
import os
import re
from datetime import datetime
from pathlib import Path

from memd.errors import Unavailable


def downloads_folder() -> Path:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "user-dirs.dirs"
    try:
        text = os.fsdecode(settings.read_bytes())
    except OSError:
        text = ""
    if found := re.search(r'^\s*XDG_DOWNLOAD_DIR="(\$HOME|(?=/))(.*)"', text, re.MULTILINE):
        path = re.sub(r"\\(.)", r"\1", found[2])
        return Path.home() / path.lstrip("/") if found[1] else Path(path)
    return Path.home() / "Downloads"


def reserve_export_file() -> Path:
    """Create an empty file under a name that nothing had, because an export replaces what is at its path."""
    folder, stem = downloads_folder(), f"memd-{datetime.now():%Y-%m-%d}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            path = folder / (f"{stem}.jsonl" if number == 1 else f"{stem}-{number}.jsonl")
            try:
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            except FileExistsError:
                continue
            break
    except OSError as error:
        raise Unavailable(f"Cannot write to {folder}: {error.strerror}. Use `memd export FILE`.") from None
    return path
