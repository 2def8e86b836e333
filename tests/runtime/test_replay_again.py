import shutil
from contextlib import closing
from datetime import timedelta

from sqlalchemy import select

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import Sample
from edgewatch.runtime.replay import replay
from edgewatch.storage.backup.archive import named_files
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import DistanceRow, ItemRow
from tests.support.novelty import MINUTE
from tests.support.review import NOON
from tests.support.upkeep import stored
from tests.support.yard import picture


def test_a_change_that_lasts_a_week_of_a_replay_is_learnt_and_stays_in_the_list(tmp_path):
    settings, things = Settings(data_dir=tmp_path, timezone="UTC"), [(0.1, 0.3, 0, 0)]
    times = [NOON + n * MINUTE for n in range(22)] + [NOON + timedelta(days=day, minutes=20) for day in range(1, 11)]
    samples = [Sample(time, picture(*things[: n > 18]), f"{n}.jpg") for n, time in enumerate(times)]
    replay(settings, "yard", CameraSettings(source=""), iter(samples))
    with closing(Store(tmp_path)) as store, store.reading() as session:
        last = session.scalars(select(DistanceRow).order_by(DistanceRow.time.desc())).first()
        assert list(stored(store, ItemRow.state)) == ["open"] and last.distance < last.threshold


def test_a_replay_that_starts_over_finds_its_earlier_items(tmp_path):
    """As after a Ray worker was lost, which takes the camera's reference with it but not the stored items."""
    settings, things = Settings(data_dir=tmp_path, timezone="UTC"), [(0.1, 0.3, 0, 0)]
    samples = [Sample(NOON + n * MINUTE, picture(*things[: n > 18]), f"{n}.jpg") for n in range(22)]
    found = []
    with closing(Store(tmp_path)) as store:
        for count in (20, 22):
            replay(settings, "yard", CameraSettings(source=""), iter(samples[:count]))
            shutil.rmtree(tmp_path / "runner")
            found.append(set(stored(store, ItemRow.id)))
        assert len(found[0]) == 1 and found[0] == found[1]
        assert named_files(store) == store.files.sizes().keys()
