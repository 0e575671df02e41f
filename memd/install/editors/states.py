"""Reports whether each editor is connected, and changes nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from memd.install.editors.changes import describe, parts_of
from memd.install.editors.claude_hooks import Hooks
from memd.install.editors.known import Editor, known_editors


@dataclass(frozen=True)
class EditorState:
    editor: str
    state: Literal["not installed", "not connected", "connected", "stale path", "unreadable"]
    file: Path
    problem: str | None = None


def editor_states() -> list[EditorState]:
    """A path is stale if it starts anything but this installation."""
    return [_state_of(editor) for editor in known_editors().values()]


def _state_of(editor: Editor) -> EditorState:
    if not editor.is_installed():
        return EditorState(editor.name, "not installed", editor.servers_file)
    for file, part in parts_of(editor, Hooks()):
        try:
            settings = file.read()
            if part.is_stale(settings):
                return EditorState(editor.name, "stale path", file.path)
            # Hooks are optional.
            if not isinstance(part, Hooks) and not part.excerpt(settings):
                return EditorState(editor.name, "not connected", file.path)
        except (OSError, ValueError) as error:
            return EditorState(editor.name, "unreadable", file.path, describe(error))
    return EditorState(editor.name, "connected", editor.servers_file)
