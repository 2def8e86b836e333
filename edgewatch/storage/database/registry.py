"""The registry of cameras: which there are, which to watch, and what each is called now.

A camera keeps its id for good. Rows name their camera, so renaming moves them all in one transaction, and a runner's
journal then follows by the id.
"""

import logging
import secrets
from collections.abc import Mapping
from hashlib import sha256

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import delete, insert, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from edgewatch.config import CameraSettings, Settings
from edgewatch.config.base import Name
from edgewatch.core.types import new_id
from edgewatch.errors import EdgewatchError
from edgewatch.sources.urls import CameraUrl, is_url
from edgewatch.storage.corpus_files import move_decisions
from edgewatch.storage.database.cameras import ensure_camera, get_camera, tell_runner
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables import Base
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.encryption import SecretBox, WrongKeyError
from edgewatch.storage.errors import ConflictError, StoreAwayError
from edgewatch.storage.journal.journal import Journal

logger = logging.getLogger(__name__)


def list_cameras(session: Session) -> list[CameraRow]:
    """The cameras in order of name, without those that were removed."""
    return list(session.scalars(select(CameraRow).where(~CameraRow.removed).order_by(CameraRow.name)))


def cameras_to_watch(session: Session, settings: Settings, runner_id: str) -> dict[str, CameraSettings]:
    """The config's cameras and those added in the pages, except the paused. The config's own keys win."""
    rows, box = {row.name: row for row in session.scalars(select(CameraRow))}, SecretBox(settings)
    cameras = dict(settings.cameras)
    for name, row in rows.items():
        if row.paused:
            cameras.pop(name, None)
        elif written := cameras.get(name):
            if chosen := row.chosen.keys() - written.model_fields_set:
                made = CameraSettings.model_validate({"source": "", **row.chosen})
                cameras[name] = written.model_copy(update={key: getattr(made, key) for key in chosen})
        elif row.sealed_source and not row.removed and row.runner_id in (None, runner_id):
            try:
                cameras[name] = CameraSettings.model_validate(row.chosen | {"source": box.decrypt(row.sealed_source)})
            except WrongKeyError:  # The pages ask for its address again.
                continue
    return cameras


def rename_camera(session: Session, old: str, new: str) -> None:
    """Renames a camera. Its items, pictures, masks, rules, labels, model versions and history all follow."""
    try:
        new = TypeAdapter(Name).validate_python(new)
    except ValidationError as error:
        raise EdgewatchError(f"{new[:100]!r} cannot be a camera's name: {error.errors()[0]['msg']}.") from None
    session.execute(select(CameraRow.id).where(CameraRow.name == get_camera(session, old).name).with_for_update())
    if new != old:
        if session.get(CameraRow, new):
            raise ConflictError(f"There is already a camera named {new!r}. Choose another name.")
        _move_rows(session, old, new)


def register_cameras(store: Store, journal: Journal, cameras: Mapping[str, CameraSettings]) -> bool:
    """Takes in all the cameras of a runner's config, and recognises by its source one that has been renamed there.

    Call it before a new camera starts, and after those that are no longer named have stopped. Returns False if the
    database is away, so that it has to be called again.
    """
    try:
        follow_renames(store, journal)
        with store.writing() as session:
            sources = {name: text for name, c in cameras.items() if (text := c.source.get_secret_value())}
            _recognise(session, journal.runner_id, sources)
            not_named = CameraRow.runner_id == journal.runner_id, CameraRow.name.not_in(cameras)
            session.execute(update(CameraRow).where(*not_named).values(file_keys=None))
            for name, camera in cameras.items():
                row = ensure_camera(session, name)
                row.file_keys, row.removed, row.runner_id = sorted(camera.model_fields_set), False, journal.runner_id
                if name in sources and not _has_source(row, sources[name]):
                    _inherit_masks(session, row, sources[name])
                    row.source_hash = _hashed(sources[name], secrets.token_hex(16))
        follow_renames(store, journal)
    except (OperationalError, StoreAwayError):
        known = set(journal.camera_ids())
        if cameras.keys() - known and known - cameras.keys():
            raise StoreAwayError(
                "The database is away, and is needed to tell whether a camera was renamed, so that it keeps its masks."
            ) from None
        return False
    return True


