"""Prometheus metrics. A value that is unknown is left out, never given as zero."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from typing import Any, Generic, TypeVar

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, disable_created_metrics, generate_latest

from edgewatch.core.types import FAULTS, Reason
from edgewatch.integrations.report import CameraReport
from edgewatch.review.rate import Share
from edgewatch.storage.retention import Retained

T = TypeVar("T")

METRICS_SCOPE = "metrics"
"""The scope of a token that reads these and nothing else."""
ALERT_KINDS = ("far", "rule", "fault", "blind", "drift")
_VERSION = version("edgewatch")
_FAULTS, _REASONS = sorted(map(str, FAULTS)), list(map(str, Reason))
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10)


@dataclass(frozen=True)
class DaemonReport:
    """The whole daemon's state at one scrape. None means unknown."""

    cameras: list[CameraReport]
    device: str
    store_up: bool | None
    unsent_writes: int
    unsent_events: int
    mqtt_connected: bool | None
    retained: Retained | None = None
    refused_topics: int | None = None
    targets_up: dict[str, bool] = field(default_factory=dict)
    unsent_notifications: dict[str, int] = field(default_factory=dict)
    """By the target's name."""


@dataclass(frozen=True)
class Metric(Generic[T]):
    """One metric, and how to read it from a report."""

    name: str
    """A counter if it ends in `_total`."""
    help: str
    read: Callable[[T], Any]
    """A number or None; with `labels`, numbers by label value or by tuple of them."""
    labels: tuple[str, ...] = ()


def _shares(camera: CameraReport, part: Callable[[Share], float]) -> dict[str, float]:
    rate = camera.rate
    shares = [("all", rate.overall), *rate.by_reason.items(), ("audit", rate.audits)] if rate else []
    return {str(reason): part(share) for reason, share in shares if share}


def _objects(camera: CameraReport) -> dict[tuple[str, str], int]:
    return {(zone, label): n for zone, counts in (camera.status.counts or {}).items() for label, n in counts.items()}


CAMERA_METRICS: list[Metric[CameraReport]] = [
    Metric("camera_up", "1 while the camera gives pictures.", lambda c: c.status.up),
    Metric("camera_fault", "1 while the camera has this fault.",
           lambda c: {f: f in c.status.faults for f in _FAULTS if c.status.faults is not None},
           ("fault",)),
    Metric("camera_learning", "1 while the reference does not know these conditions.", lambda c: c.status.learning),
    Metric("sample_age_seconds", "Time since the last sample.", lambda c: c.sample_age),
    Metric("samples_total", "Samples taken.", lambda c: c.tally.taken),
    Metric("samples_skipped_total", "Samples that were unchanged, so no model ran.", lambda c: c.tally.skipped),
    Metric("samples_dropped_total", "Samples lost because the machine was behind.", lambda c: c.tally.dropped),
    Metric("distance", "The last sample's distance to the reference.", lambda c: c.status.distance),
    Metric("threshold", "The distance above which a sample is far.", lambda c: c.status.threshold),
    Metric("novelty", "Distance divided by threshold.", lambda c: c.novelty),
    Metric("reference_samples", "Samples in the reference.", lambda c: c.status.reference_size),
    Metric("open_items", "Items waiting for review.", lambda c: c.open_items),
    Metric("queued_total", "Items queued, counted once for each of their reasons.",
           lambda c: {reason: c.tally.items.get(reason, 0) for reason in _REASONS}, ("reason",)),
    Metric("alerts_total", "Alerts raised for the broker or a notification.",
           lambda c: {kind: c.alerts.get(kind, 0) for kind in ALERT_KINDS}, ("kind",)),
    Metric("detector_runs_total", "Samples that the detector looked at.", lambda c: c.tally.detected),
    Metric("detector_dropped_total", "Changed samples that it had no time for.", lambda c: c.tally.undetected),
    Metric("objects", "Confident boxes. An empty zone is the whole frame.", _objects, ("zone", "class")),
    Metric("rule_active", "1 from a rule's alert until it clears.",
           lambda c: {rule: s == "active" for rule, s in c.status.rules.items() if s != "blind"}, ("rule",)),
    Metric("rule_blind", "1 while a rule cannot be checked.",
           lambda c: {rule: s == "blind" for rule, s in c.status.rules.items()}, ("rule",)),
    Metric("correction_ratio", "The correction rate.", lambda c: _shares(c, lambda s: s.value), ("reason",)),
    Metric("correction_low_ratio", "Its interval's low end.", lambda c: _shares(c, lambda s: s.low), ("reason",)),
    Metric("correction_high_ratio", "Its interval's high end.", lambda c: _shares(c, lambda s: s.high), ("reason",)),
    Metric("correction_verdicts", "The verdicts behind it.", lambda c: _shares(c, lambda s: s.count), ("reason",)),
    Metric("drifting", "1 while the drift test says that the model has got worse.",
           lambda c: c.rate.drifting if c.rate and c.rate.overall else None),
    Metric("model_version", "The live version's number; 0 is the stock detector.", lambda c: c.version),
    Metric("model_events_total", "Promotions, rollbacks and so on.", lambda c: dict(c.tally.model_events), ("kind",)),
]  # fmt: skip

