"""What the JSON and TOML forms of a settings file have in common."""

from abc import ABC, abstractmethod
from typing import Any

from memd.records import Json

Keys = tuple[str | int, ...]


class SettingsText(ABC):
    """A file's text, edited in place. What cannot be read or edited raises ValueError."""

    def __init__(self, text: str) -> None:
        self.text = text
        # In a file that mixes them, the last is the one that additions stand beside.
        self.newline = "\r\n" if text[: text.rfind("\n") + 1].endswith("\r\n") else "\n"

    @staticmethod
    @abstractmethod
    def render(data: Json) -> str:
        """The text of a file that holds only this."""

    @abstractmethod
    def data(self) -> Json: ...

    @abstractmethod
    def put(self, keys: Keys, value: Any) -> None:
        """Set a value, making any missing parents. The index after an array's last appends."""

    @abstractmethod
    def remove(self, keys: Keys) -> None: ...

    @abstractmethod
    def remove_if_empty(self, keys: Keys) -> None:
        """A comment counts as content."""

    def get(self, keys: Keys, kind: type[Any]) -> Any:
        """The object or array at these keys, or None if there is none."""
        value: Any = self.data()
        for depth, key in enumerate(keys, 1):
            value = value.get(key)
            if value is None:
                return None
            wanted = kind if depth == len(keys) else dict
            if not isinstance(value, wanted):
                name = ".".join(map(str, keys[:depth]))
                raise ValueError(f"{name} is not {'a list' if wanted is list else 'a set of names and values'}")
        return value


def nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value
