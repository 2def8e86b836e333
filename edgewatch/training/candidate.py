"""Trains a camera's next model version and puts it through the gate."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from edgewatch.config.site import Settings
from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import DetectorCard
from edgewatch.inference.detector import Detector, open_detector
from edgewatch.inference.embedder import load_embedder
from edgewatch.review.examples import Example
from edgewatch.training.contest import Contest
from edgewatch.training.cross_validation import cross_validate
from edgewatch.training.gate import GateReport, OnProgress, choose_frames, compare, judge
from edgewatch.training.head_trainer import HeadTrainer
from edgewatch.training.plan import make_plan
from edgewatch.training.roles import assign_roles, hand_back
from edgewatch.training.splits import split_examples
from edgewatch.training.suspects import Predictions, Suspect, find_suspects, without

_MOST_STOCK_FRAMES, _MOST_EARLIER_FRAMES = 40, 15


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that may become a camera's next version, with the gate's report on it."""

    onnx: bytes
    card: DetectorCard
    report: GateReport
    suspects: list[Suspect]
    """Left out of its training."""


def build_candidate(
    examples: Sequence[Example],
    live: Detector,
    settings: Settings,
    on_progress: OnProgress = lambda *_: None,
    *,
    stock: Detector,
    guarded: Collection[str] = (),
) -> Candidate:
    """Cross-validates, leaves suspect labels out, and refits on the rest. `guarded` is as in `JoinedDetector`."""

    def stage(words: str, start: float, end: float) -> Callable[[float], None]:
        return lambda done: on_progress(start + min(done, 1) * (end - start), words)

    examples = [example for example in examples if example.areas and example.classes]
    classes = sorted({name for example in examples for name in example.truth.labels})
    if not classes:
        raise EdgewatchError("None of the checked frames has a box, so there is nothing to teach yet.")
    roles, advice = assign_roles(examples, stock.classes)
    if not roles.own:
        raise EdgewatchError(f"There are too few boxes to teach from yet. {' '.join(advice)}")
    on_progress(0, "Reading the labels")
    embedder = load_embedder(settings.inference)
    plan = make_plan(examples, roles.own, embedder)
    trainer = HeadTrainer(examples, classes, plan, embedder)

    split = split_examples(examples, settings.timezone)
    unverified = [name for name in roles.own if not split.can_verify(name)]
    validation = cross_validate(trainer, split, unverified, settings.inference, stage("Cross-validating", 0, 0.45))
    held_out = validation.answers

    contest = Contest(live, stock, {name for example in examples for name in example.classes}, guarded)
    judged = choose_frames(list(held_out), _MOST_STOCK_FRAMES if contest.runs_stock(roles) else len(held_out))
    contest.run_live(judged, stage("Running the live version", 0.45, 0.65))
    roles, handed_back = hand_back(roles, contest.live_roles, compare(contest.trials(held_out, roles)), stock.classes)
    suspects = find_suspects([Predictions(one, found, contest.live_boxes(one)) for one, found in held_out.items()])

    tainted = {suspect.example_id for suspect in suspects}
    embedded = [view for view in validation.embedded if not view.drawn_from & tainted]
    clean = [without(example, suspects) for example in examples]
    # Only these can paste one part's things into another's frames.
    fresh = max(plan.views - len(embedded), plan.views // 3)
    embedded += trainer.embed_views(clean, fresh, stage("Preparing all frames", 0.65, 0.8))
    head = trainer.fit(embedded, plan.steps, stage("Training on all frames", 0.8, 0.95))
    graph, card = trainer.export(head, validation.calibration, roles.own, roles.also_stock)

    # The live version knows its own frames by heart, so only a candidate that also learnt them can be compared there.
    learnt = [example for example in clean if example.seen_by_live or not held_out]
    earlier = choose_frames(learnt, _MOST_EARLIER_FRAMES)
    final = open_detector("the candidate", graph, card, settings.inference)
    contest.run_live(earlier, stage("Checking that nothing is forgotten", 0.95, 1))
    trials = contest.trials(held_out, roles)
    trials += contest.trials({example: final.detect(example.picture) for example in earlier}, roles, held_out=False)

    new = set(roles.own).difference(live.classes, stock.classes)
    how = f"cross-validated by {split.by}" if held_out else "nothing could be held out"
    report = judge(trials, how, [name for name in unverified if name in roles.own], new)
    report.advice += advice + handed_back
    if lost := contest.lost_classes(roles):
        report.promote, report.reason = False, f"It would no longer find {', '.join(lost)}."
        report.advice.insert(0, f"Label some frames that show {', '.join(lost)}.")
    return Candidate(graph, card, report, suspects)
