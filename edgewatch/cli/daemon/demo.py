"""The real daemon on a simulated car park with a fast clock."""

import logging
import sys
from contextlib import closing
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from sqlalchemy import func, select

from edgewatch.cli.daemon.service import run_daemon
from edgewatch.config import CameraSettings, InferenceSettings, Settings
from edgewatch.errors import EdgewatchError
from edgewatch.inference.text_image import load_siglip
from edgewatch.sources.simulator import demo_source
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import DistanceRow
from edgewatch.web.app import first_login

logger = logging.getLogger(__name__)

S = TypeVar("S", bound=BaseModel)

CAMERA = "simulated-car-park"
_WELCOME = """
  This is a simulated car park on a fast clock. To come in, open

      {link}

  1. Review: within half a minute come a balloon, snow and a snowplough. Open the plough's item and play the clip.
  2. Cameras: open the camera and add "snowplough" under Looks for. The plough is back for two minutes.
  3. History: choose Search, and type "orange truck".
  4. Digest sums up yesterday, the day of the snow.

  Ctrl-C stops it. It carries on from {data_dir} next time; delete that folder to start again.
"""


def run_demo(settings: Settings) -> None:
    with closing(Store.open(settings)) as store, store.reading() as session:
        span = select(func.min(DistanceRow.time), func.max(DistanceRow.time)).where(DistanceRow.camera == CAMERA)
        first, last = session.execute(span).one()
    changes = {
        # It looks for nothing at first, or the detector's doubts would be listed ahead of the story's events.
        "cameras": {CAMERA: CameraSettings.model_validate({"source": ""})},
        "timezone": ZoneInfo("UTC"),
        # The simulated sun is February's, so pictures are compared by their time of day.
        "location": None,
        "inference": _with_defaults(settings.inference, detector_size=400),
        "learning": _with_defaults(settings.learning, cool_down=60),
    }
    settings = settings.model_copy(update=changes)
    if settings.second_look:
        _wait_for_second_look(settings.inference)
    run_daemon(settings, {CAMERA: demo_source(first, last)}, _welcome, index_at_once=True)


def _wait_for_second_look(inference: InferenceSettings) -> None:
    """A camera starts without that model, but the story would be over before it came, and its items have no names."""
    try:
        load_siglip(inference)
    except EdgewatchError as error:
        logger.warning("Items will have plain titles, and search will not work. %s", error)


def _with_defaults(section: S, **defaults: Any) -> S:
    return section.model_copy(update={k: v for k, v in defaults.items() if k not in section.model_fields_set})


def _welcome(store: Store, base_url: str) -> None:
    link = first_login(store, base_url) or f"{base_url}/"
    print(_WELCOME.format(link=link, data_dir=store.data_dir), file=sys.stderr, flush=True)
