"""What a running daemon takes from settings that were read again."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from edgewatch.config.camera import CameraSettings
from edgewatch.config.site import Settings
from edgewatch.errors import EdgewatchError

_RELOADABLE = ("learning", "retention", "notifications")


def reloaded(running: Settings, read: Settings, earlier: Iterable[tuple[str, CameraSettings]] = ()) -> Settings:
    """Return the settings to go on with. `earlier` has the cameras that reloads before this one took away."""
    if running.cameras and not read.cameras:
        raise EdgewatchError("It names no camera, so it may be half written. Restart to go on without any.")
    known = [*earlier, *running.cameras.items()]
    cameras = {name: _with_earlier_masks(name, camera, known) for name, camera in read.cameras.items()}
    return running.model_copy(update={key: getattr(read, key) for key in _RELOADABLE} | {"cameras": cameras})


def _with_earlier_masks(name: str, camera: CameraSettings, known: list[tuple[str, CameraSettings]]) -> CameraSettings:
    """A half-written file looks like one whose masks were removed. Only `privacy_masks: []` cannot be that."""
    masks = list(camera.privacy_masks)
    if not masks and "privacy_masks" in camera.model_fields_set:
        return camera
    cameras = dict(known)
    for old in [cameras[name]] if name in cameras else [one for one in cameras.values() if one.source == camera.source]:
        masks += [mask for mask in old.privacy_masks if mask not in masks]
    if masks == camera.privacy_masks:
        return camera
    return camera.model_copy(update={"privacy_masks": masks})


def changed_keys(before: BaseModel, after: BaseModel) -> Iterator[str]:
    """Such as `mqtt.host`. Never the values, which may be secret."""
    for key in type(before).model_fields:
        old, new = getattr(before, key), getattr(after, key)
        if isinstance(old, BaseModel) and isinstance(new, BaseModel):
            yield from (f"{key}.{inner}" for inner in changed_keys(old, new))
        elif key == "cameras" and old.keys() == new.keys():
            yield from (f"cameras.{name}.{inner}" for name in old for inner in changed_keys(old[name], new[name]))
        elif old != new:
            yield key


def summary(before: Settings, after: Settings) -> str:
    old, new = before.cameras, after.cameras
    changed = [name for name in new if name in old and old[name] != new[name]]
    groups = {
        "Added": [name for name in new if name not in old],
        "Changed": changed + [key for key in changed_keys(before, after) if not key.startswith("cameras")],
        "Removed": [name for name in old if name not in new],
    }
    return " ".join(f"{verb} {', '.join(names)}." for verb, names in groups.items() if names) or "Nothing was changed."
