"""The real daemon on a simulated car park with a fast clock."""

import sys
from contextlib import closing
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from sqlalchemy import func, select

from edgewatch.cli.daemon.service import run_daemon
from edgewatch.config import CameraSettings, Location, Settings
from edgewatch.sources.simulator import CarPark, demo_source
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import DistanceRow
from edgewatch.web.app import first_login

S = TypeVar("S", bound=BaseModel)

CAMERA = "simulated-car-park"
_WELCOME = """
  This is a simulated car park on a fast clock. To come in, open

      {link}

  1. Review: after two ordinary days a balloon arrives, then snow, then a snowplough. Give each a verdict.
  2. On the camera's page, type "snowplough" under Looks for, and teach it. The plough comes back every other day.
  3. History shows how full the car park was, and when anything changed. Search finds things by words.
  4. Digest sums up each day.

  Ctrl-C stops it. It carries on from {data_dir} next time; delete that folder to start again.
"""


def run_demo(settings: Settings) -> None:
    with closing(Store.open(settings)) as store, store.reading() as session:
        span = select(func.min(DistanceRow.time), func.max(DistanceRow.time)).where(DistanceRow.camera == CAMERA)
        first, last = session.execute(span).one()
    changes = {
        # Days go by in minutes, so a small budget is plenty.
        "cameras": {CAMERA: CameraSettings.model_validate({"source": "", "look_for": ["car"], "items_per_day": 6})},
        "timezone": ZoneInfo("UTC"),
        "location": Location(latitude=CarPark.latitude, longitude=CarPark.longitude),
        "inference": _with_defaults(settings.inference, detector_size=400),
        "learning": _with_defaults(settings.learning, cool_down=60),
    }
    run_daemon(settings.model_copy(update=changes), {CAMERA: demo_source(first, last)}, _welcome)


def _with_defaults(section: S, **defaults: Any) -> S:
    return section.model_copy(update={k: v for k, v in defaults.items() if k not in section.model_fields_set})


def _welcome(store: Store, base_url: str) -> None:
    link = first_login(store, base_url) or f"{base_url}/"
    print(_WELCOME.format(link=link, data_dir=store.data_dir), file=sys.stderr, flush=True)
