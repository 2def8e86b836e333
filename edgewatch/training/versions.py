"""A camera's model versions: which one is live, how that changes, and loading it."""

import hashlib
import logging
from collections.abc import Callable, Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import Box
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import DetectorCard
from edgewatch.inference.detector import CardDetector, Detector, load_detector, open_detector
from edgewatch.inference.joined import JoinedDetector
from edgewatch.inference.synonyms import with_synonyms
from edgewatch.storage.database.cameras import effective_settings, get_camera, tell_runner
from edgewatch.storage.database.rules import camera_rules
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import EventKind, ModelEventRow, VersionRow, VersionState
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.errors import ConflictError, NotFoundError, StoreAwayError
from edgewatch.training.recropped import RecroppedDetector

log = logging.getLogger(__name__)


def title(version: VersionRow | None) -> str:
    return f"version {version.number}" if version else "the stock detector"


def camera_settings(session: Session, settings: Settings, name: str) -> CameraSettings:
    """The config file's settings where it has this camera, else those that its runner stored; with the pages' edits."""
    row = get_camera(session, name)
    if written := settings.cameras.get(name):
        chosen = {key: value for key, value in row.chosen.items() if key not in written.model_fields_set}
        row = CameraRow(configured=written.model_dump(exclude={"source"}) | chosen, edited=row.edited)
    return effective_settings(row)


def locked_camera(session: Session, name: str) -> CameraRow:
    """Changes to one camera's versions and trainings happen one at a time."""
    camera = get_camera(session, name)
    session.flush()
    session.refresh(camera, with_for_update={"key_share": True})
    return camera


def list_versions(session: Session, camera: str) -> list[VersionRow]:
    """The newest first."""
    query = select(VersionRow).where(VersionRow.camera == get_camera(session, camera).name)
    return list(session.scalars(query.order_by(VersionRow.number.desc())))


def get_version(session: Session, camera: str, number: int) -> VersionRow:
    if version := next((version for version in list_versions(session, camera) if version.number == number), None):
        return version
    raise NotFoundError(f"{camera} has no version {number}.")


def live_version(session: Session, camera: str) -> VersionRow | None:
    return version_by_id(session, get_camera(session, camera).live_version)


def version_by_id(session: Session, version_id: str | None) -> VersionRow | None:
    return session.get(VersionRow, version_id) if version_id else None


def fallback_of(session: Session, version: VersionRow) -> VersionRow | None:
    """What a rollback returns to: the last version before it that was not itself rolled back."""
    passed = {version.id}
    while (earlier := version_by_id(session, version.replaced)) and earlier.id not in passed:
        if earlier.state == VersionState.REPLACED:
            return earlier
        passed.add((version := earlier).id)
    return None


def record_event(
    session: Session, camera: str, kind: EventKind, version: VersionRow | None, message: str, user: str | None = None
) -> None:
    event = ModelEventRow(camera=camera, time=utc_now(), kind=kind, message=message, user=user)
    event.version_id = version.id if version else None
    session.add(event)


def latest_event(session: Session, camera: str, *kinds: EventKind) -> ModelEventRow | None:
    query = select(ModelEventRow).where(ModelEventRow.camera == camera, ModelEventRow.kind.in_(kinds))
    return session.scalar(query.order_by(ModelEventRow.time.desc()).limit(1))


def is_drifting(session: Session, camera: str) -> bool:
    latest = latest_event(session, camera, EventKind.DRIFT, EventKind.RECOVERED)
    return latest is not None and latest.kind == EventKind.DRIFT


def promote(session: Session, version: VersionRow, user: str | None = None, *, force: bool = False) -> None:
    camera = locked_camera(session, version.camera)
    if camera.live_version == version.id:
        raise ConflictError(f"Version {version.number} is already live.")
    if version.model is None:
        raise ConflictError(f"Version {version.number} was refused, and its file is no longer kept.")
    if version.state == VersionState.REFUSED and not force:
        raise ConflictError(f"Version {version.number} was refused. It can be promoted only by force.")
    if earlier := version_by_id(session, camera.live_version):
        earlier.state = VersionState.REPLACED
    version.replaced, version.promoted_at = camera.live_version, utc_now()
    _make_live(session, camera, version)
    message = f"Version {version.number} is live, in place of {title(earlier)}."
    record_event(session, camera.name, EventKind.PROMOTED, version, message, user)