def follow_renames(store: Store, journal: Journal) -> None:
    """Moves the runner's own state to the cameras' present names. A camera that was renamed must not be running."""
    with store.reading() as session:
        journal.name_cameras(camera_names(session))
        for camera in list_cameras(session):
            for name in former_names(session, camera):
                move_decisions(store.data_dir, name, camera.name)


def former_names(session: Session, camera: CameraRow) -> list[str]:
    """What a camera was called before, except the names that others have taken since."""
    return [name for name in camera.edited.get("former_names", []) if session.get(CameraRow, name) is None]


def camera_names(session: Session) -> dict[str, str]:
    """Every camera's present name, by its id."""
    return dict(session.execute(select(CameraRow.id, CameraRow.name)).all())


def _recognise(session: Session, runner_id: str, sources: Mapping[str, str]) -> None:
    own = select(CameraRow).where(CameraRow.runner_id == runner_id, CameraRow.sealed_source.is_(None))
    unmatched = [row for row in session.scalars(own) if not _has_source(row, sources.get(row.name))]
    taken = set(camera_names(session).values())
    renames = {}
    for name in sources.keys() - (taken - {row.name for row in unmatched}):
        alike = [row.name for row in unmatched if _has_source(row, sources[name])]
        if len(alike) == 1 and alike[0] not in renames:
            renames[alike[0]] = name
    # A name is free if nobody has it, or if its camera is renamed too, as when two are swapped.
    while blocked := [old for old, new in renames.items() if new in taken and new not in renames]:
        del renames[blocked[0]]
    meanwhile = {old: new_id() for old in renames}
    for old in renames:
        _move_rows(session, old, meanwhile[old])
    for old, new in renames.items():
        _move_rows(session, meanwhile[old], new)
        logger.info("%s has the source that %s had, so it keeps that camera's masks, rules and data.", new, old)


def _inherit_masks(session: Session, camera: CameraRow, source: str) -> None:
    """Where it is unclear which camera became which, the masks that were drawn on a source still go with it."""
    own = camera.edited.get("privacy_masks", [])
    for other in session.scalars(select(CameraRow).where(CameraRow.name != camera.name)).all():
        if (masks := other.edited.get("privacy_masks")) and _has_source(other, source):
            own = own + [mask for mask in masks if mask not in own]
            camera.edited = camera.edited | {"privacy_masks": own}
            tell_runner(session, camera.name)


def _move_rows(session: Session, old: str, new: str) -> None:
    row = dict(session.execute(select(CameraRow.__table__).where(CameraRow.name == old)).mappings().one())
    former = {"former_names": [*row["edited"].get("former_names", []), old]}
    session.execute(update(CameraRow).where(CameraRow.name == old).values(id=new_id()))
    changed = {"name": new, "revision": row["revision"] + 1, "edited": row["edited"] | former}
    session.execute(insert(CameraRow).values(row | changed))
    for table in Base.metadata.sorted_tables:
        if "camera" in table.columns:
            session.execute(update(table).where(table.columns.camera == old).values(camera=new))
    session.execute(delete(CameraRow).where(CameraRow.name == old))
    session.expire_all()


def _has_source(camera: CameraRow, source: str | None) -> bool:
    return bool(source and camera.source_hash and camera.source_hash == _hashed(source, camera.source_hash[:32]))


def _hashed(source: str, salt: str) -> str:
    """The login and the secret fields are left out: they may change, and a weak one could be guessed from a hash."""
    if is_url(source):
        url = CameraUrl.parse(source)
        source = str(CameraUrl(url.scheme, url.address))
        # A path that is itself the secret is long and random, and all that tells a recorder's cameras apart.
        if "/***" in source:
            source = url.without_login.partition("?")[0]
    return salt + sha256(f"{salt}{source}".encode(errors="surrogateescape")).hexdigest()
