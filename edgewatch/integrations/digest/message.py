"""The digest in words, and as a notification."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo

from edgewatch.core.geometry import to_fractions
from edgewatch.integrations.digest.summary import Digest, DigestItem, summarise
from edgewatch.integrations.events import snapshot
from edgewatch.integrations.notifications.messages import Message, contact_sheet
from edgewatch.storage.database.review import get_frame
from edgewatch.storage.database.store import Store
from edgewatch.storage.errors import NotFoundError

_MOST_LINES = 8
_COUNT_WORDS = {
    "rule": ("rule alert", "rule alerts"),
    "far": ("unusual thing", "unusual things"),
    "doubt": ("unsure detection", "unsure detections"),
    "audit": ("spot check", "spot checks"),
    "weather": ("change of weather or light", "changes of weather or light"),
}


def digest_title(digest: Digest) -> str:
    return f"Digest for {digest.day:%A} {digest.day.day} {digest.day:%B %Y}"


def digest_summary(digest: Digest) -> str:
    """The day in one line."""
    if not digest.watched_cameras:
        return "No camera was watched."
    if digest.is_quiet:
        cameras = "the one camera" if digest.watched_cameras == 1 else f"all {digest.watched_cameras} cameras"
        return f"A quiet day: nothing to report from {cameras}."
    counts = [f"{n} {_COUNT_WORDS[kind][n != 1]}" for kind, n in digest.counts.items() if n]
    waiting = f" Waiting for review: {digest.open_items}." if digest.open_items else ""
    return f"{', '.join(counts)}.{waiting}" if counts else "Nothing unusual was seen."


def digest_text(digest: Digest, timezone: ZoneInfo) -> str:
    return "\n\n".join([digest_summary(digest), *(() if digest.is_quiet else _sections(digest, timezone))])


def digest_message(
    store: Store, timezone: ZoneInfo, day: date, base_url: str, cameras: Collection[str], runner_id: str | None
) -> Message:
    """Its pictures are read now, so they have the masks that their cameras have now."""
    with store.reading() as session:
        digest = summarise(session, timezone, day, cameras, runner_id)
    return Message(
        "digest",
        digest_title(digest),
        digest_text(digest, timezone),
        f"{base_url}/#/digest?day={day}",
        contact_sheet([_picture(store, item) for item in digest.top_items]),
        digest=digest.model_dump(mode="json"),
        id=f"digest-{day}" + (f"-{runner_id[:8]}" if runner_id else ""),
    )


def _sections(digest: Digest, timezone: ZoneInfo) -> Iterator[str]:
    def clock(time: datetime) -> str:
        local = time.astimezone(timezone)
        return f"{local:%H:%M}" if local.date() == digest.day else f"{local.day} {local:%b %H:%M}"

    longest_first = sorted(digest.blind_seconds.items(), key=lambda pair: -pair[1])
    sections = {
        "Top items": [f"{n}. {clock(one.time)} {one.camera}: {one.title}" for n, one in enumerate(digest.top_items, 1)],
        "Faults": [
            f"{one.camera}: {one.fault} from {clock(one.time)}"
            + (f" to {clock(one.until)}" if one.until else ", and it still is")
            for one in digest.faults
        ],
        "Not watched": [f"{camera}: {_duration(seconds)}" for camera, seconds in longest_first],
        "Most in view at once": [
            f"{camera}: {', '.join(f'{label} {n}' for label, n in peaks.items())}"
            for camera, peaks in digest.peak_objects.items()
        ],
        "Models": [f"{clock(one.time)} {one.camera}: {one.message}" for one in digest.model_changes],
    }
    for heading, lines in sections.items():
        if lines:
            rest = [f"And {len(lines) - _MOST_LINES} more."] if len(lines) > _MOST_LINES else []
            yield "\n".join([f"{heading}:", *lines[:_MOST_LINES], *rest])


def _duration(seconds: int) -> str:
    hours, minutes = divmod(max(1, round(seconds / 60)), 60)
    return " ".join(f"{n} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)


def _picture(store: Store, item: DigestItem) -> bytes | None:
    with suppress(NotFoundError, FileNotFoundError, ValueError):  # It was erased meanwhile, or is damaged.
        if item.frame_id and item.size_wh:
            with store.reading() as session:
                key = get_frame(session, item.frame_id).image
            return snapshot(store.pictures.picture(key), to_fractions(item.regions, item.size_wh).tolist())
    return None
