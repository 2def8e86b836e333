"""Running the learning supervisor, and publishing what it reports."""

from collections.abc import Mapping

from edgewatch.daemon.camera_loop import CameraLoop
from edgewatch.learn.supervisor import LearningReport, LearningSupervisor
from edgewatch.pipeline.camera import Site
from edgewatch.store.tables.learning import EventKind

_LEVELS: dict[str, tuple[str, str]] = {EventKind.DRIFT: ("alert", "drift"), EventKind.RECOVERED: ("cleared", "drift")}


class LearningLink:
    def __init__(self, site: Site, cameras: Mapping[str, CameraLoop]) -> None:
        self._cameras = cameras
        self.supervisor = LearningSupervisor(site.store, site.settings, list(site.settings.cameras))
        self.report: LearningReport | None = None

    def tick(self) -> None:
        self.report = self.supervisor.tick()
        for event in self.report.events:
            if camera := self._cameras.get(event.camera):
                with camera.pipeline.turn():
                    camera.pipeline.tally.model_events[event.kind] += 1
                    levels = _LEVELS.get(event.kind, ("model", str(event.kind)))
                    camera.pipeline.recorder.announce(
                        levels, event.time, event.message, id=event.id, version=event.version
                    )
