"""The daemon's side of learning: keeps the correction rates, acts on them, and has trainings run."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from edgewatch.config import Settings
from edgewatch.core.wall_clock import utc_now
from edgewatch.review.corrections import STOCK, CorrectionRate
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import EventKind, ModelEventRow, VersionRow
from edgewatch.storage.database.tables.watching import CameraRow, CommandRow
from edgewatch.training.drift import follow_rate
from edgewatch.training.trainer import Trainer

_REFRESH_SECONDS = 900
"""With nothing new, a rate changes only as verdicts age."""


@dataclass(frozen=True)
class ModelEvent:
    """An entry of a camera's model history that is still to be published."""

    id: str
    camera: str
    time: datetime
    kind: EventKind
    version: int
    message: str


@dataclass(frozen=True)
class LearningReport:
    """What the daemon publishes of its cameras' models."""

    rates: dict[str, CorrectionRate]
    """A rate from fewer than `min_verdicts` is unknown here, since automations act on the bare number."""
    versions: dict[str, int]
    """The live version's number by camera, 0 for the stock detector."""
    events: list[ModelEvent]
    """Given again after a restart unless a later tick followed, so publish them before the next."""


class LearningSupervisor:
    """Follows the verdicts on a runner's cameras, and runs their trainings."""

    def __init__(self, store: Store, settings: Settings, camera_names: Collection[str]) -> None:
        self._store, self._settings, self._cameras = store, settings, list(camera_names)
        self._trainer = Trainer(store, settings, self._cameras)
        self._rates: dict[str, CorrectionRate] = {}
        self._judged: dict[str, tuple[int, float]] = {}
        """The camera's revision and the moment at which its rate was last worked out."""
        self._last_command: int | None = None
        self._given: list[ModelEvent] = []

    def tick(self) -> LearningReport:
        if self._given:
            with self._store.writing() as session:
                given = ModelEventRow.id.in_([event.id for event in self._given])
                session.execute(update(ModelEventRow).where(given).values(published=True))
            self._given = []
        with self._store.reading() as session:
            due = self._due(session)
        for camera, revision in due.items():
            rate = follow_rate(self._store, self._settings, camera, utc_now())
            if not rate.overall or rate.overall.count < self._settings.learning.min_verdicts:
                rate = replace(rate, overall=None, audits=None, by_reason={})
            self._rates[camera] = rate
            self._judged[camera] = revision, time.monotonic()
        self._trainer.tick()
        with self._store.reading() as session:
            live = select(CameraRow.name, VersionRow.number).outerjoin(
                VersionRow, CameraRow.live_version == VersionRow.id
            )
            versions = {name: number or STOCK for name, number in session.execute(live) if name in self._rates}
            self._given = self._unpublished(session)
        return LearningReport(dict(self._rates), versions, list(self._given))

    def reconfigure(self, settings: Settings) -> None:
        self._settings, self._cameras, self._judged = settings, list(settings.cameras), {}
        self._trainer.reconfigure(settings)

    def stop(self) -> None:
        self._trainer.stop()

    def _due(self, session: Session) -> dict[str, int]:
        """The revision of each camera whose rate may have changed. Every verdict and undo leaves a command."""
        if self._last_command is not None:
            for camera in session.scalars(select(CommandRow.camera).where(CommandRow.id > self._last_command)):
                self._judged.pop(camera, None)
        self._last_command = session.scalar(select(func.max(CommandRow.id))) or 0
        fresh_since = time.monotonic() - _REFRESH_SECONDS
        known = {(name, revision) for name, (revision, moment) in self._judged.items() if moment > fresh_since}
        revisions = select(CameraRow.name, CameraRow.revision).where(CameraRow.name.in_(self._cameras))
        return {name: revision for name, revision in session.execute(revisions) if (name, revision) not in known}

    def _unpublished(self, session: Session) -> list[ModelEvent]:
        query = (
            select(ModelEventRow, VersionRow.number)
            .outerjoin(VersionRow, ModelEventRow.version_id == VersionRow.id)
            .where(ModelEventRow.published.is_(False), ModelEventRow.camera.in_(self._cameras))
            .order_by(ModelEventRow.time)
        )
        return [
            ModelEvent(row.id, row.camera, row.time, EventKind(row.kind), number or STOCK, row.message)
            for row, number in session.execute(query)
        ]
