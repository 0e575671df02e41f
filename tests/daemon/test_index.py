"""The index as a mirror of the database."""

from contextlib import closing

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
    assert answer() == (False, scanned)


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


def test_terms_of_an_earlier_version_are_made_anew(own):
    owner = own.owner
    edited = owner.store("Deploys go through Flux.")["memory"]
    owner.update(edited["id"], "Deploys go through Argo.")
    owner.store_many({"content": f"Worker {n} uses getUserById.", "kind": "episode"} for n in range(210))
    fresh = own.sql("SELECT id, terms, counts, length FROM chunks ORDER BY id")
    own.sql("UPDATE chunks SET terms_version = 0, terms = '{1}', counts = '{1}', length = 1")
    own.sql("UPDATE shelves SET term_count = chunk_count")
    owner.stop()
    owner.start()
    wait_for(lambda: own.sql("SELECT id, terms, counts, length FROM chunks ORDER BY id") == fresh)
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
