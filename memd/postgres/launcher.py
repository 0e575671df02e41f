"""Becomes a Postgres program, after two steps that are unsafe between fork and exec in a threaded daemon.

Run as a script: launcher.py DAEMON_PID PROGRAM [ARGUMENT ...]
"""

import ctypes
import os
import signal
import sys

CLONE_NEWUSER = 0x10000000
PR_SET_PDEATHSIG = 1
NOBODY = 65534
ROOT_REFUSED = (
    "Postgres does not run as root, and this system forbids the user namespace that memd uses instead. "
    "Run memd as an ordinary user (in a Dockerfile: `RUN useradd -m memd`, then `USER memd`)."
)


def appear_unprivileged(libc: ctypes.CDLL) -> None:
    """Postgres refuses uid 0. In a user namespace it sees another uid, and no file has to change hands."""
    group = os.getegid()
    if sys.platform != "linux" or libc.unshare(CLONE_NEWUSER) != 0:
        sys.exit(ROOT_REFUSED)
    maps = {"setgroups": "deny", "uid_map": f"{NOBODY} 0 1", "gid_map": f"{NOBODY} {group} 1"}
    try:
        for name, text in maps.items():
            descriptor = os.open(f"/proc/self/{name}", os.O_WRONLY)
            os.write(descriptor, text.encode())
            os.close(descriptor)
    except OSError:
        sys.exit(ROOT_REFUSED)


def main() -> None:
    libc = ctypes.CDLL(None)
    if os.geteuid() == 0:
        appear_unprivileged(libc)
    if sys.platform == "linux":
        # SIGQUIT is the immediate shutdown, so a new daemon never waits long for the old server.
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGQUIT, 0, 0, 0)
    if os.getppid() != int(sys.argv[1]):
        sys.exit("The daemon has ended.")
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    main()
