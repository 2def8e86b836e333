"""A camera's correction rate, trainings and model versions."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from edgewatch.core.wall_clock import utc_now
from edgewatch.review.corrections import STOCK, CorrectionRate, RatePoint, rate_history
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.tables.learning import Trigger
from edgewatch.storage.errors import ConflictError
from edgewatch.training import versions
from edgewatch.training.drift import correction_rate
from edgewatch.training.overview import Models, Training, describe_models, describe_training
from edgewatch.training.trainings import cancel_training, latest_training, request_training
from edgewatch.web.api.cameras import is_watched
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Site, User

router = APIRouter(tags=["Models"])
Number = Annotated[int, Path(ge=1, lt=2**31)]


class RateHistory(Shape):
    live: int
    """The live version's number."""
    now: CorrectionRate
    points: list[RatePoint]
    """The rate after each verdict, thinned to about 200 points. Version 0 is the stock detector."""
    window: float
    """Seconds for which a verdict counts."""


class Promotion(Shape):
    force: bool = False
    """Even though it was refused."""


@router.get("/cameras/{name:path}/models")
def get_models(name: str, site: Site) -> Models:
    """The live version, all versions with their scores, the latest training, and the history."""
    with site.store.reading() as session:
        return describe_models(session, site.store.pictures, site.settings, name)


@router.get("/cameras/{name:path}/correction-rate")
def get_correction_rate(name: str, site: Site, days: Annotated[float, Query(gt=0, le=3650)] = 90) -> RateHistory:
    """The live version's correction rate, and how it got there."""
    pictures, settings, now = site.store.pictures, site.settings, utc_now()
    window = timedelta(seconds=settings.learning.window)
    with site.store.reading() as session:
        rate = correction_rate(session, pictures, settings, name, now)
        points = rate_history(session, pictures, name, now - timedelta(days=days), window)
        live = versions.live_version(session, name)
    return RateHistory(live=live.number if live else STOCK, now=rate, points=points, window=settings.learning.window)


@router.post("/cameras/{name:path}/training", status_code=202)
def retrain(name: str, site: Site, user: User) -> Training:
    """Queues a training, or returns the one that is under way."""
    with site.store.writing() as session:
        if not (name in site.live or is_watched(get_camera(session, name))):
            raise ConflictError(f"Nothing is watching {name}. Start `edgewatch run`, or use `edgewatch retrain`.")
        return describe_training(request_training(session, name, Trigger.PERSON, user.name))


@router.get("/cameras/{name:path}/training")
def get_training(name: str, site: Site) -> Training | None:
    """The latest training and its progress."""
    with site.store.reading() as session:
        training = latest_training(session, get_camera(session, name).name)
        return describe_training(training) if training else None


@router.delete("/cameras/{name:path}/training", status_code=204)
def stop_training(name: str, site: Site, admin: Admin) -> None:
    """Admins only."""
    with site.store.writing() as session:
        cancel_training(session, name, admin.name)


@router.post("/cameras/{name:path}/versions/{number}/promote")
def promote_version(name: str, number: Number, site: Site, admin: Admin, how: Promotion | None = None) -> Models:
    """Admins only. Approves a version that waits, or returns to an earlier one."""
    with site.store.writing() as session:
        versions.promote(
            session, versions.get_version(session, name, number), admin.name, force=bool(how and how.force)
        )
    return get_models(name, site)


@router.post("/cameras/{name:path}/versions/{number}/reject")
def reject_version(name: str, number: Number, site: Site, admin: Admin) -> Models:
    """Admins only. Turns down a version that waits."""
    with site.store.writing() as session:
        versions.reject(session, versions.get_version(session, name, number), admin.name)
    return get_models(name, site)


@router.post("/cameras/{name:path}/versions/{number}/rollback")
def roll_back_version(name: str, number: Number, site: Site, admin: Admin) -> Models:
    """Admins only. It names the live version, so that a second click does not go back twice."""
    with site.store.writing() as session:
        if versions.locked_camera(session, name).live_version != versions.get_version(session, name, number).id:
            raise ConflictError(f"Version {number} is not live.")
        versions.roll_back(session, name, admin.name)
    return get_models(name, site)


@router.get("/cameras/{name:path}/versions/{number}/model.onnx", response_class=Response)
def download_version(name: str, number: Number, site: Site) -> Response:
    """The version's ONNX file."""
    with site.store.reading() as session:
        version = versions.get_version(session, name, number)
    headers = {"Content-Disposition": f'attachment; filename="version-{number}.onnx"'}
    return Response(versions.read_model(site.store, version), media_type="application/octet-stream", headers=headers)
