"""The model of the second look, which all cameras share. It runs on a thread of its own, so no camera waits for it."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.pictures import ArrayPicture
from edgewatch.errors import EdgewatchError
from edgewatch.inference.text_image import LOGIT_SCALE, load_siglip, siglip_status
from edgewatch.review.second_look.judgement import Judge, RegionJudgement
from edgewatch.review.second_look.vocabulary import PHRASES

logger = logging.getLogger(__name__)

_MOST_WAITING = 16
"""Each holds two pictures. More than this at once means that the machine cannot keep up."""
_MEANWHILE = "Until then, weather and light are listed, and titles name nothing."


class SecondLookModel:
    """Thread-safe. With no settings there is no model, and every item is listed."""

    def __init__(self, settings: InferenceSettings | None, *, live: bool = True) -> None:
        """Unless it is `live`, it downloads and answers on the caller's thread, so that a replay can be repeated."""
        self._settings, self._live = settings, live
        self._thread = ThreadPoolExecutor(1, "second look")
        self._judge: Judge | None = None
        self._waiting: set[Future[RegionJudgement | None]] = set()
        self._failure: str | None = None
        self.was_late = False
        """The latest item was listed before its answer came."""

    @property
    def problem(self) -> str | None:
        """Why items are being listed without a second look, in sentences for the page."""
        if self._settings is None:
            return None
        if self._live and self._judge is None and not (status := siglip_status(self._settings)).ready:
            return f"{status.message} {_MEANWHILE}"
        if self._failure:
            return f"The second look has failed. {self._failure}"
        if self.was_late:
            return "This machine was too busy to take a second look at the last item in time, so it was listed first."
        return None

    def start(self) -> None:
        """Begin the download, if one is needed. It returns at once."""
        if self._settings and self._live and siglip_status(self._settings).ready:
            self._thread.submit(self._answer, lambda _: None)

    def ask(self, question: Callable[[Judge], RegionJudgement]) -> Future[RegionJudgement | None] | None:
        """None while there is no model to ask. The answer is None if the model fails."""
        if self._settings is None:
            return None
        if not self._live:
            answered: Future[RegionJudgement | None] = Future()
            answered.set_result(None if self._failure and self._judge is None else self._answer(question))
            return answered
        if self._judge is None and not siglip_status(self._settings).ready:
            return None
        if len(self._waiting) >= _MOST_WAITING:
            self.was_late = True
            return None
        self._waiting.add(future := self._thread.submit(self._answer, question))
        future.add_done_callback(self._waiting.discard)
        return future

    def close(self) -> None:
        self._settings = None
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _answer(self, question: Callable[[Judge], RegionJudgement | None]) -> RegionJudgement | None:
        try:
            if self._judge is None and self._settings:
                self._judge = load_judge(self._settings)
            answer = question(self._judge) if self._judge else None
        except Exception as error:  # Whatever goes wrong here, the item must still be listed.
            is_expected = isinstance(error, EdgewatchError)
            before, self._failure = self._failure, str(error) if is_expected else "The log says why."
            if self._failure != before:
                logger.warning("Items are listed without a second look: %s", error, exc_info=not is_expected)
            return None
        self._failure = None
        return answer


def load_judge(settings: InferenceSettings) -> Judge:
    """It blocks while the model is downloaded."""
    model = load_siglip(settings)
    phrases = LOGIT_SCALE * model.embed_phrases(PHRASES)
    return Judge(lambda images: model.embed_pictures([ArrayPicture(image) for image in images]), phrases)