DAEMON_METRICS: list[Metric[DaemonReport]] = [
    Metric("info", "The version, and the device really in use.",
           lambda d: {(_VERSION, d.device): 1}, ("version", "device")),
    Metric("store_up", "1 while the database takes writes.", lambda d: d.store_up),
    Metric("unsent_writes", "Writes waiting on local disk for the database.", lambda d: d.unsent_writes),
    Metric("stored_bytes", "Frames and model versions, as of the last hourly count.",
           lambda d: d.retained and d.retained.stored_bytes),
    Metric("stored_over_limit", "1 while what must be kept is more than retention.max_disk.",
           lambda d: d.retained and d.retained.is_over_cap),
    Metric("mqtt_connected", "1 while connected to the broker.", lambda d: d.mqtt_connected),
    Metric("mqtt_unsent_events", "Alerts and events waiting for the broker.", lambda d: d.unsent_events),
    Metric("mqtt_refused_topics", "Topics that the broker refuses.", lambda d: d.refused_topics),
    Metric("notification_up", "0 while sending to this target fails.", lambda d: d.targets_up, ("target",)),
    Metric("notification_unsent_events", "Events waiting for this target.",
           lambda d: d.unsent_notifications, ("target",)),
]  # fmt: skip


class Metrics:
    """Reads a fresh report at each scrape, and keeps the stages' timings."""

    def __init__(self, report: Callable[[], DaemonReport]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._report = report
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._stages = Histogram(
            "edgewatch_stage_duration_seconds",
            "Time that a sample spends in each stage.",
            ["stage"],
            buckets=_BUCKETS,
            registry=self._registry,
        )

    def time_stage(self, stage: str, seconds: float) -> None:
        self._stages.labels(stage).observe(seconds)

    def render(self) -> bytes:
        """Prometheus text. The client library takes five times as long over the thousands of series of a large site."""
        report = self._report()
        cameras = {_labels(("camera",), camera.name): camera for camera in report.cameras}
        lines = [line for metric in CAMERA_METRICS for line in _lines(metric, cameras)]
        lines += [line for metric in DAEMON_METRICS for line in _lines(metric, {"": report})]
        return "".join(lines).encode() + generate_latest(self._registry)


def _lines(metric: Metric[T], reports: Mapping[str, T]) -> Iterator[str]:
    """`reports` are by the labels that tell them apart."""
    name = f"edgewatch_{metric.name}"
    yield f"# HELP {name} {metric.help}\n# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}\n"
    for owner, report in reports.items():
        values = metric.read(report)
        for key, value in values.items() if metric.labels else [((), values)]:
            if value is not None:
                labels = (owner + _labels(metric.labels, key))[:-1]
                yield f"{name}{{{labels}}} {float(value)}\n" if labels else f"{name} {float(value)}\n"


@lru_cache(maxsize=4096)
def _labels(names: tuple[str, ...], values: str | tuple[str, ...]) -> str:
    """Each as `name="value",`."""
    pairs = zip(names, [values] if isinstance(values, str) else values, strict=True)
    return "".join(f'{name}="{value.translate(_ESCAPES)}",' for name, value in pairs)
