"""How the daemon is, for its probes, its metrics and MQTT's retained state."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace

from edgewatch.config import Settings
from edgewatch.core import wall_clock
from edgewatch.integrations.metrics import DaemonReport
from edgewatch.integrations.report import CameraReport
from edgewatch.integrations.service import Integrations
from edgewatch.integrations.topics import retained_state
from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.learning_link import LearningLink
from edgewatch.runtime.retention import Retention
from edgewatch.runtime.runner import Runner
from edgewatch.storage.database.cameras import CameraStatus
from edgewatch.storage.journal.journal import OUTBOX, WRITES, Journal

_REST_SECONDS_A_CAMERA = 0.004


@dataclass
class Reporter:
    """Gathers the daemon's state. The daemon sets the fields as it starts, reloads and stops."""

    settings: Settings
    journal: Journal
    live: Mapping[str, CameraLoop]
    retention: Retention
    integrations: Integrations
    runner: Runner | None = None
    learning: LearningLink | None = None
    is_stopping: bool = False

    def why_not_watching(self) -> str | None:
        if self.is_stopping:
            return "stopping"
        if self.runner is None:
            return "loading the embedder"
        if len(self.live) < len(self.settings.cameras):
            return "loading the cameras' references"
        return None

    def why_not_ready(self) -> str | None:
        """Anyone may ask, so it quotes no error."""
        if why := self.why_not_watching() or self.journal.refusal:
            return why
        if not (self.runner and self.runner.store_link.is_up):
            return "the store takes no writes"
        return None if wall_clock.is_set() else "the clock is not set"

    def why_not_saving(self) -> str | None:
        if why := self.journal.refusal:
            return f"Nothing can be saved: {why}."
        return self.runner.store_link.problem if self.runner else None

    async def publish_state(self) -> None:
        if publisher := self.integrations.publisher:
            reports = self._camera_reports()
            publisher.discovery.describe({one.name: one if one.name in self.live else None for one in reports})
            states = [retained_state(camera) for camera in reports]
            publisher.retain({key: payload for state in states for key, payload in state.items()})

    async def publish_and_rest(self) -> None:
        """A large site publishes less often, since the event loop serves no page meanwhile."""
        await self.publish_state()
        await asyncio.sleep(_REST_SECONDS_A_CAMERA * len(self.live))

    def report(self) -> DaemonReport:
        runner, publisher, notifiers = self.runner, self.integrations.publisher, self.integrations.notifiers.values()
        return DaemonReport(
            cameras=self._camera_reports(),
            device=runner.site.embedder.device if runner else "",
            store_up=runner.store_link.is_up if runner else None,
            unsent_writes=self.journal.waiting(WRITES),
            retained=self.retention.last,
            unsent_events=publisher.waiting if publisher else self.journal.waiting(OUTBOX),
            mqtt_connected=bool(publisher and publisher.connected) if self.integrations.broker else None,
            refused_topics=len(publisher.refused) if publisher else None,
            targets_up={one.target.name: one.problem is None for one in notifiers},
            unsent_notifications={one.target.name: one.waiting for one in notifiers},
        )

    def _camera_reports(self) -> list[CameraReport]:
        learnt, held_up = self.learning and self.learning.report, self.why_not_saving()
        open_items = self.runner.store_link.open_items if self.runner else {}
        reports = []
        for name, configured in self.settings.cameras.items():
            if camera := self.live.get(name):
                report = camera.report()
            else:
                report = CameraReport(name, CameraStatus(), look_for=configured.look_for, zones=list(configured.zones))
            if held_up and not report.status.problem:
                report = replace(report, status=report.status.model_copy(update={"problem": held_up}))
            rate, version = (learnt.rates.get(name), learnt.versions.get(name)) if learnt else (None, None)
            alerts = self.integrations.router.alert_counts[name]
            reports.append(replace(report, open_items=open_items.get(name), rate=rate, version=version, alerts=alerts))
        return reports
