"""Running the learning supervisor, and publishing what it reports."""

from edgewatch.integrations.alerts import event_record
from edgewatch.runtime.site import Site
from edgewatch.storage.database.tables.learning import EventKind
from edgewatch.storage.journal.journal import Changes
from edgewatch.training.supervisor import LearningReport, LearningSupervisor

_LEVELS = {EventKind.DRIFT: ("alert", "drift"), EventKind.RECOVERED: ("cleared", "drift")}


class LearningLink:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.supervisor = LearningSupervisor(site.store, site.settings, list(site.settings.cameras))
        self.report: LearningReport | None = None

    def tick(self) -> None:
        self.report = self.supervisor.tick()
        for event in self.report.events:
            tally = self._site.tallies[event.camera]
            tally.model_events[event.kind] += 1
            if self._site.alerting:
                levels = _LEVELS.get(event.kind, ("model", event.kind.value))
                record = event_record(
                    event.camera, levels, event.time, event.message, id=event.id, version=event.version
                )
                self._site.journal.commit({event.camera: Changes(outbox=[record])})
                tally.alerts["drift"] += event.kind is EventKind.DRIFT
