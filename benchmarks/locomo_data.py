"""Reads LoCoMo conversations (Maharana et al., ACL 2024), whose questions the paper's authors labelled."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

# Category 5 is adversarial: its questions have no answer.
_ANSWERABLE = (1, 2, 3, 4)


@dataclass(frozen=True)
class Turn:
    id: str
    text: str
    speaker: str
    session: str
    time: datetime


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Conversation:
    name: str
    turns: list[Turn]
    summaries: list[Turn]
    questions: list[Question]


def read_conversations(folder: Path) -> list[Conversation]:
    return [_read(path) for path in sorted(folder.glob("*.json"))]


def _read(path: Path) -> Conversation:
    data: dict[str, Any] = json.loads(path.read_bytes())
    turns, summaries = [], []
    for session in (key for key in data if re.fullmatch(r"session_\d+", key)):
        time = datetime.strptime(data[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in data[session]:
            caption = f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            text = f"{turn['speaker']}: {turn['text']}{caption}"
            turns.append(Turn(turn["dia_id"], text, turn["speaker"], session, time))
        if summary := data.get(f"{session}_summary"):
            summaries.append(Turn(session, summary, "", session, time))
    known = {turn.id for turn in turns}
    questions = []
    for item in data["qa"]:
        evidence = known.intersection(re.findall(r"D\d+:\d+", " ".join(item.get("evidence", ()))))
        if item["category"] in _ANSWERABLE and evidence:
            questions.append(Question(item["question"], str(item["answer"]), frozenset(evidence)))
    return Conversation(path.stem, turns, summaries, questions)
