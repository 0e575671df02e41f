"""Works out what connecting or disconnecting changes in each file, and makes the change."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memd.errors import Unavailable
from memd.install.editors import claude_command
from memd.install.editors.claude_hooks import Hooks
from memd.install.editors.known import Editor
from memd.install.editors.server_entry import ServerEntry
from memd.install.editors.settings_file import SettingsFile
from memd.install.editors.settings_text import SettingsText

Part = ServerEntry | Hooks


def parts_of(editor: Editor, hooks: Hooks | None) -> list[tuple[SettingsFile, Part]]:
    parts: list[tuple[SettingsFile, Part]] = [(SettingsFile(editor.servers_file), ServerEntry(editor))]
    if editor.hooks_file and hooks:
        parts.append((SettingsFile(editor.hooks_file), hooks))
    return parts


def describe(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error).rstrip(".")


class Change:
    """To one file. Nothing is written before `apply`, and a failure is kept in `problem`, not raised."""

    def __init__(self, editor: Editor, file: SettingsFile, part: Part, *, connecting: bool) -> None:
        self.editor, self.file, self._part, self._connecting = editor, file, part, connecting
        self.diff: list[str] = []
        self.problem: str | None = None
        self.backup: Path | None = None
        self.is_applied = False
        with self._noting_problems():
            before, after = self._edit()
            if after.text != before.text:
                file.require_writable()
                # From memd's own values, not from the file: one line there can hold other servers' keys too.
                old, new = (self._excerpt(each).splitlines() for each in (before, after))
                self.diff = list(difflib.unified_diff(old, new, n=len(old), lineterm=""))[3:]

    @property
    def is_pending(self) -> bool:
        return bool(self.diff) and not self.is_applied and self.problem is None

    def snippet(self) -> str:
        """What to add or remove by hand."""
        self._part.add(blank := self.file.form(""))
        return self._excerpt(blank)

    def apply(self) -> None:
        with self._noting_problems():
            # Afresh, as the editor may have saved the file while the question was open.
            before, after = self._edit()
            self.backup = self.file.back_up()
            part = self._part
            if isinstance(part, ServerEntry) and self.editor.program == "claude" and claude_command.is_available():
                claude_command.replace_server(part.find(before), part.find(after))
            else:
                self.file.write(after.text)
            self.is_applied = True
        if self.problem and self.backup:
            self._drop_needless_backup(self.backup)

    def _drop_needless_backup(self, backup: Path) -> None:
        with suppress(OSError):
            if backup.read_bytes() == self.file.path.read_bytes():
                backup.unlink()
                self.backup = None

    def _edit(self) -> tuple[SettingsText, SettingsText]:
        before = self.file.read()
        after = self.file.form(before.text)
        if self._connecting:
            self._part.add(after)
        elif self._part.excerpt(before):
            self._part.remove(after, self._original())
        after.data()
        return before, after

    def _original(self) -> SettingsText | None:
        """The file before it was connected, which tells the user's empty sections from those that memd made."""
        for backup in self.file.read_backups():
            with suppress(ValueError):
                if not self._part.excerpt(backup):
                    return backup
        return None

    def _excerpt(self, settings: SettingsText) -> str:
        excerpt = self._part.excerpt(settings)
        return settings.render(excerpt) if excerpt else ""

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, Unavailable) as error:
            self.problem = describe(error)


def plan(editors: list[Editor], hooks: Hooks | None, *, connecting: bool) -> list[Change]:
    return [
        Change(editor, file, part, connecting=connecting)
        for editor in editors
        for file, part in parts_of(editor, hooks)
    ]
