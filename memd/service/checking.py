"""Compares the search index with the memories that it is derived from, and repairs it."""

import time

from memd.records import Json
from memd.service import params
from memd.service.runtime import Caller
from memd.service.write.indexing import index_texts


def check(caller: Caller, given: params.Check) -> Json:
    caller.require_owner("check the store")
    if given.repair:
        _repair(caller)
    with caller.queries() as queries:
        return queries.rows("check_store", key_ids=caller.runtime.cipher.key_ids())[0]


def _repair(caller: Caller) -> None:
    model = caller.model()
    with caller.queries() as queries:
        for memory in queries.rows("unindexed_memories"):
            (text,) = index_texts(model, [memory.pop("content")])
            queries.run("index_again", passages=text.passages, embeddings=text.embeddings, model=model.id, **memory)
        queries.run("rebuild_index")
    # The model's keeper fills in missing vectors whenever it is woken.
    resource = caller.runtime.model
    resource.wanted.set()
    while resource.value is model and not resource.failure:
        with caller.queries() as queries:
            ((total, done),) = queries.run("count_embedded", model=model.id).fetchall()
        if done == total:
            return
        time.sleep(0.2)
