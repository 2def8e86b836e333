"""The live version against a candidate, each joined with the stock detector as it would run on the camera."""

from collections.abc import Callable, Collection, Mapping, Sequence

from edgewatch.core.types import Detections
from edgewatch.inference.cards import TAUGHT_THRESHOLD
from edgewatch.inference.detector import CardDetector, Detector
from edgewatch.inference.joined import JoinedDetector, join, narrowed
from edgewatch.review.examples import Example
from edgewatch.training.gate import PairedAnswers
from edgewatch.training.roles import Roles
from edgewatch.training.scores import mark


class Contest:
    """Compares a candidate with the live version. Each detector runs at most once a frame, as the stock one is slow."""

    def __init__(self, live: Detector, stock: Detector, checked: Collection[str], guarded: Collection[str]) -> None:
        self._stock, self._checked, self._guarded = stock, checked, guarded
        self._wanted = live.wanted if isinstance(live, JoinedDetector) else live.classes
        own = live.own if isinstance(live, JoinedDetector) else live
        self._own = None if own.name == stock.name else own
        teaching = own.card.teaching if isinstance(own, CardDetector) else None
        self._own_is_taught = teaching is not None
        self.live_roles = Roles(own.classes if self._own else (), teaching.also_stock if teaching else ())
        self._live_answers: dict[Example, Detections] = {}
        self._stock_answers: dict[Example, Detections] = {}
        self._live_threshold = own.confidence_threshold

    def runs_stock(self, roles: Roles) -> bool:
        return any(one.from_stock(self._checked, self._stock.classes) for one in (roles, self.live_roles))

    def lost_classes(self, roles: Roles) -> list[str]:
        """What a model trained elsewhere finds and neither the labels nor the stock detector know."""
        kept = {*roles.own, *self._stock.classes}
        return [] if self._own_is_taught else sorted(set(self.live_roles.own).intersection(self._wanted) - kept)

    def run_live(self, examples: Sequence[Example], on_step: Callable[[float], None]) -> None:
        """Takes the live version's answers. Only these frames are judged."""
        for done, example in enumerate(examples):
            on_step(done / len(examples))
            own = self._own.detect(example.picture) if self._own else Detections.empty()
            self._live_answers[example] = self._joined(example, own, self._live_threshold, self.live_roles)

    def live_boxes(self, example: Example) -> Detections | None:
        found = self._live_answers.get(example)
        return None if found is None else found[found.confidence >= self._live_threshold]

    def trials(self, answers: Mapping[Example, Detections], roles: Roles, held_out: bool = True) -> list[PairedAnswers]:
        """`answers` are the candidate's own."""
        trials = []
        for example, found in answers.items():
            if example in self._live_answers:
                joined = self._joined(example, narrowed(found, roles.own, TAUGHT_THRESHOLD), TAUGHT_THRESHOLD, roles)
                live = mark(example, self._live_answers[example], self._live_threshold)
                trials.append(PairedAnswers(example, live, mark(example, joined, TAUGHT_THRESHOLD), held_out))
        return trials

    def _joined(self, example: Example, own: Detections, threshold: float, roles: Roles) -> Detections:
        classes = roles.from_stock(self._checked, self._stock.classes)
        if example.classes.isdisjoint(classes):
            return own
        if example not in self._stock_answers:
            self._stock_answers[example] = self._stock.detect(example.picture)
        stock = narrowed(self._stock_answers[example], classes, self._stock.confidence_threshold)
        return join(own, threshold, stock, self._stock.confidence_threshold, self._guarded)
