from contextlib import closing

from edgewatch.config import Settings
from edgewatch.history import indexing
from edgewatch.storage.database.store import Store


def test_indexing_pauses_after_a_picture_until_somebody_looks_at_history(tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "interest", indexing.Interest())
    monkeypatch.setattr(indexing, "_BUSY_SHARE", float("inf"))
    with closing(Store(tmp_path)) as store:
        indexer, pictures = indexing.Indexer(store, Settings()), []
        indexer.index_next = lambda wait: pictures.append(sum(range(3_000_000))) or True
        for _ in range(3):
            indexer.step()
        assert len(pictures) == 1
        indexing.interest.show()
        for _ in range(3):
            indexer.step()
        assert len(pictures) == 4
