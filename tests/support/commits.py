"""What a daemon committed of clips, history and notifications before it was killed, and whether it is all there."""

import base64
import io
import json
import zlib
from collections import Counter

import av
from sqlalchemy import select

from edgewatch.core.pictures import decode_image
from edgewatch.integrations.notifications.notifier import QUEUES
from edgewatch.storage.database.records import MEDIA, PERIOD
from edgewatch.storage.database.tables.history import PeriodRow, RegionRow
from edgewatch.storage.database.tables.media import MediaKind, MediaRow

CLIP_FRAMES = 20


class Commits:
    """A file with a line for each record that the journal has taken. It outlives the daemons that write it."""

    def __init__(self, path):
        self._path = path

    def note(self, changes):
        noted = [
            {"what": "notification" if one.queue.startswith(QUEUES) else "event", "id": one.body["payload"]["id"]}
            for one in changes.outbox
        ]
        for record in changes.writes:
            if record.kind == MEDIA.name:
                noted.append({"what": record.body["kind"], "id": record.body["key"], "crc": zlib.crc32(record.data)})
            elif record.kind == PERIOD.name:
                noted.append({"what": "period", "id": record.body["start"]})
        with self._path.open("ab", buffering=0) as file:
            file.write("".join(json.dumps(line) + "\n" for line in noted).encode())

    def of(self, what):
        """Their checksums, or None for what has no file, by id."""
        lines = map(json.loads, self._path.read_text().splitlines())
        return {line["id"]: line.get("crc") for line in lines if line["what"] == what}


def check_clips_and_history(store, commits):
    with store.reading() as session:
        rows = session.scalars(select(MediaRow).where(MediaRow.kind.in_([MediaKind.CLIP, MediaKind.HISTORY]))).all()
        periods = set(session.scalars(select(PeriodRow.start)))
        regions = [(key, *xyxy) for key, xyxy in session.execute(select(RegionRow.key, RegionRow.xyxy))]
    files = {row.key: store.files.get(row.key) for row in rows}
    committed = commits.of(MediaKind.CLIP) | commits.of(MediaKind.HISTORY)
    assert committed.items() <= {key: zlib.crc32(data) for key, data in files.items()}.items(), "lost or altered"
    assert commits.of("period").keys() <= periods, "counts were lost"
    assert not _repeats((row.kind, row.item_id or row.time) for row in rows), "stored twice"
    assert not _repeats(regions), "indexed twice"
    assert {row.key for row in rows if row.indexed} == {key for key, *_ in regions}, "half indexed"
    assert {key for key in store.files.sizes("frames") if "-clip" in key or "-history" in key} == files.keys()
    for row in rows:
        if row.kind == MediaKind.CLIP:
            with av.open(io.BytesIO(files[row.key])) as clip:
                assert len(list(clip.decode(video=0))) == CLIP_FRAMES
        else:
            assert decode_image(files[row.key]).size


def check_notifications(hook):
    """Returns how many events came again, as one may that was sent just before a kill, and then with the same id."""
    events = hook.events
    by_id = {event["id"]: event for event in events}.values()
    assert not _repeats((one["type"], one["kind"], one.get("item"), one["time"]) for one in by_id), "raised twice"
    assert all(decode_image(base64.b64decode(one["picture"])).size for one in events if "regions" in one)
    return len(events) - len(by_id)


def _repeats(values):
    return [value for value, count in Counter(values).items() if count > 1]
