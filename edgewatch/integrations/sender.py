"""The thread that empties one sink's queue."""

import logging
import threading
from abc import ABC, abstractmethod

from edgewatch.errors import EdgewatchError
from edgewatch.integrations.events import Event
from edgewatch.storage.journal.journal import Journal

logger = logging.getLogger(__name__)

_FIRST_BACK_OFF_SECONDS = 1.0
_IDLE_SECONDS = 20.0


class Sender(threading.Thread, ABC):
    """Sends one sink's records in order, and backs off while that fails, so that it holds up no other sink."""

    longest_back_off = 300.0

    def __init__(self, journal: Journal, queue: str, title: str) -> None:
        super().__init__(name=queue, daemon=True)
        self.queue = queue
        self.problem: str | None = None
        """Why the last try failed."""
        self._journal, self._title = journal, title
        self._news, self._interrupted = journal.has_news[queue], threading.Event()
        self._failures = 0
        self._is_stopping = False

    @abstractmethod
    def wants(self, event: Event) -> bool: ...

    @abstractmethod
    def send_next(self) -> float | None:
        """Returns the seconds until there may be more to send, or None if nothing waits."""

    @property
    def waiting(self) -> int:
        return self._journal.waiting(self.queue)

    def retry_now(self) -> None:
        self._interrupted.set()
        self._news.set()

    def stop(self) -> None:
        """Returns at once. What is being sent is finished."""
        self._is_stopping = True
        self.retry_now()

    def run(self) -> None:
        while True:
            self._news.clear()
            self._interrupted.clear()
            if self._is_stopping:
                return
            try:
                rest = self.send_next()
            except Exception as error:
                self._back_off(error)
            else:
                self._failures, self.problem = 0, None
                self._news.wait(_IDLE_SECONDS if rest is None else min(rest, _IDLE_SECONDS))

    def _back_off(self, error: Exception) -> None:
        # The words of an unexpected error may quote an address, which is a secret.
        why = str(error) if isinstance(error, EdgewatchError) else f"Sending failed with {type(error).__name__}."
        if why != self.problem and not self._is_stopping:
            logger.warning("%s: %s It is tried again.", self._title, why)
        self._failures, self.problem = self._failures + 1, why
        self._interrupted.wait(min(_FIRST_BACK_OFF_SECONDS * 2 ** min(self._failures - 1, 20), self.longest_back_off))
