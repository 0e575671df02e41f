"""The English stemmer."""

import threading
from collections.abc import Callable

import Stemmer


class _PerThread(threading.local):
    def __init__(self) -> None:
        # A stemmer is not safe to share, and its cache would keep words after they were erased.
        self.stem: Callable[[str], str] = Stemmer.Stemmer("english", 0).stemWord


stemmer = _PerThread()
