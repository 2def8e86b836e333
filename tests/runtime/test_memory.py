import gc
import weakref

import pytest

from edgewatch.runtime import memory


class Knot:
    def __init__(self):
        self.itself = self


@pytest.fixture
def usual_thresholds():
    before = gc.get_threshold()
    yield
    gc.set_threshold(*before)


def test_garbage_that_has_grown_old_goes_within_a_minute(monkeypatch, usual_thresholds):
    monkeypatch.setattr(memory, "monotonic", lambda: 0.0)
    process, knot = memory.Memory(), Knot()
    watched = weakref.ref(knot)
    gc.collect()
    del knot
    process.release()
    assert watched()
    monkeypatch.setattr(memory, "monotonic", lambda: 60.0)
    process.release()
    assert watched() is None
