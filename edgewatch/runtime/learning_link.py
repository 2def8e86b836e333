"""Running the learning supervisor, and publishing what it reports."""

from edgewatch.integrations.events import Event, EventType
from edgewatch.runtime.site import Site
from edgewatch.storage.database.tables.learning import EventKind
from edgewatch.storage.journal.journal import Changes
from edgewatch.training.supervisor import LearningReport, LearningSupervisor

_OF_DRIFT = {EventKind.DRIFT: EventType.ALERT, EventKind.RECOVERED: EventType.CLEARED}


class LearningLink:
    """Passes the learning supervisor's events to the router, and keeps its latest report."""

    def __init__(self, site: Site) -> None:
        self._site = site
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
