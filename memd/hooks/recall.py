"""The memories that the hooks add to a conversation, each of them once."""

import fcntl
import os
import time
import zlib
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import TextIO

from memd.client.blocking import Client
from memd.client.workspace import Workspace
from memd.errors import MethodNotFound
from memd.paths import Home
from memd.records import Json
from memd.rpc.framing import MAX_ITEMS
from memd.text.prompt_block import Entry, Section, build_block, notes_on
from memd.text.speech import LONGEST_PROMPT_BYTES, sendable, typed_by_user

# A token is at most four bytes, which JSON can at most double, so the output stays under 10,000 characters.
_BRIEFING_TOKENS = 1200
_PROMPT_TOKENS = 800
_CONVERSATIONS_IN_BRIEFING = 2
# Just under the daemon's limit. It shortens a prompt further, since it has the screening loaded that a safe cut needs.
_LONGEST_QUERY_BYTES = 32_000
_KEPT_SECONDS = 30 * 86400


class Conversation:
    def __init__(self, client: Client, workspace: Workspace, agent: str, session: str, subagent: str) -> None:
        self._client = client
        self._workspace = workspace
        self._session = session or None
        # Each hook is a process of its own, so the ids that were given are kept in a file.
        name = f"{agent} {session}{subagent}".encode(errors="replace")
        self._file = Home().conversations / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}"
        self._briefing_file = self._file.with_suffix(".briefing")
        self._adding_to = self._file

    def briefing(self) -> str:
        block = self._workspace.context(
            scope=self._workspace.project.scope,
            max_tokens=_BRIEFING_TOKENS,
            conversations=_CONVERSATIONS_IN_BRIEFING,
            except_session=self._session,
            known=self._given(),
        )
        self._note_as_given(block["ids"], self._briefing_file)
        with suppress(OSError):
            for file in self._file.parent.iterdir():
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()
        return str(block["text"])

    def for_prompt(self, prompt: str) -> str:
        if not (query := sendable(typed_by_user(prompt), _LONGEST_QUERY_BYTES)):
            return ""
        # With -p, Gemini CLI puts the briefing into the first prompt, and later drops the two together.
        if prompt.startswith("<hook_context>"):
            self._adding_to = self._briefing_file
        try:
            return self._suggest("Relevant", query=query)
        except MethodNotFound:
            # A daemon from before an upgrade is still running.
            found = self._client.recall(
                sendable(query, LONGEST_PROMPT_BYTES), scope=self._workspace.project.scope, min_score=0.7, limit=3
            )
            return self._block([Section("Relevant", [_entry(dict(memory)) for memory in found])])

    def for_files(self, paths: list[str]) -> str:
        with ExitStack() as stack:
            # Tools run side by side, and their hooks would each give the same memory.
            with suppress(OSError):
                fcntl.flock(stack.enter_context(_for_appending(self._file)), fcntl.LOCK_EX)
            return self._suggest("About this file" if len(paths) == 1 else "About these files", files=paths[:50])

    def start_afresh(self) -> None:
        self.forget_briefing()
        with suppress(OSError):
            self._file.unlink()

    def forget_briefing(self) -> None:
        with suppress(OSError):
            self._briefing_file.unlink()

    def _suggest(self, title: str, **about: object) -> str:
        scope = self._workspace.project.scope
        found = self._client.call("memory.suggest", scope=scope, session=self._session, known=self._given(), **about)
        self._workspace.check([memory for memory in found["memories"] if not self._has_all_its_files(memory)])
        entries = {memory["id"]: (memory["kind"] == "episode", _entry(memory)) for memory in found["memories"]}
        return self._block(
            [
                Section("Last conversations", [Entry(*entry) for entry in found["recap"]]),
                Section(title, [entry for is_turn, entry in entries.values() if not is_turn]),
                Section(
                    "From earlier conversations and commits", [entry for is_turn, entry in entries.values() if is_turn]
                ),
            ]
        )

    def _has_all_its_files(self, memory: Json) -> bool:
        """Then the block has nothing to say about them, and the time to compare them is saved."""
        if (repository := self._workspace.repository) is None or not memory["files_recorded"]:
            return False
        return all(os.path.lexists(repository.root / file["path"]) for file in memory["files"])

    def _block(self, sections: list[Section]) -> str:
        # With no tokenizer at hand, the block's own estimate from bytes decides.
        block = build_block(sections, _PROMPT_TOKENS, count_tokens=lambda _: 0)
        self._note_as_given(block.ids, self._adding_to)
        return block.text

    def _given(self) -> list[str]:
        ids: list[str] = []
        for file in (self._briefing_file, self._file):
            with suppress(OSError):
                ids += [id for id in file.read_text("ascii", "ignore").split() if len(id) == 36]
        return ids[-MAX_ITEMS:]

    def _note_as_given(self, ids: list[str], path: Path) -> None:
        # On a full disk, to repeat a memory is better than to give none.
        with suppress(OSError):
            if ids and self._session:
                with _for_appending(path) as file:
                    file.write("".join(f"\n{id}" for id in ids))


def _for_appending(path: Path) -> TextIO:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    return open(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600))


def _entry(memory: Json) -> Entry:
    notes = [f"id {memory['id'][:8]}", datetime.fromisoformat(memory["created_at"]).astimezone().date().isoformat()]
    return Entry(memory["id"], ", ".join(notes + notes_on(memory)), memory.get("passage") or memory["content"])
