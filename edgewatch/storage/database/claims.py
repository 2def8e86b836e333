"""Noticing two runners with one camera. The earlier claim holds it, for as long as it is renewed."""

import logging
import socket
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select

from edgewatch.config import Settings
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.claims import ClaimRow
from edgewatch.storage.errors import ConflictError

logger = logging.getLogger(__name__)

LAPSES_AFTER = timedelta(seconds=30)


@dataclass(frozen=True)
class Rival:
    runner: str
    holds: bool
    """Whether the camera's commands and status are the rival's."""

    def message(self, camera: str) -> str:
        return f"The runner {self.runner} also has a camera named {camera}. Rename or remove one of the two."


class Claims:
    """One runner's claims on its cameras. Without a `database_url` there is no rival, and it does nothing."""

    def __init__(self, store: Store, settings: Settings, runner_id: str) -> None:
        self._store, self._id, self._shared = store, runner_id, bool(settings.database_url)
        self._runner = f"{settings.name_of(runner_id)} on {socket.gethostname()}"
        self._bucket = settings.bucket.name if settings.bucket else None
        self.rivals: dict[str, Rival] = {}
        """By camera, as of the last renewal."""

    def holds(self, camera: str) -> bool:
        return not ((rival := self.rivals.get(camera)) and rival.holds)

    def status(self, camera: str) -> dict[str, str]:
        """What to add to its `CameraStatus`."""
        problem = {"problem": rival.message(camera)} if (rival := self.rivals.get(camera)) else {}
        return {"runner": self._runner, **problem} if self._shared else {}

    def renew(self, cameras: Collection[str]) -> None:
        """Claims these cameras, and gives up any others."""
        if not self._shared:
            return
        now = utc_now()
        with self._store.writing() as session:
            session.execute(delete(ClaimRow).where(ClaimRow.runner_id == self._id, ClaimRow.camera.not_in(cameras)))
            claims = session.scalars(select(ClaimRow).where(ClaimRow.camera.in_(cameras))).all()
            own = {claim.camera: claim for claim in claims if claim.runner_id == self._id}
            for camera in cameras:
                claim = own.setdefault(camera, ClaimRow(camera=camera, runner_id=self._id, since=now))
                claim.runner, claim.bucket, claim.renewed = self._runner, self._bucket, now
                session.add(claim)
        others = [claim for claim in claims if claim.runner_id != self._id and now - claim.renewed < LAPSES_AFTER]
        self.rivals = {
            claim.camera: Rival(claim.runner, _rank(claim) < _rank(own[claim.camera]))
            for claim in sorted(others, key=_rank, reverse=True)
        }

    def take(self, cameras: Collection[str]) -> None:
        """As `renew`, but claims none if another runner holds any."""
        self.renew(cameras)
        if taken := [rival.message(camera) for camera, rival in self.rivals.items() if rival.holds]:
            self.renew([])
            lapse = f"If it has just died, its claim lapses within {LAPSES_AFTER.seconds} seconds."
            raise ConflictError(" ".join([*taken, lapse]))
        with self._store.reading() as session:
            others = select(ClaimRow).where(ClaimRow.runner_id != self._id, ClaimRow.renewed > utc_now() - LAPSES_AFTER)
            apart = {claim.runner for claim in session.scalars(others) if claim.bucket != (self._bucket or "")}
        if apart and self._shared:
            logger.warning(
                "This runner's frames and models are not kept with those of %s, so no one machine can read them all. "
                "Give every machine the same `bucket`.",
                ", ".join(sorted(apart)),
            )


def _rank(claim: ClaimRow) -> tuple[float, str]:
    return claim.since.timestamp(), claim.runner_id
