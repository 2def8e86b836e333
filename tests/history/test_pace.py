from edgewatch.config import Settings
from edgewatch.history import indexing
from tests.support.history import keep_a_visit, use_red_model


def test_indexing_pauses_after_a_picture_until_somebody_looks_at_history(store, monkeypatch):
    monkeypatch.setattr(indexing, "interest", indexing.Interest())
    monkeypatch.setattr(indexing, "_BUSY_SHARE", float("inf"))
    use_red_model(monkeypatch)
    keep_a_visit(store)
    indexer = indexing.Indexer(store, Settings())

    def indexed_after_three_steps():
        for _ in range(3):
            indexer.step()
        with store.reading() as session:
            progress = indexing.index_progress(session)
        return progress.pictures - progress.waiting

    assert indexed_after_three_steps() == 1
    indexing.interest.show()
    assert indexed_after_three_steps() == 4
