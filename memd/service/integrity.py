"""Compares the search index with the memories that it is derived from, and repairs it."""

import time
from typing import Annotated

from memd.records import Json
from memd.service.caller import Caller
from memd.service.protocol.method import method
from memd.service.protocol.params import Params, doc
from memd.service.write.passages import index_texts


class Check(Params, kw_only=True):
    repair: Annotated[bool, doc("First rebuild the index from the memories. Writes wait meanwhile.")] = False


@method(
    "daemon.check",
    access="owner",
    resend="never",
    result="`{postgres, pgvector, schema, index, lacking_key, unfinished_erasures}`",
)
def check(caller: Caller, given: Check) -> Json:
    """Compares the search index with the memories. `index` counts each kind of fault, and `lacking_key` the user's
    memories whose `sensitive` field needs another home's key."""
    if given.repair:
        _repair(caller)
    with caller.queries() as queries:
        return queries.rows("check_store", key_ids=caller.runtime.cipher.key_ids())[0]


def _repair(caller: Caller) -> None:
    model = caller.runtime.serving_model()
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
