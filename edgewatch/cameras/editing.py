"""Adding, changing and removing the cameras that are kept in the store, for the pages and the command line alike."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sqlalchemy.orm import Session

from edgewatch.config import CameraSettings, Settings
from edgewatch.config.base import camera_name
from edgewatch.core.geometry import Outline
from edgewatch.errors import EdgewatchError
from edgewatch.sources.urls import CameraUrl, is_url, redact
from edgewatch.storage import erasing
from edgewatch.storage.database import registry
from edgewatch.storage.database.cameras import effective_settings, ensure_camera, get_camera, tell_runner
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.encryption import SecretBox, WrongKeyError
from edgewatch.storage.errors import ConflictError

MOST_CAMERAS = 500
_NOT_A_URL = "Give a URL such as rtsp://192.168.1.20/stream."


def with_login(source: str, username: str | None, password: str | None) -> str:
    """A source with a login that was typed apart from it, and so needs no escaping by whoever typed it."""
    if not (username or password):
        return source.strip()
    if not is_url(source):
        raise EdgewatchError(f"Only a URL takes a user name and password. {_NOT_A_URL}")
    url = CameraUrl.parse(source)
    if not (user := username or url.user):
        raise EdgewatchError("A password needs a user name.")
    return replace(url, user=user).with_login(password or url.passwords[0])


def checked_source(source: str, folders: list[Path] | None) -> str:
    """A URL, or an absolute path within one of `folders`. None allows any path, as the command line does."""
    if is_url(source):
        return source
    try:
        path = Path(source).expanduser().resolve()
        is_allowed = folders is None or any(path.is_relative_to(folder.resolve()) for folder in folders)
        exists = bool(source) and is_allowed and Path(str(path).partition("/*")[0]).exists()
    except (OSError, RuntimeError, ValueError):
        is_allowed = exists = False
    # The text is not repeated, because it may be a mistyped URL with a password in it.
    if folders is not None and not is_allowed:
        raise EdgewatchError(f"{_NOT_A_URL} A file or folder must be in one of the config file's `source_folders`.")
    if not exists:
        raise EdgewatchError(f"There is no such file or folder. {_NOT_A_URL}")
    return str(path)


def config_keys(camera: CameraRow, settings: Settings) -> list[str] | None:
    """The settings that the config file or the command line gives this camera. None if neither names it."""
    written = settings.cameras.get(camera.name)
    return sorted(written.model_fields_set) if written else camera.file_keys


def present_settings(camera: CameraRow, settings: Settings) -> CameraSettings:
    """The camera's settings, with those choices too that its runner has not yet read."""
    fixed = config_keys(camera, settings) or []
    unread = {key: value for key, value in camera.chosen.items() if camera.configured.get(key) != value}
    return effective_settings(camera).model_copy(update={key: unread[key] for key in unread if key not in fixed})


def stored_source(camera: CameraRow, box: SecretBox) -> str | None:
    """None if the camera has none in the store, or if the key that it was encrypted with is lost."""
    with suppress(WrongKeyError):
        return camera.sealed_source and box.decrypt(camera.sealed_source)
    return None


def masks_on(session: Session, settings: Settings, source: str, name: str | None = None) -> list[Outline]:
    """The privacy masks of the camera `name`, and of every camera that shows this source."""
    box = SecretBox(settings)
    written = {name: camera.source.get_secret_value() for name, camera in settings.cameras.items()}
    return [
        mask
        for camera in registry.list_cameras(session)
        if camera.name == name or _place(written.get(camera.name) or stored_source(camera, box)) == _place(source)
        for mask in effective_settings(camera).privacy_masks
    ]


def add_camera(session: Session, settings: Settings, name: str, source: str, chosen: Mapping[str, Any]) -> CameraRow:
    """A camera that was removed, or only replayed, under this name is taken up again with its data."""
    name = camera_name(name)
    if len(registry.list_cameras(session)) >= MOST_CAMERAS:
        raise EdgewatchError(f"A site can have {MOST_CAMERAS} cameras.")
    camera = ensure_camera(session, name)
    session.refresh(camera, with_for_update=True)
    if camera.sealed_source or config_keys(camera, settings) is not None:
        raise ConflictError(f"There is already a camera named {name!r}. Choose another name.")
    camera.paused = False
    change_camera(session, settings, camera, chosen, source)
    return camera


def change_camera(
    session: Session, settings: Settings, camera: CameraRow, chosen: Mapping[str, Any], source: str | None = None
) -> None:
    """`chosen` has keys of `CameraSettings`. Those that the config file sets are refused."""
    changed = [*chosen, *(["source"] if source else [])]
    if fixed := set(changed).intersection(config_keys(camera, settings) or []):
        raise ConflictError(f"The config file sets `{min(fixed)}` of {camera.name}, so it can be changed only there.")
    try:
        checked = CameraSettings.model_validate({"source": "", **camera.chosen, **chosen})
    except ValidationError as error:
        mistake = error.errors()[0]
        raise EdgewatchError(f"`{mistake['loc'][0]}`: {mistake['msg'].removeprefix('Value error, ')}.") from None
    camera.chosen = camera.chosen | checked.model_dump(mode="json", include=set(chosen))
    if source:
        own = effective_settings(camera).privacy_masks
        inherited = [mask for mask in masks_on(session, settings, source) if mask not in own]
        camera.edited = camera.edited | {"privacy_masks": camera.edited.get("privacy_masks", []) + inherited}
        camera.sealed_source, camera.shown_source = SecretBox(settings).encrypt(source), redact(source)
        camera.removed = False
    tell_runner(session, camera.name)


def rename_camera(session: Session, settings: Settings, name: str, new_name: str) -> None:
    if (new_name := camera_name(new_name)) == name:
        return
    _refuse_if_written(get_camera(session, name), settings, "Rename it there: it keeps its data by its source.")
    if (holder := session.get(CameraRow, new_name)) and holder.removed:
        raise ConflictError(f"The data of a removed camera is kept under the name {new_name!r}. Choose another name.")
    if new_name in settings.cameras:
        raise ConflictError(f"There is already a camera named {new_name!r}. Choose another name.")
    registry.rename_camera(session, name, new_name)


def remove_camera(store: Store, settings: Settings, name: str, user: str | None, *, keep_data: bool) -> None:
    """The source and its password are forgotten either way."""
    with store.writing() as session:
        camera = get_camera(session, name)
        _refuse_if_written(camera, settings, "Take it out there first, or pause it.")
        camera.removed, camera.sealed_source, camera.shown_source = True, None, None
    if not keep_data:
        erasing.delete_camera(store, name, user)


def _refuse_if_written(camera: CameraRow, settings: Settings, advice: str) -> None:
    if config_keys(camera, settings) is not None:
        raise ConflictError(f"{camera.name} is named in the config file or on the command line. {advice}")


def _place(source: str | None) -> str | None:
    return CameraUrl.parse(source).without_login if source and is_url(source) else source
