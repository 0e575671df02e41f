"""The index as a mirror of the database."""

from contextlib import closing

import pytest

from memd import Paused
from memd.index.keywords import Shelf
from memd.index.mirror import Mirror
from memd.store import embedded
from memd.store.database import Database
from tests.support.daemons import contents, wait_for


def test_the_index_and_the_scan_give_the_same_answers(own):
    owner = own.owner
    owner.store("A routine entry about nothing much.", kind="episode", scope="project:large")
    own.multiply("project:large", 4000)
    for text in ("Deploys go through Argo.", "Argo runs in the tools cluster.", "The tools cluster is in Dublin."):
        owner.store(text, kind="episode", scope="project:large")
    # Only the scan calls `bm25`. A sequence counts its calls, also across transactions.
    own.sql("CREATE SEQUENCE public.scans; GRANT ALL ON public.scans TO PUBLIC")
    ((source,),) = own.sql("SELECT pg_get_functiondef('bm25'::regproc)")
    own.sql(source.replace("IMMUTABLE", "").replace("BEGIN", "BEGIN PERFORM nextval('public.scans');"))

    def answer():
        before = own.sql("SELECT last_value FROM public.scans")
        hits = owner.recall("Where does Argo run?", scope="project:large", reinforce=False, limit=3, min_score=0)
        return own.sql("SELECT last_value FROM public.scans") != before, [(h["content"], h["score"]) for h in hits]

    has_scanned, scanned = answer()
    assert has_scanned and scanned[0][0] == "Argo runs in the tools cluster."
    wait_for(lambda: not answer()[0])
    # The index has a byte for each dimension of a vector, and the database two.
    assert answer() == (False, [(content, pytest.approx(score, abs=0.01)) for content, score in scanned])


def test_a_mirror_loads_in_the_background_and_drops_what_was_deleted(store, owner):
    owner.store("A routine entry.", kind="episode", scope="project:large")
    store.multiply("project:large", 4000)
    ((model_id,),) = store.sql("SELECT id FROM models")
    mirror = Mirror(model_id, 384)
    with closing(Database(embedded.address(store.home.postgres_sockets), "")) as database:

        def shelves():
            with database.acting_as("owner") as queries:
                return [Shelf(*row) for row in queries.tuples("searched_shelves", scopes=None, except_scopes=[])]

        (shelf,) = shelves()
        assert mirror.is_far_behind([shelf])
        mirror.catch_up_in_background(lambda: database.acting_as("owner"), [shelf])
        wait_for(lambda: mirror.revision(shelf.id) == shelf.revision)
        assert (len(mirror.passages), mirror.passages.removed) == (4001, 0)
        owner.forget([memory["id"] for memory in owner.list(limit=7)["memories"]], erase=True)
        with database.acting_as("owner") as queries:
            mirror.catch_up(queries, shelves())
        assert (len(mirror.passages), mirror.passages.removed) == (4001, 7)


def test_terms_of_an_earlier_version_are_made_anew(borrowed):
    owner = borrowed.owner
    edited = owner.store("Deploys go through Flux.")["memory"]
    owner.update(edited["id"], "Deploys go through Argo.")
    owner.store_many({"content": f"Worker {n} uses getUserById.", "kind": "episode"} for n in range(210))
    fresh = borrowed.sql("SELECT id, terms, counts, length FROM chunks ORDER BY id")
    # The totals first, since the daemon may renew the passages as soon as they are old.
    borrowed.sql("UPDATE shelves SET term_count = chunk_count")
    borrowed.sql("UPDATE chunks SET terms_version = 0, terms = '{1}', counts = '{1}', length = 1")
    owner.stop()
    owner.start()
    wait_for(lambda: borrowed.sql("SELECT id, terms, counts, length FROM chunks ORDER BY id") == fresh)
    assert contents(owner.recall("argo", vector_weight=0)) == ["Deploys go through Argo."]
    assert not any(owner.call("daemon.check")["index"].values())


def test_the_index_follows_every_kind_of_change(owner):
    def found(**wanted):
        return contents(owner.recall("Argo deploys", filter=wanted, reinforce=False))

    memory_id = owner.store("Deploys go through Argo.", scope="project:one")["memory"]["id"]
    assert found(scope="project:one") == ["Deploys go through Argo."]
    for change in ({"scope": "project:two"}, {"kind": "decision"}, {"subject": "Platform"}, {"tags": ["ops"]}):
        assert found(**change) == []
        owner.update(memory_id, **change)
        assert found(**change) == ["Deploys go through Argo."]
    assert found(scope="project:one") == []
    owner.update(memory_id, created_at="2020-01-01T00:00:00Z")
    assert found(until="2021-01-01") == ["Deploys go through Argo."]
    owner.forget(memory_id)
    assert found() == []
    owner.restore(memory_id)
    owner.update(memory_id, "Argo deploys everything.")
    assert found() == ["Argo deploys everything."]


def test_a_recall_sees_a_change_that_its_daemon_has_not_heard_of(store, owner):
    agent = store.client("agent")
    old, new = (agent.store(f"The timeout is {n} seconds.")["memory"]["id"] for n in (30, 60))

    def unheard(statement):
        for _ in range(3):
            agent.recall("30 seconds")
        reads = len(list(owner.events(action="recall")))
        store.sql(statement)
        found = [memory["id"] for memory in agent.recall("30 seconds")]
        assert len(list(owner.events(action="recall"))) == reads + 1
        return found

    assert unheard("SELECT") == [new, old]
    assert unheard("UPDATE conflicts SET closed_at = now()") == [old, new]
    with pytest.raises(Paused):
        unheard("INSERT INTO pauses (owner, mode) VALUES ('memd', 'all')")


def test_a_write_does_not_wait_for_the_index_and_is_judged_later(own):
    owner = own.owner
    owner.store("A routine entry about nothing much.")
    own.multiply("global", 4000)
    old = owner.store("The timeout is 30 seconds.", dedup=False)["memory"]["id"]
    with own.connect() as gate, gate.transaction():
        # Holds up the loading alone, which is what reads a vector in this form.
        gate.execute("SELECT pg_advisory_xact_lock(1)")
        own.sql(
            "CREATE FUNCTION memd_routines.halfvec_send(v halfvec) RETURNS bytea LANGUAGE sql "
            "AS 'SELECT pg_advisory_xact_lock_shared(1); SELECT public.halfvec_send(v)'"
        )
        new = owner.store("The timeout is 60 seconds.")
        assert new["outcome"] == "created"
        wait_for(lambda: owner.status()["counts"]["unchecked"] == 1)
        assert owner.store("The timeout is 60 seconds.")["outcome"] == "duplicate"
    assert wait_for(lambda: owner.get(old).get("disputed_by")) == [new["memory"]["id"]]
