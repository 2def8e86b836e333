"""Which outbox records an event becomes."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Protocol

from edgewatch.integrations.events import QUEUED_EVENT, Event, EventType, QueuedEvent, snapshot
from edgewatch.integrations.topics import topic
from edgewatch.storage.journal.journal import OUTBOX, Record


class Sink(Protocol):
    """A receiver of events, with a queue of its own in the journal."""

    @property
    def queue(self) -> str: ...

    def wants(self, event: Event) -> bool: ...


class BrokerSink:
    """The MQTT broker, which gets every event."""

    queue = OUTBOX

    def wants(self, event: Event) -> bool:
        return True


class Router:
    """Turns events into records for the caller to commit. It does no I/O, and any thread may call it."""

    def __init__(self, sinks: Sequence[Sink] = ()) -> None:
        self.sinks = sinks
        """Replaced as a whole when the settings change."""
        self.alert_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """By camera and kind, since the start."""

    @property
    def has_sinks(self) -> bool:
        return bool(self.sinks)

    def records(self, event: Event) -> list[Record]:
        """One for each sink that wants the event. They belong in `Changes.outbox`, in the same commit as the item."""
        queues = [sink.queue for sink in self.sinks if sink.wants(event)]
        if not queues:
            return []
        if event.type is EventType.ALERT:
            self.alert_counts[event.camera][event.kind] += 1
        body = QUEUED_EVENT.dump(QueuedEvent(topic(event.camera, event.type, event.kind), time.time(), event.payload()))
        frame = event.frame
        picture = snapshot(frame.sample.picture, [region.xyxy for region in frame.regions]) if frame else None
        return [Record(QUEUED_EVENT.name, body, picture, queue=queue) for queue in queues]
