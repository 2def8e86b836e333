"""The learning link runs the learning supervisor, and passes on what that reports."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from edgewatch.errors import EdgewatchError
from edgewatch.integrations.events import Event, EventType
from edgewatch.runtime.camera.pipeline import CameraPipeline
from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.site import Site
from edgewatch.storage.database.tables.learning import EventKind
from edgewatch.storage.journal.journal import Changes
from edgewatch.training.supervisor import LearningReport, LearningSupervisor

_OF_DRIFT = {EventKind.DRIFT: EventType.ALERT, EventKind.RECOVERED: EventType.CLEARED}


class LearningLink:
    """It sends the supervisor's events to the router, asks suspect cameras for audits, and keeps the latest report."""

    def __init__(self, site: Site, cameras: Mapping[str, CameraLoop]) -> None:
        self._site, self._cameras = site, cameras
        self.supervisor = LearningSupervisor(site.store, site.settings, list(site.settings.cameras))
        self.report: LearningReport | None = None

    def tick(self) -> None:
        self.report = self.supervisor.tick()
        for event in self.report.events:
            self._site.tallies[event.camera].model_events[event.kind] += 1
            event_type = _OF_DRIFT.get(event.kind, EventType.MODEL)
            kind = event.kind.value if event_type is EventType.MODEL else "drift"
            details = {"version": event.version}
            told = Event(event.camera, event_type, kind, event.time, event.message, details=details, id=event.id)
            if records := self._site.router.records(told):
                self._site.journal.commit({event.camera: Changes(outbox=records)})
        for name, rate in self.report.rates.items():
            if (camera := self._cameras.get(name)) and camera.worker.snapshot.wants_audits != rate.suspect:
                with suppress(EdgewatchError):  # It is being restarted, and is told at the next tick.
                    camera.worker.post(partial(_want_audits, rate.suspect))


def _want_audits(wanted: bool, pipeline: CameraPipeline) -> None:
    pipeline.items.ledger.wants_audits = wanted
