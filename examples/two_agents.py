"""Two agents store, correct and recall through one daemon, in a scratch home."""

import tempfile

from memd import Client


def tell(name: str, agent: Client, text: str) -> None:
    print(f"{name} stores: {text}")
    print(f"    -> {agent.store(text)['outcome']}")


def ask(name: str, agent: Client, question: str) -> None:
    print(f"{name} asks: {question}")
    for memory in agent.recall(question, limit=2):
        note = ", disputed" if "disputed_by" in memory else ""
        print(f"    {memory['score']:.2f}  {memory['content']}  (from {memory['agent']}{note})")


def main(home: str) -> None:
    editor, reviewer = Client("editor", home=home), Client("reviewer", home=home)
    tell("editor", editor, "The API server listens on port 8080.")
    tell("editor", editor, "Logs are kept for 30 days.")
    tell("reviewer", reviewer, "Logs are retained for 30 days.")
    tell("reviewer", reviewer, "The API server listens on port 9090.")
    ask("editor", editor, "Which port does the API use?")

    (conflict,) = editor.conflicts()
    editor.resolve(conflict["id"], "update", "The port moved.")
    print("editor accepts the correction")
    ask("editor", editor, "Which port does the API use?")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="memd-") as scratch, Client(home=scratch) as owner:
        print("Starting memd in a scratch home. The first run downloads a 23 MB model.\n", flush=True)
        try:
            main(scratch)
        finally:
            owner.stop()
