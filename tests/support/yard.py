"""One camera's whole path, with the real embedder and store. The test plays the camera and the detector."""

import asyncio
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
from sqlalchemy import select

from edgewatch.config import Settings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Detections, Reason, Sample
from edgewatch.integrations.router import BrokerSink, Router
from edgewatch.review.verdicts import give_verdict
from edgewatch.runtime.camera.commands import carry_out
from edgewatch.runtime.camera.detecting import CameraDetector
from edgewatch.runtime.camera.setup import read_setup
from edgewatch.runtime.camera.worker import CameraWorker
from edgewatch.runtime.delivery import deliver
from edgewatch.runtime.embedding import EmbeddingQueue
from edgewatch.runtime.site import Site
from edgewatch.storage.database.commands import Command, send
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import REASON_BITS, CommandRow, ItemRow
from edgewatch.storage.database.writes import camera_record
from edgewatch.storage.journal.journal import OUTBOX, Changes, Journal
from tests.support.novelty import embedder

GROUND = cv2.resize(np.random.default_rng(0).integers(90, 130, (8, 16, 3), np.uint8), (256, 128))


def picture(*boxes):
    image = GROUND.copy()
    for left, top, _, _ in boxes:
        x, y = int(left * 256) + 16, int(top * 128) + 16
        for radius, colour in ((15, (0, 0, 255)), (10, (255, 255, 255)), (5, (0, 0, 0))):
            cv2.circle(image, (x, y), radius, colour, -1)
    return ArrayPicture(image)


@dataclass
class Scripted:
    name: str = "stock"
    classes: tuple = ("person",)
    confidence_threshold: float = 0.5
    sees: list = field(default_factory=list)
    confidence: float = 0.95
    passes: list = field(default_factory=list)

    def detect(self, picture, shared=None):
        self.passes.append(shared)
        return Detections.from_labels(self.sees, ["person"] * len(self.sees), self.confidence)


class HeldLanes(dict):
    """Lanes whose turns wait until the test runs them."""

    def ask(self, key, turn, only_in_place=False):
        if key in self or not only_in_place:
            self[key] = turn
        return key in self


def untimed(stage, seconds):
    pass


class Yard:
    def __init__(self, site):
        self.site, self.store, self.time, self.detector = (
            site,
            site.store,
            datetime(2026, 3, 2, 12, tzinfo=UTC),
            Scripted(),
        )
        site.journal.commit({"yard": Changes([camera_record("yard", site.settings.cameras["yard"], "runner")])})
        self.start()

    def start(self):
        """The test may touch `pipeline` itself, since the worker is idle between its calls."""
        embedding, self.lanes = EmbeddingQueue(self.site.embedder, untimed), HeldLanes()
        self.worker = CameraWorker(self.site, "yard", self.setup(), embedding, self.lanes, untimed, simulated=True)
        self.pipeline = self.worker.ask(lambda pipeline: pipeline)
        self.swap(self.detector)

    def setup(self):
        return read_setup(self.store, "yard", self.site.settings.cameras["yard"], self.site.embedder)

    def swap(self, detector):
        self.detector, camera = detector, self.pipeline.setup.settings
        model = CameraDetector(detector, camera) if camera.look_for else None
        self.worker.ask(lambda pipeline: pipeline.use_detector(model))

    def tick(self):
        self.worker.ask(lambda pipeline: pipeline.tick(self.time))

    def show(self, *boxes, times=1, seconds=2, detect=True):
        for _ in range(times):
            self.detector.sees = list(boxes)
            self.see(picture(*boxes), seconds)
            if detect:
                self.detect()

    def see(self, picture, seconds):
        self.time += timedelta(seconds=seconds)
        asyncio.run(self.worker.process(Sample(self.time, picture, "yard")))

    def learn(self):
        self.show(times=24, seconds=30)

    def detect(self):
        while self.lanes:
            self.lanes.pop(next(iter(self.lanes))).run()
            self.worker.ask(lambda pipeline: None)

    def items(self, reason):
        deliver(self.site.journal, self.store)
        with self.store.reading() as session:
            query = select(ItemRow).where(ItemRow.reason_bits.bitwise_and(REASON_BITS[Reason(reason)]) > 0)
            return [item for item in session.scalars(query.order_by(ItemRow.time)) if item.frames is not None]

    def events(self):
        return [record.body["topic"].removeprefix("yard/") for record in self.site.journal.oldest(OUTBOX, 100)]

    def obey(self, command=None, **payload):
        """Carries out all pending commands, and returns the last one's result."""
        deliver(self.site.journal, self.store)
        with self.store.writing() as session:
            if command:
                send(session, "yard", command, **payload)
            pending = list(session.scalars(select(CommandRow).where(CommandRow.done_at.is_(None))))
        self.worker.ask(lambda pipeline: pipeline.configure(self.setup()))
        self.swap(self.detector)
        for row in pending:
            carry_out(self.site, self.worker, row)
        deliver(self.site.journal, self.store)
        with self.store.reading() as session:
            results = {row.kind: session.get(CommandRow, row.id).result for row in pending}
        return results.get(command or Command.TRY_RULE, results)

    def judge(self, item, kind, **more):
        with self.store.writing() as session:
            self.verdict = give_verdict(session, item.id, kind, "ada", **more)
        return self.obey()


@contextmanager
def yards(folder):
    """Gives a function that makes the yard from its camera's settings."""
    with closing(Store(folder)) as store, closing(Journal(folder)) as journal:

        def make(**camera):
            cameras = {"yard": {"source": "", **camera}}
            settings = Settings(data_dir=folder, timezone="UTC", mqtt={"host": "127.0.0.1"}, cameras=cameras)
            return Yard(Site(settings, store, journal, embedder(), live=True, router=Router([BrokerSink()])))

        yield make
