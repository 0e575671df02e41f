"""The method `memory.suggest`: the few memories that are worth giving to a conversation that has not asked."""

from itertools import takewhile
from typing import Annotated, NamedTuple
from uuid import UUID

from memd.errors import InvalidParams
from memd.records import Json
from memd.service.audit import read_event
from memd.service.caller import Caller
from memd.service.conversations import ListConversations, as_entry, latest_conversations
from memd.service.filters import CompiledFilter, readable_filter
from memd.service.protocol.method import method
from memd.service.protocol.params import Name, Params, doc
from memd.service.recall import usefulness
from memd.service.recall.context import LASTING, is_new, most_important
from memd.service.recall.pipeline import NOTES, RecallOptions, Result, Search
from memd.service.recall.pool import Pool
from memd.service.recall.reading import read_results
from memd.service.recall.retriever import choose_retriever
from memd.text.prompts import asks_for_recap, is_filler
from memd.text.speech import LONGEST_PROMPT_BYTES, sendable

# By setting, the chance of being useful that the best memory needs, and that each further one does.
LEAST_CHANCES = {"keen": (0.05, 0.15), "normal": (0.15, 0.25), "quiet": (0.4, 0.5)}
_RECALLED, _CONSIDERED = 14, 8
_MOST, _MOST_TURNS = 5, 2
# The chances are fitted on notes, and a turn that matches as well is less often of use.
_LEAST_CHANCE_OF_A_TURN = 0.6
_SHARE_OF_AN_ECHO = 0.6


class Candidate(NamedTuple):
    memory: Json
    chance: float
    evidence: usefulness.Evidence


class Suggest(Params, kw_only=True):
    query: Annotated[str | None, doc("What the user has typed. Past 600 bytes, its middle is left out.")] = None
    files: Annotated[list[str] | None, doc("Instead, the files that are about to be edited.")] = None
    scope: Annotated[Name | None, doc("This scope's project and `global`. Without it, every scope.")] = None
    session: Annotated[Name | None, doc("The conversation. Its own turns are left out.")] = None
    known: Annotated[list[UUID] | None, doc("The memories that it has been given already.")] = None
    explain: Annotated[
        bool, doc("Add `considered`: each candidate's `id`, `chance` and `evidence`, whose keys may change.")
    ] = False


@method("memory.suggest", access="anyone", resend="always", result="`{memories, recap, considered?}`")
def suggest(caller: Caller, given: Suggest) -> Json:
    """Picks the current memories that are likely to help, which is often none. For a prompt that asks what was done
    last, `recap` has the last conversations, each as `[id, label, text]`."""
    if (given.query is None) == (given.files is None):
        raise InvalidParams("Give either `query` or `files`.")
    wanted = readable_filter(caller, None, given.scope)
    setting, known = caller.runtime.config.suggestions, set(map(str, given.known or ()))
    reply: Json = {"memories": [], "recap": []} | ({"considered": []} if given.explain else {})
    if setting == "off" or not (given.files or given.query):
        return reply
    prompt = sendable(given.query or "", LONGEST_PROMPT_BYTES)
    conversations: list[Json] = []
    picked: list[Json] = []
    if given.files:
        with caller.queries() as queries:
            about = most_important(queries, wanted, {"file": given.files, "kind": [*LASTING, "scratch"]})
        picked = list(filter(_is_current, about))[:_MOST]
    elif asks_for_recap(prompt):
        latest = ListConversations(scope=given.scope, except_session=given.session, limit=3)
        # One from before those that it has been given would be taken for the last.
        conversations = list(takewhile(lambda each: each["ids"][-1] not in known, latest_conversations(caller, latest)))
    elif is_filler(prompt):
        return reply
    else:
        considered = _considered(caller, prompt, wanted, given)
        picked = _picked(considered, *LEAST_CHANCES[setting])
        if given.explain:
            notes = (each for each in considered if each.memory["kind"] != "episode")
            reply["considered"] = [
                {"id": memory["id"], "chance": chance, "evidence": its} for memory, chance, its in notes
            ]
    # Only now, so that what is known makes no room for something less apt.
    new = {memory["id"]: memory for memory in picked if is_new(memory, known)}
    # A prompt that reads nothing is not kept in the audit trail.
    if new or conversations:
        ids = [*new, *(id for each in conversations for id in each["ids"])]
        asked = read_event("recall", prompt, scope=given.scope, session=given.session)
        caller.runtime.clock.count_day_of_use(caller.queries)
        with caller.queries() as queries:
            read = read_results(queries, ids, wanted, asked, reinforced=new).memories
        reply["memories"] = [new[memory["id"]] | memory for memory in filter(_is_current, read) if memory["id"] in new]
    return reply | {"recap": [list(as_entry(each, caller.runtime.clock.local)) for each in conversations]}


