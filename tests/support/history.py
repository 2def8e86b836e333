"""A camera's history, kept from pictures that the test draws."""

from contextlib import closing
from datetime import timedelta

import cv2
import numpy as np

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Sample
from edgewatch.history.indexing import Indexer
from edgewatch.history.keeping import HistoryKeeper
from edgewatch.inference.towers import ModelStatus
from edgewatch.runtime.delivery import deliver
from edgewatch.storage.database.writes import camera_record
from edgewatch.storage.journal.journal import Changes, Journal
from tests.support.review import NOON

BALL = (220, 130, 260, 170)
"""In pixels."""
_GROUND = cv2.resize(np.random.default_rng(0).integers(80, 140, (24, 32, 1), np.uint8).repeat(3, 2), (320, 240))


def scene(*, ball=False, light=1.0):
    image = _GROUND.copy()
    if ball:
        cv2.circle(image, (240, 150), 16, (0, 0, 255), -1)
    return ArrayPicture((image * light).astype(np.uint8))


def at(hours):
    return NOON + timedelta(hours=hours)


def keep(store, pictures, camera="yard", counts=lambda hours: None):
    """`pictures` are by the hours after noon."""
    keeper, records = HistoryKeeper(camera), []
    for hours, picture in pictures.items():
        records += keeper.observe(Sample(at(hours), picture, ""), changed=True, counts=counts(hours))
    with closing(Journal(store.data_dir)) as journal:
        registered = camera_record(camera, CameraSettings(source=""), journal.runner_id)
        journal.commit({camera: Changes([registered, *records, *keeper.flush()] * 2)})
        deliver(journal, store)


def keep_a_visit(store, hours=range(12), ball=range(4, 7), **options):
    """One picture an hour under changing light, with a ball in some."""
    keep(store, {hour: scene(ball=hour in ball, light=(1, 0.8, 0.6)[hour % 3]) for hour in hours}, **options)


class RedModel:
    """Stands in for the text-image model: every phrase means what is red."""

    def embed_phrases(self, phrases, remember=True):
        return np.eye(1, 768, dtype=np.float32).repeat(len(phrases), axis=0)

    def embed_pictures(self, pictures):
        vectors = np.zeros((len(pictures), 768), np.float32)
        for vector, picture in zip(vectors, pictures, strict=True):
            image = picture.bgr().astype(int)
            vector[0] = (image[..., 2] - image[..., 0] > 80).mean()
            vector[1] = 0.1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def use_red_model(monkeypatch):
    for name in ("history.indexing.load_siglip", "web.api.history._model", "inference.text_image.load_siglip"):
        monkeypatch.setattr(f"edgewatch.{name}", lambda settings: RedModel())
    for module in ("history.indexing", "web.api.history"):
        monkeypatch.setattr(f"edgewatch.{module}.siglip_status", lambda settings: ModelStatus(True))


def index_all(store):
    indexer = Indexer(store, Settings())
    while indexer.index_next():
        pass
