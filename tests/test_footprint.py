import threading

MIB = 1 << 20


def test_a_bulk_store_takes_bounded_memory_and_gives_it_back(own):
    """Embedded in one padded batch, these texts would take gigabytes."""
    own.owner.store_many({"content": f"Warm-up {n}", "kind": "episode"} for n in range(40))
    daemon = own.daemon()
    sizes = [daemon.memory_info().rss]
    done = threading.Event()

    def sample():
        while not done.wait(0.02):
            sizes.append(daemon.memory_info().rss)

    items = [{"content": f"Entry {n}", "kind": "episode"} for n in range(999)]
    huge = " ".join(f"Section {n} describes how part {n} of the system is built and tested." for n in range(1200))
    items.insert(500, {"content": huge, "kind": "document"})
    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        assert {result["outcome"] for result in own.owner.store_many(items)} == {"created"}
    finally:
        done.set()
        sampler.join()
    assert max(sizes) - sizes[0] < 120 * MIB
    assert daemon.memory_info().rss - sizes[0] < 50 * MIB
