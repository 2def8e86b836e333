"""The real daemon with its default settings and full references, and what it does in a stretch of time."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.cameras import CACHE, CameraKind
from benchmarks.settled import give_history, give_references
from edgewatch.analysis.novelty.reference import CAPACITY
from tests.support.broker import Broker, Inbox
from tests.support.daemon import Daemon, daemon

_SAMPLES_TO_SETTLE = 3
_SECONDS_TO_LOAD = 15
"""The second look's model loads beside the first samples, which is a cost of the start and not of a camera."""


class Camera(NamedTuple):
    url: str
    kind: CameraKind
    settings: dict[str, Any] = {}  # noqa: RUF012


@contextmanager
def scratch() -> Iterator[Path]:
    """On the cache's disk, so that files can be linked."""
    CACHE.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=CACHE) as folder:
        yield Path(folder)


@contextmanager
def watching(cameras: list[Camera], broker: Broker, *, second_look: bool = True, **inference: Any) -> Iterator[Daemon]:
    """Once each camera has scored its first samples, and its detector has answered."""
    named = {f"camera-{number}": camera for number, camera in enumerate(cameras)}
    with scratch() as folder:
        kinds = {name: camera.kind for name, camera in named.items()}
        give_references(folder / "data", kinds)
        give_history(folder / "data", kinds)
        settings = {name: {"source": camera.url, **camera.settings} for name, camera in named.items()}
        site = {"cameras": settings, "inference": inference, "mqtt": broker.settings, "second_look": second_look}
        with daemon(folder, site, show_log=False) as running:

            def has_settled() -> bool:
                time.sleep(1)
                now = metrics(running)
                waited_for = [name for name, camera in named.items() if camera.settings.get("rules")]
                waited_for = waited_for or [name for name, camera in named.items() if camera.settings.get("look_for")]
                sampled = all(now["samples_total", name] >= _SAMPLES_TO_SETTLE for name in named)
                return sampled and all(now["detector_runs_total", name] for name in waited_for)

            running.wait_for(has_settled, "the first samples")
            time.sleep(_SECONDS_TO_LOAD)
            assert metrics(running)["reference_samples"] > 0.9 * CAPACITY * len(named), running.log
            yield running
            # A camera that is taken for faulty is not scored, which would flatter every figure.
            now = metrics(running)
            assert all(("distance", name) in now or not now["camera_up", name] for name in named), running.log


def metrics(running: Daemon) -> Counter[Any]:
    """By name and label values, such as `("samples_total", "camera-0")`, and summed by name alone."""
    values: Counter[Any] = Counter()
    for family in text_string_to_metric_families(running.api.get("/metrics").text):
        for sample in family.samples:
            name = sample.name.removeprefix("edgewatch_")
            values[name, *sample.labels.values()] = sample.value
            values[name] += sample.value
    return values


def alert_times(inbox: Inbox, kind: str) -> Iterator[tuple[str, float, float]]:
    """Each alert's camera, when its sample's packet came, and when the broker passed it on, in Unix time."""
    messages = [message for message in list(inbox.heard) if message.topic.endswith(f"/alert/{kind}")]
    for message, event in zip(messages, inbox.events(f"+/+/alert/{kind}"), strict=False):
        heard = message.timestamp + time.time() - time.monotonic()
        yield event["camera"], datetime.fromisoformat(event["time"]).timestamp(), heard
