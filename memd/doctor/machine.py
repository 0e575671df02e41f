"""Checks that need no daemon."""

import contextlib
import os
import platform
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

from memd.config import load_config
from memd.doctor.finding import Finding
from memd.errors import Unavailable
from memd.paths import Home

# The write-ahead log alone can take this much.
_LEAST_FREE_BYTES = 300 << 20


def processor() -> Finding:
    machine = platform.machine()
    if machine != "x86_64":
        return Finding("processor", "ok", machine)
    if sys.platform == "darwin":
        features = subprocess.run(["sysctl", "-n", "machdep.cpu.leaf7_features"], capture_output=True, text=True).stdout
    else:
        features = Path("/proc/cpuinfo").read_text()
    if "avx2" in features.lower().split():
        return Finding("processor", "ok", "x86-64 with AVX2")
    fix = "In a virtual machine, pass the host's processor through. On Apple silicon, use an arm64 Python."
    return Finding("processor", "fault", "It lacks AVX2, which the bundled Postgres needs.", fix)


def permissions(home: Home) -> Finding:
    places = (home.root, home.postgres_data, home.postgres_sockets, home.socket.parent, home.keys, home.backups)
    for path in places:
        try:
            found = path.stat()
        except FileNotFoundError:
            continue
        except OSError as error:
            return Finding(
                "permissions", "fault", f"{path}: {error.strerror}.", "Set MEMD_HOME to a folder of your own."
            )
        quoted = shlex.quote(str(path))
        if found.st_uid != os.geteuid():
            return Finding(
                "permissions", "fault", f"{path} is another user's.", f"sudo chown -R {os.geteuid()} {quoted}"
            )
        if stat.S_IMODE(found.st_mode) & 0o077:
            return Finding("permissions", "fault", f"{path} is open to other users.", f"chmod go-rwx {quoted}")
    return Finding("permissions", "ok", f"{home.root} is private")


def disk(home: Home) -> Finding:
    nearest = next(path for path in (home.root, *home.root.parents) if os.path.isdir(path))  # noqa: PTH112
    free, used = shutil.disk_usage(nearest).free, 0
    for folder, _, names in os.walk(home.postgres_data / "base"):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                used += Path(folder, name).stat().st_size
    detail = f"{free >> 20:,} MiB free, and the store takes {used >> 20:,} MiB"
    # An erasure or a restore makes a copy.
    if free < (needed := _LEAST_FREE_BYTES + used):
        return Finding("disk", "fault", detail, f"Free at least {(needed - free >> 20) + 1:,} MiB more on that disk.")
    return Finding("disk", "ok", detail)


def settings(home: Home) -> Finding:
    try:
        load_config(home.config)
    except Unavailable as error:
        return Finding("settings", "fault", error.message, "Correct the file, or move it away to use the defaults.")
    return Finding("settings", "ok", str(home.config) if home.config.exists() else "the defaults")
