"""Trains a camera's next model version and puts it through the gate."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from edgewatch.config.site import Settings
from edgewatch.errors import EdgewatchError
from edgewatch.learn.calibration import Calibration, fit_calibration
from edgewatch.learn.contest import Contest
from edgewatch.learn.examples import Example
from edgewatch.learn.gate import GateReport, OnProgress, choose_frames, compare, judge
from edgewatch.learn.lessons import Lesson
from edgewatch.learn.plan import Plan, make_plan
from edgewatch.learn.roles import assign_roles, hand_back
from edgewatch.learn.splits import Split, group_moments, split_examples
from edgewatch.learn.suspects import Opinions, Suspect, find_suspects, without
from edgewatch.learn.training import Trainer
from edgewatch.types import Detections
from edgewatch.vision.cards import DetectorCard
from edgewatch.vision.detector import Detector, open_detector
from edgewatch.vision.embedder import load_embedder

_FOLD_SHARE = 0.6
"""Of the views, and half of it of the steps, for the heads that serve only to judge."""
_MOST_HELD_OUT_FRAMES, _MOST_STOCK_FRAMES, _MOST_EARLIER_FRAMES = 300, 40, 15

Answers = dict[Example, Detections]


@dataclass(frozen=True, eq=False)
class Candidate:
    onnx: bytes
    card: DetectorCard
    report: GateReport
    suspects: list[Suspect]
    """Left out of its training."""


@threadpool_limits.wrap(limits=1, user_api="blas")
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
    trainer = Trainer(examples, classes, plan, embedder)

    split = split_examples(examples, settings.timezone)
    unverified = [name for name in roles.own if _is_confined(name, split)]
    lessons, by_part = _cross_validate(trainer, plan, split, settings, stage)
    by_part = [{_blind_to(unverified, example): found for example, found in part.items()} for part in by_part]
    held_out = _calibrate_across(by_part)

    contest = Contest(live, stock, {name for example in examples for name in example.classes}, guarded)
    judged = choose_frames(list(held_out), _MOST_STOCK_FRAMES if contest.runs_stock(roles) else len(held_out))
    contest.hear(judged, stage("Running the live version", 0.45, 0.65))
    roles, handed_back = hand_back(roles, contest.live_roles, compare(contest.trials(held_out, roles)), stock.classes)
    suspects = find_suspects([Opinions(one, found, contest.live_boxes(one)) for one, found in held_out.items()])

    tainted = {suspect.example_id for suspect in suspects}
    lessons = [lesson for lesson in lessons if not lesson.drawn_from & tainted]
    clean = [without(example, suspects) for example in examples]
    lessons += trainer.lessons(clean, max(plan.views - len(lessons), 1), stage("Preparing all frames", 0.65, 0.8))
    head = trainer.fit(lessons, plan.steps, stage("Training on all frames", 0.8, 0.95))
    calibration = fit_calibration([answer for part in by_part for answer in part.items()])
    graph, card = trainer.export(head, calibration, roles.own, roles.also_stock)

    # The live version knows its own frames by heart, so only a candidate that also learnt them can be compared there.
    learnt = [example for example in clean if example.seen_by_live or not held_out]
    earlier = choose_frames(learnt, _MOST_EARLIER_FRAMES)
    final = open_detector("the candidate", graph, card, settings.inference)
    contest.hear(earlier, stage("Checking that nothing is forgotten", 0.95, 1))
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


def _cross_validate(
    trainer: Trainer,
    plan: Plan,
    split: Split,
    settings: Settings,
    stage: Callable[[str, float, float], Callable[[float], None]],
) -> tuple[list[Lesson], list[Answers]]:
    """The lessons made, and for each part the answers on its new frames of a head that saw none of the part."""
    groups = [group for group in (*split.parts, split.rest) if group]
    if len(groups) < 2:
        return [], []
    # A small part gets more than its share, because it may hold all there is of a class or a light.
    shares = [math.sqrt(len(group)) for group in groups]
    lessons = []
    for index, group in enumerate(groups):
        count = math.ceil(plan.views * _FOLD_SHARE * shares[index] / sum(shares))
        on_step = stage("Preparing the frames", 0.2 * index / len(groups), 0.2 * (index + 1) / len(groups))
        lessons.append(trainer.lessons(group, count, on_step))

    answers = []
    for index, part in enumerate(split.parts):
        start, end = (0.2 + 0.25 * number / len(split.parts) for number in (index, index + 1))
        others = [lesson for number, made in enumerate(lessons) if number != index for lesson in made]
        head = trainer.fit(others, round(plan.steps * _FOLD_SHARE * 0.8), stage("Cross-validating", start, end))
        detector = open_detector("a fold", *trainer.export(head, Calibration(), trainer.classes), settings.inference)
        new = choose_frames([one for one in part if not one.seen_by_live], _MOST_HELD_OUT_FRAMES // len(split.parts))
        answers.append({example: detector.detect(example.picture) for example in new})
    return [lesson for made in lessons for lesson in made], answers


def _calibrate_across(by_part: list[Answers]) -> Answers:
    """Each part is calibrated on the others, so that no frame tunes the answers that it judges."""
    calibrated = {}
    for part in by_part:
        calibration = fit_calibration([answer for other in by_part if other is not part for answer in other.items()])
        calibrated |= {example: calibration(found) for example, found in part.items()}
    return calibrated


def _is_confined(name: str, split: Split) -> bool:
    """Whether all its boxes lie in one part, so that no head that knows the class can be tried on it."""
    showing = [group for group in (*split.parts, split.rest) if any(name in one.truth.labels for one in group)]
    if showing == [split.rest]:
        return len(group_moments([one for one in split.rest if name in one.truth.labels])) == 1
    return len(showing) == 1


def _blind_to(unverified: Collection[str], example: Example) -> Example:
    """Missing an unverified class is no mistake of a head that never saw it. Finding it elsewhere is."""
    return replace(example, classes=example.classes - set(unverified).intersection(example.truth.labels))
