"""What a camera has after months of use: a full reference, a history and a model of its own."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import update

from benchmarks.cameras import (
    BUSY,
    CACHE,
    CAMPUS_ROWS,
    CLIP_SECONDS,
    FPS,
    SCENES,
    CameraKind,
    as_filmed,
    campus,
    car_park,
)
from benchmarks.campus_rule import SIZE_WH, read_truth
from edgewatch.analysis.novelty.reference import CAPACITY
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.geometry import into_crop
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Detections, Sample
from edgewatch.inference.cards import card_text
from edgewatch.inference.detector import STOCK_DETECTOR, load_detector
from edgewatch.review.examples import Example
from edgewatch.runtime.replay import replay
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.journal.journal import Journal
from edgewatch.training.candidate import build_candidate
from tests.support import needs
from tests.support.history import keep

_UNSTREAMED = FPS * CLIP_SECONDS
"""The first frame of the campus that is in no stream."""
_APART = timedelta(minutes=31)
_LABELLED_FRAMES = 30


def give_references(data_dir: Path, cameras: dict[str, CameraKind]) -> None:
    with closing(Journal(data_dir)) as journal:
        for name, kind in cameras.items():
            scene = kind.scene.partition("-")[0]
            shutil.copytree(_kept(scene, _learn_reference), journal.folder_of(name), copy_function=_share_frames)


def give_history(data_dir: Path, cameras: dict[str, CameraKind]) -> None:
    """Each gets one picture that counts as indexed, since a camera's very first costs as much as the next ten."""
    with closing(Store(data_dir)) as store:
        for name, kind in cameras.items():
            keep(store, {0: ArrayPicture(next(SCENES[kind.scene]()))}, name)
        with store.writing() as session:
            session.execute(update(MediaRow).values(indexed=True))


def campus_people() -> list[Detections]:
    """The true boxes of each frame of the busy scene."""
    crop, people = (0, CAMPUS_ROWS.start / SIZE_WH[1], 1, CAMPUS_ROWS.stop / SIZE_WH[1]), []
    for truth in read_truth(needs.footage("campus/boxes.xml")):
        xyxy = into_crop(truth.xyxy, crop).clip(0, 1)
        people.append(Detections(xyxy, truth.scores, truth.classes)[xyxy[:, 3] - xyxy[:, 1] > 0.03])
    return people


def own_model() -> Path:
    """The card of a model that finds the people of the busy scene."""
    return _kept("model", _train) / "card.yaml"


def _kept(name: str, make: Callable[[Path], None]) -> Path:
    """It is made once for each source tree."""
    sources = sorted((needs.ROOT / "edgewatch").rglob("*.py"))
    tree = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + f"{datetime.now(UTC):%F}".encode()).hexdigest()
    folder = CACHE / "settled" / tree[:12] / name
    if not folder.exists():
        if not folder.parent.exists():
            shutil.rmtree(CACHE / "settled", ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (made := Path(scratch, name)).mkdir()
            make(made)
            made.rename(folder)
    return folder


def _learn_reference(folder: Path) -> None:
    images = repeat(car_park()) if folder.name == "quiet" else cycle(islice(campus(), _UNSTREAMED, None, 2))
    settings, now = Settings(data_dir=folder.with_name("data"), timezone="UTC"), datetime.now(UTC)

    def samples() -> Iterator[Sample]:
        for left, image in zip(range(int(1.2 * CAPACITY), 0, -1), as_filmed(images, BUSY), strict=False):
            yield Sample(now - left * _APART, ArrayPicture(image), "footage")

    assert replay(settings, "camera", CameraSettings(source=""), samples()).reference_size == CAPACITY
    with closing(Journal(settings.data_dir)) as journal:
        (journal.folder_of("camera") / "reference").rename(folder / "reference")


def _train(folder: Path) -> None:
    truth, now = campus_people(), datetime.now(UTC)
    chosen, examples = range(_UNSTREAMED, len(truth), (len(truth) - _UNSTREAMED) // _LABELLED_FRAMES), []
    images = as_filmed(islice(campus(), chosen.start, None, chosen.step), BUSY)
    for number, image in zip(chosen, images, strict=True):
        time, boxes = now + timedelta(seconds=number), truth[number]
        examples.append(Example(str(number), ArrayPicture(image), time, "day", None, boxes, frozenset({"person"})))
    settings = Settings(inference={"detector_size": 320})  # Only the gate sees the stock detector's answers.
    stock = load_detector(STOCK_DETECTOR, settings.inference)
    candidate = build_candidate(examples, stock, settings, stock=stock)
    (folder / "model.onnx").write_bytes(candidate.onnx)
    (folder / "card.yaml").write_text(card_text(candidate.card))


def _share_frames(source: str, target: str) -> None:
    """Frames are never written to, so cameras can share their files."""
    (os.link if source.endswith(".jpg") else shutil.copyfile)(source, target)
