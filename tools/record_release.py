"""Records what a release stores, for tests/test_released.py: python tools/record_release.py tests/data/released/NAME

Run it once, with the release installed. It uses the public surface alone, so it works with any release.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from memd import Client

CONFIG = 'timezone = "Europe/Lisbon"\nfusion = "scores"\n'
SCOPE = "/projects/shop"
TURN = {"type": "user", "uuid": "turn-1", "message": {"role": "user", "content": "Which port does the shop use?"}}


def fill(owner: Client, coder: Client) -> None:
    coder.store("The project uses Jest for unit tests. Run them with npm test.", scope=SCOPE, created_at="2025-01-10")
    coder.store(
        "Migrated the unit tests from Jest to Vitest because ESM mocking kept breaking. Run them with npx vitest.",
        scope=SCOPE,
        created_at="2025-03-02",
    )
    for seconds in (30, 60, 90):
        coder.store(f"The deploy timeout is {seconds} seconds.", scope=SCOPE, tags=["deploy"])
    owner.store("The office is in Berlin.")
    owner.resolve(owner.store("The office is in Munich.")["conflict"]["id"], "update", "It moved.")
    basis = owner.store("The ledger is in Postgres.", sensitive="PIN 4711", metadata={"ticket": 7}, pinned=True)
    owner.store("Back the ledger up nightly.", kind="decision", based_on=[basis["memory"]["id"]])
    owner.update(owner.store("Lunch is at noon.")["memory"]["id"], "Lunch is at one.", reason="It changed.")
    owner.forget(owner.store("The kettle is broken.")["memory"]["id"])
    coder.store("A private note on getUserById.", visibility="private")
    owner.store("用户身份验证失败时返回 401。", subject="登录")
    owner.store("\n\n".join(f"Step {n} of the runbook restarts worker {n}." for n in range(60)), kind="document")
    owner.store("The cache holds 5 entries.", dedup=False)
    owner.store("The cache holds 9 entries.", dedup=False)
    coder.recall("deploy timeout", scope=SCOPE)
    owner.pause(scope="quiet")


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, Client(home=scratch) as owner:
        home = Path(scratch)

        def run(*arguments: object, stdin: str = "") -> None:
            command = [sys.executable, "-m", "memd", *map(str, arguments)]
            environment = os.environ | {"MEMD_HOME": scratch, "CLAUDE_PROJECT_DIR": ""}
            subprocess.run(command, env=environment, input=stdin.encode(), cwd="/", check=True)

        (home / "config.toml").write_text(CONFIG)
        (folder / "transcript.jsonl").write_text(json.dumps(TURN | {"timestamp": "2025-03-04T10:00:00Z"}) + "\n")
        try:
            fill(owner, Client("coder", home=scratch))
            stop = {"session_id": "s1", "cwd": "/", "transcript_path": str(folder / "transcript.jsonl")}
            run("hook", "Stop", "--capture", "--timeout", 60, stdin=json.dumps(stop))
            memories = list(owner.memories({"state": ["active", "superseded", "archived", "trashed"]}))
            answers = {
                "memories": memories,
                "versions": {each["id"]: owner.history(each["id"])["versions"] for each in memories},
                "conflicts": owner.conflicts(state="all"),
            }
            (folder / "answers.json").write_text(json.dumps(answers, ensure_ascii=False) + "\n", encoding="utf-8")
            run("export", folder / "export.jsonl")
            run("backup", folder / "backup.dump")
            for name in ("config.toml", "sensitive.key", "captured-turns"):
                shutil.copy(home / name, folder)
        finally:
            owner.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
