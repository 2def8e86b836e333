"""What a running daemon takes from settings that were read again."""

from collections.abc import Iterator

from pydantic import BaseModel

from edgewatch.config.site import Settings

_RELOADABLE = ("cameras", "learning", "retention", "notifications")


def reloaded(running: Settings, read: Settings) -> Settings:
    return running.model_copy(update={key: getattr(read, key) for key in _RELOADABLE})


def changed_keys(before: BaseModel, after: BaseModel) -> Iterator[str]:
    """Such as `mqtt.host`. Never the values, which may be secret."""
    for key in type(before).model_fields:
        old, new = getattr(before, key), getattr(after, key)
        if isinstance(old, BaseModel) and isinstance(new, BaseModel):
            yield from (f"{key}.{inner}" for inner in changed_keys(old, new))
        elif old != new:
            yield key


def summary(before: Settings, after: Settings) -> str:
    old, new = before.cameras, after.cameras
    changed = [name for name in new if name in old and old[name] != new[name]]
    groups = {
        "Added": [name for name in new if name not in old],
        "Changed": changed + [key for key in changed_keys(before, after) if key != "cameras"],
        "Removed": [name for name in old if name not in new],
    }
    return " ".join(f"{verb} {', '.join(names)}." for verb, names in groups.items() if names) or "Nothing was changed."
