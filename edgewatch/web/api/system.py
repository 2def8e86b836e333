"""How the machine and the daemon are doing."""

import os
import shutil

from fastapi import APIRouter

from edgewatch.core.machine import usable_cores
from edgewatch.inference.builtin import downloads
from edgewatch.storage.database import registry
from edgewatch.web.api.cameras import is_watched
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Site

router = APIRouter(tags=["System"])


class CameraCost(Shape):
    name: str
    cpu_share: float | None
    """The cores that it has lately used."""
    late_share: float | None
    """The share of its recent samples that were late or dropped."""


class DaemonState(Shape):
    device: str
    """What the models run on. Empty while they load."""
    unsent_events: int
    """Alerts that wait for the broker."""
    mqtt_connected: bool | None
    """Null where no broker is set."""
    unsent_notifications: dict[str, int]
    """By the notification's name."""
    targets_up: dict[str, bool]
    """Whether each took its last message."""


class System(Shape):
    cores: float
    load: float | None
    """The machine's load average over a minute, of all its programs. Null on Windows."""
    disk_bytes: int
    disk_free_bytes: int
    """Of the disk that holds the data directory."""
    daemon: DaemonState | None
    """Null where this server watches no camera itself."""
    why_not_saving: str | None
    downloads: dict[str, float]
    """The share done of each model that this server is downloading."""
    cameras: list[CameraCost]
    """Those that are being watched."""


@router.get("/system")
def get_system(site: Site) -> System:
    """Load, disk, device, waiting alerts and each camera's cost."""
    with site.store.reading() as session:
        cameras = [
            CameraCost(name=row.name, cpu_share=row.status.get("cpu_share"), late_share=row.status.get("late_share"))
            for row in registry.list_cameras(session)
            if is_watched(row)
        ]
    report, disk = site.system and site.system(), shutil.disk_usage(site.settings.data_dir)
    return System(
        cores=usable_cores(),
        load=os.getloadavg()[0] if hasattr(os, "getloadavg") else None,
        disk_bytes=disk.total,
        disk_free_bytes=disk.free,
        daemon=DaemonState.model_validate(report) if report else None,
        why_not_saving=site.why_not_saving(),
        downloads=downloads(),
        cameras=cameras,
    )
