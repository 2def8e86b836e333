"""Made-up events, and committing them as a camera does."""

from functools import cache

import numpy as np

from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Frame, Region, Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.integrations.events import Event, EventType
from edgewatch.storage.journal.journal import Changes


def frame_of(image):
    return Frame(Sample(utc_now(), ArrayPicture(image), ""), regions=(Region((0.25, 0.25, 0.75, 0.5), 2.0),))


@cache
def noisy_frame():
    """Its JPEG has over 100 kB."""
    return frame_of(np.random.default_rng(0).integers(0, 255, (360, 640, 3), np.uint8))


def alert(camera="yard", *, type="alert", kind="far", message="Something appeared.", **fields):
    fields = {"item": "item-1", "frame": frame_of(np.full((360, 640, 3), 90, np.uint8))} | fields
    return Event(camera, EventType(type), kind, utc_now(), message, **fields)


def raise_events(journal, router, *events):
    journal.commit({"yard": Changes(outbox=[record for event in events for record in router.records(event)])})