def _considered(caller: Caller, prompt: str, wanted: CompiledFilter, given: Suggest) -> list[Candidate]:
    """Notes and turns are searched apart, so that no number of turns changes which notes are given."""
    options = RecallOptions(scope=given.scope, limit=_RECALLED, min_score=0.1, fusion="scores", rerank=False)
    search = Search(caller, prompt, wanted, options)
    retriever = choose_retriever(caller, search.model, wanted)
    groups = [search.run_with_pool(retriever.only(kinds)) for kinds in (NOTES, ["episode"])]
    ids = [result.place.id for results, _ in groups for result in results]
    with caller.queries() as queries:
        memories = {row["id"]: row for row in queries.rows("outlines", ids=ids, wanted=wanted)} if ids else {}
    considered: list[Candidate] = []
    for results, pool in groups:
        pairs = [
            (result, _marked(memories[result.place.id], result)) for result in results if result.place.id in memories
        ]
        if pairs := [pair for pair in pairs if _could_help(*pair, pool, given.session)][:_CONSIDERED]:
            evidence = usefulness.gather_evidence(pool, search.model.calibration, pairs)
            chances = usefulness.chances(prompt, evidence, usefulness.shipped_weights())
            considered += map(Candidate, (memory for _, memory in pairs), chances, evidence)
    return considered


def _marked(memory: Json, result: Result) -> Json:
    passage = memory["content"][result.span]
    marks = result.place.marks | {"doubted_by": {pair.newer for pair in result.place.replaced_by}}
    return memory | marks | ({"passage": passage.strip()} if passage != memory["content"] else {})


def _could_help(result: Result, memory: Json, pool: Pool, session: str | None) -> bool:
    if memory["kind"] == "episode":
        # The same request, made before, tells nothing. Its reply may.
        is_echo = memory["subject"] == "user" and pool.term_shares[result.matched_at].sum() > _SHARE_OF_AN_ECHO
        return not is_echo and (session is None or memory["session"] != session)
    return _is_current(memory) and not any(pair.is_dispute for pair in result.place.replaced_by)


def _picked(considered: list[Candidate], first: float, further: float) -> list[Json]:
    notes = [each for each in considered if each.memory["kind"] != "episode"]
    picked = [notes[at].memory for at in usefulness.chosen([each.chance for each in notes], first, further)]
    # Nothing marks a turn as outdated, so one from before a note on the same topic is left out.
    turns = [
        memory
        for memory, chance, _ in considered
        if memory["kind"] == "episode"
        and chance >= _LEAST_CHANCE_OF_A_TURN + first / 2
        and all(memory["created_at"] > note["created_at"] for note in picked)
    ]
    picked += turns[:_MOST_TURNS]
    # Even a slight doubt is enough, where the newer memory is given anyway.
    ids = {memory["id"] for memory in picked}
    current = [memory for memory in picked if ids.isdisjoint(memory.pop("doubted_by"))]
    # The briefing has the pinned ones.
    return [memory for memory in current[:_MOST] if not memory["pinned"]]


def _is_current(memory: Json) -> bool:
    return "disputed_by" not in memory and "maybe_replaced_by" not in memory