def reject(session: Session, version: VersionRow, user: str | None) -> None:
    locked_camera(session, version.camera)
    session.refresh(version)
    if version.state != VersionState.WAITING:
        raise ConflictError(f"Version {version.number} is not waiting for approval.")
    version.state = VersionState.REFUSED
    record_event(session, version.camera, EventKind.REFUSED, version, f"Version {version.number} was rejected.", user)


def roll_back(
    session: Session, camera_name: str, user: str | None = None, *, why: str = "", failed: bool = False
) -> VersionRow | None:
    """Returns the version that is live afterwards."""
    camera = locked_camera(session, camera_name)
    if (version := version_by_id(session, camera.live_version)) is None:
        raise ConflictError(f"{camera_name} runs the stock detector, so there is nothing to roll back.")
    version.state = VersionState.FAILED if failed else VersionState.ROLLED_BACK
    _make_live(session, camera, earlier := fallback_of(session, version))
    message = f"Version {version.number} was rolled back to {title(earlier)}. {why}".strip()
    record_event(session, camera_name, EventKind.ROLLED_BACK, version, message, user)
    return earlier


def report_failure(store: Store, camera_name: str, version_id: str, why: str) -> bool:
    """Rolls back, unless `version_id` is not the live version."""
    with store.writing() as session:
        if locked_camera(session, camera_name).live_version != version_id:
            return False
        roll_back(session, camera_name, why=f"It failed: {why}", failed=True)
    log.warning("%s: its model version failed and was rolled back: %s", camera_name, why)
    return True


def _make_live(session: Session, camera: CameraRow, version: VersionRow | None) -> None:
    if is_drifting(session, camera.name):
        drifted = version_by_id(session, camera.live_version)
        record_event(session, camera.name, EventKind.RECOVERED, drifted, f"The drift alert for {title(drifted)} ends.")
    camera.live_version = version.id if version else None
    if version:
        version.state = VersionState.LIVE
    tell_runner(session, camera.name)


def load_live_detector(
    store: Store,
    settings: Settings,
    camera_name: str,
    camera: CameraSettings,
    *,
    stock: Detector | None = None,
    standby: Store | None = None,
) -> Detector:
    """The live version joined with the stock detector, or that alone. A version that will not load is rolled back.

    `stock` stands in for the camera's own `detector`, and `standby` is read in place of the store.
    """

    def load_stock() -> Detector:
        return stock or load_detector(camera.detector, settings.inference)

    with (standby or store).reading() as session:
        guarded = guarded_classes(session, camera_name, camera)
        row = session.get(CameraRow, camera_name)
        versions = [live] if row and (live := version_by_id(session, row.live_version)) else []
        while versions and (earlier := fallback_of(session, versions[-1])) and earlier not in versions:
            versions.append(earlier)
    own, failures = None, []
    for version in versions:
        try:
            own = _open(standby or store, settings, version, camera.crop)
            break
        except StoreAwayError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            failures.append((version.id, str(error)))
    if own:
        detector = with_stock(own, load_stock, camera, guarded)
    else:
        detector = with_synonyms(load_stock(), [*camera.look_for, *guarded])
    # Only now is it certain that the versions were at fault, and not the device.
    for version_id, why in failures:
        report_failure(store, camera_name, version_id, why)
    return detector


def with_stock(
    own: CardDetector, load_stock: Callable[[], Detector], camera: CameraSettings, guarded: Collection[str]
) -> Detector:
    return JoinedDetector(own, load_stock, [*camera.look_for, *guarded], guarded)


def guarded_classes(session: Session, camera_name: str, camera: CameraSettings) -> list[str]:
    """The classes that the camera's rules are about."""
    labels = [rule.label for rule in camera.rules]
    labels += [rule.settings.get("label") for rule in camera_rules(session, camera_name)]
    return sorted({label for label in labels if label})


def read_model(store: Store, version: VersionRow) -> bytes:
    try:
        graph = store.files.get(version.model) if version.model else None
    except FileNotFoundError:
        graph = None
    if graph is None or hashlib.sha256(graph).hexdigest() != version.sha256:
        raise EdgewatchError(f"The file of version {version.number} is {'missing' if graph is None else 'damaged'}.")
    return graph


def _open(store: Store, settings: Settings, version: VersionRow, crop: Box) -> CardDetector:
    graph, card = read_model(store, version), DetectorCard.model_validate(version.card)
    if card.teaching and tuple(version.crop) != crop:
        return RecroppedDetector(version.id, graph, card, settings.inference, tuple(version.crop), crop)
    return open_detector(version.id, graph, card, settings.inference)
