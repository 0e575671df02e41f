"""The protocol's methods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from memd.records import Json
from memd.service import (
    audit,
    checking,
    conflicts,
    forgetting,
    history,
    lifecycle,
    links,
    model_choice,
    overview,
    params,
    pausing,
    reading,
)
from memd.service.recall import answering, context
from memd.service.runtime import Caller
from memd.service.transfer import backups, exporting, importing
from memd.service.validation import accept
from memd.service.write import capture, store, update


@dataclass
class Method:
    operation: Callable[[Caller, Any], Json]
    # For the reference page.
    about: str
    result: str

    def __post_init__(self) -> None:
        _, self.shape, *_ = get_type_hints(self.operation).values()
        assert issubclass(self.shape, params.Params)

    def __call__(self, caller: Caller, raw: Json) -> Json:
        given, redacted = accept(caller.runtime.config, raw, self.shape)
        result = self.operation(caller, given)
        return result | {"redacted": redacted} if redacted else result


METHODS = {
    "hello": Method(
        lifecycle.hello,
        "Names this connection's agent. Without it the caller is the owner, who sees all of this user's memories.",
        "`{protocol, version}`",
    ),
    "status": Method(
        lifecycle.status,
        "Answers at once, also while the daemon starts. `state` is `starting`, `ready` or `degraded`. `problem` "
        "says why it is degraded, and `progress` is the work under way, as `{task, done, total}`. "
        "`suggestion` is null, or a sentence of advice. `team` names the role and server while the daemon is "
        "connected to a [team's database](team.md).",
        "`{state, problem, progress, pid, version, restart_due, home, team, model, suggestion, paused, pauses, "
        "counts: {active, superseded, archived, trashed, conflicts, unchecked}}`",
    ),
    "daemon.ready": Method(
        lifecycle.wait_until_ready,
        "Waits until the store and the model can be used. If either has failed, tries it once more.",
        "As `status`",
    ),
    "daemon.watch": Method(
        lifecycle.watch,
        "From then on, this connection gets a `changed` notification whenever a memory, a conflict, a pause or the "
        "daemon's state changes. It has no parameters, and changes in quick succession may share one.",
        "`{}`",
    ),
    "daemon.check": Method(
        checking.check,
        "Compares the search index with the memories. `index` counts each kind of fault, and `lacking_key` the user's "
        "memories whose `sensitive` field needs another home's key. Owner only.",
        "`{postgres, pgvector, schema, index, lacking_key, unfinished_erasures}`",
    ),
    "daemon.stop": Method(lifecycle.stop, "Stops the daemon, and answers once Postgres has exited.", "`{}`"),
    "memory.store": Method(
        store.store,
        "Stores a memory, and answers after the commit. `outcome` is `created`, `duplicate`, `merged` or "
        "`conflict`. `conflict.with` is the id of the other memory. `similar` has up to three older memories, and "
        "whether the new one likely `repeats` or `replaces` each, or is only `related`.",
        "`{outcome, memory, conflict?: {id, with, reason}, similar: [{id, relation, confidence?}], redacted}`",
    ),
    "memory.store_many": Method(
        store.store_many,
        "Stores memories in order, so a later item can repeat or correct an earlier one.",
        "`{results}`: for each item, a store result or `{error: {code, message}}`",
    ),
    "memory.capture": Method(
        capture.capture,
        "Keeps a conversation's turns as episodes, each once, and lifts the user's lasting statements into memories "
        "that are `based_on` their turn. A repeat stores nothing and returns the same ids.",
        "`{episodes, memories}`, both lists of ids",
    ),
    "memory.recall": Method(
        answering.recall,
        "Finds the memories that best match a query. A long memory also has its matching `passage`. A "
        "result's `repeats` are the memories folded into it, and `maybe_replaced_by` the newer ones put above it.",
        "`{memories}`, best first, each with `score`",
    ),
    "memory.recall_many": Method(
        answering.recall_many, "Recalls for several queries.", "`{results}`: one `{memories}` for each query"
    ),
    "memory.context": Method(
        context.context,
        "Lays out pinned memories, a session's latest turns and recalled memories as one block for a prompt. "
        "`text` is empty if there is nothing to say.",
        "`{text, ids, tokens}`",
    ),
    "memory.links": Method(
        links.links,
        "Follows a memory's links, both ways. `kind` is `related`, `based_on` or `supersedes`, read from `source` to "
        "`target`. `memory` is the one at the far end.",
        "`{links}`, each `{kind, source, target, depth, memory}`",
    ),
    "memory.get": Method(reading.get, "Reads one memory, in any state.", "`{memory}`"),
    "memory.list": Method(
        reading.list_memories,
        "Lists memories, newest first. `cursor` is null on the last page.",
        "`{memories, cursor, total}`",
    ),
    "memory.update": Method(
        update.update, "Changes the fields given, as a new version. The others stay.", "`{memory}`"
    ),
    "memory.feedback": Method(
        update.feedback,
        "Says whether a memory helped. That changes its confidence, and so its place in later recalls.",
        "`{memory}`",
    ),
    "memory.history": Method(
        history.history,
        "A version is the whole memory, with the `action`, `actor` and `reason` that made it, and `actor_user` if "
        "that was another member of a team. The events are every change and the latest 1,000 reads.",
        "`{versions, events}`, oldest first",
    ),
    "memory.replay": Method(
        audit.replay,
        "What was recalled, stored and decided, in order. A step is an event, with its memories as they were then "
        "in `shown`.",
        "`{steps, more}`",
    ),
    "memory.forget": Method(
        forgetting.forget,
        "Moves memories to the trash. With `erase`, answers once their text is gone from disk. On a team's database "
        "it [promises less](team.md#erasure), and `caveat` says so.",
        "`{count, ids, caveat?}`",
    ),
    "memory.restore": Method(
        history.restore,
        "Brings memories back from the trash, the archive or supersession, or one back to an earlier version.",
        "`{count, ids}`",
    ),
    "decay.run": Method(forgetting.decay, "Archives the memories that have faded or expired.", "`{count, ids}`"),
    "decay.list": Method(
        overview.fading_soon,
        "Lists the memories that will soon fade or expire, weakest first. `days_left` is null for one that only "
        "expires.",
        "`{memories, total}`, each with `days_left`",
    ),
    "memory.usage": Method(
        overview.usage,
        "How a memory fades if it is left alone, and who has read it. `curve` is pairs of a day of use, counted from "
        "today, and the strength then. For one that never fades it is empty, and `days_left` is null.",
        "`{idle_days, days_left, curve, readers: [{agent, reads, last_at}]}`",
    ),
    "memory.facets": Method(
        overview.facets,
        "The values to offer in a filter: up to 200 of each, commonest first.",
        "`{scopes, agents, tags}`",
    ),
    "audit.list": Method(
        audit.list_events,
        "Lists events, newest first.",
        "`{events, cursor}`, each `{id, at, agent, action, memories}` and, where they apply, `query`, `reason`, "
        "`scope`, `task`, `session` and `version`",
    ),
    "daemon.pause": Method(
        pausing.pause,
        "Refuses writes, or everything, with -32002. `paused` says whether any pause is in force.",
        "`{paused, pauses}`, each `{mode, scope, agent, until}`",
    ),
    "daemon.resume": Method(
        pausing.resume,
        "Ends the pause with this scope and agent or, given neither, every pause. Owner only.",
        "`{paused, pauses}`",
    ),
    "id.complete": Method(
        reading.complete_id,
        "Finds up to ten ids, of memories or conflicts, that begin with a prefix.",
        "`{ids}`",
    ),
    "id.salt": Method(
        lifecycle.id_salt,
        "This user's secret for [deriving ids](team.md#ids) on a team's database, and otherwise null.",
        "`{salt}`",
    ),
    "conflict.list": Method(
        conflicts.list_conflicts,
        "Lists conflicts. `old` and `new` are whole memories.",
        "`{conflicts}`, each `{id, old, new, relation, confidence, reason, state, created_at, decision, rationale, "
        "resolved_by, resolved_at}`",
    ),
    "conflict.resolve": Method(
        conflicts.resolve,
        "Settles conflicts or suggestions. Fails with -32003 if one is settled, or if either side has changed.",
        "`{conflict}` for `id`, `{conflicts}` for `ids`",
    ),
    "conflict.reopen": Method(
        conflicts.reopen,
        "Undoes decisions, and brings back the memories that they put away. Fails with -32003 if one has no decision.",
        "`{conflict}` for `id`, `{conflicts}` for `ids`",
    ),
    "conflict.recheck": Method(
        conflicts.recheck,
        "Has the judge look at the user's active memories in the background, also those stored with `dedup: false`. "
        "`counts.unchecked` in `status` counts down. Owner only.",
        "`{count}`",
    ),
    "conflict.report": Method(
        conflicts.report,
        "Counts conflicts by state, by decision and by the agent that decided.",
        "`{pending, resolved, obsolete, by_decision, by_agent}`",
    ),
    "memory.export": Method(
        exporting.export,
        "Writes memories to a file from one snapshot, with `progress` in `status`. For the owner only.",
        "`{path, format, count, has_sensitive}`",
    ),
    "memory.import": Method(
        importing.import_records,
        "Adds the records that the store does not have, all or none. For the owner only. `added` counts them by "
        "type. `known` counts the memories left alone, and `newer` names those whose record is newer. `others` "
        "counts other members' memories, which a team's database does not take. `lacks_key` says that a `sensitive` "
        "field needs another home's key.",
        "`{added, known, newer, others, redacted, lacks_key}`",
    ),
    "backup.create": Method(
        backups.back_up,
        "Dumps the whole store, without the key to `sensitive` fields. For the owner only.",
        "`{path, memories, has_sensitive}`",
    ),
    "backup.restore": Method(
        backups.restore,
        "Backs the store up, and replaces it with a backup. Connections stay open. For the owner only.",
        "`{safety_backup, memories, has_sensitive}`",
    ),
    "model.list": Method(
        model_choice.list_models,
        "Lists the embedding models that have a short name. For the owner only. `serving` is the model in use, and "
        "`switching_to` is null unless another is to follow it.",
        "`{models: [{name, alias, about, downloaded}], serving, switching_to}`",
    ),
    "model.use": Method(
        model_choice.use,
        "Checks that a model loads, writes it into config.toml, and answers. The memories are then embedded with it "
        "in the background, with `progress` in `status`. For the owner only. On a team's database it accepts only the "
        "team's model.",
        "`{serving, switching_to}`",
    ),
}
