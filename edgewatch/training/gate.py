"""The gate: a candidate replaces the live version only if it is better and no slice is clearly worse."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

import numpy as np
from pydantic import BaseModel

from edgewatch.inference.detector import Detector
from edgewatch.inference.joined import narrowed
from edgewatch.review.examples import Example
from edgewatch.review.wording import counted
from edgewatch.training.scores import MatchedBoxes, Scores, mark, score

OnProgress = Callable[[float, str], None]
"""Takes the share done and what is being done."""

MOST_JUDGED_FRAMES = 60
_LEAST_AP = 0.3
"""Under it the labels contradict each other, and beating the live version on them means nothing."""
_ONE_SIDED_95 = 1.64


class GateSlice(BaseModel):
    """Both models' scores on one group of frames or boxes."""

    kind: Literal["overall", "class", "light", "earlier"]
    """`earlier` is one class on frames that both models were trained on: it can show only forgetting."""
    name: str
    frames: int
    boxes: int
    live: Scores
    candidate: Scores
    worse: bool


class GateReport(BaseModel):
    """The gate's decision with its grounds, as it is stored with a version."""

    version: Literal[1] = 1
    promote: bool
    reason: str
    split: str
    frames: int
    slices: list[GateSlice]
    unverified: list[str] = []
    advice: list[str] = []


@dataclass(frozen=True, eq=False)
class PairedAnswers:
    """Both models' answers on one frame."""

    example: Example
    live: MatchedBoxes
    candidate: MatchedBoxes
    held_out: bool = True


def gate(
    examples: Sequence[Example], candidate: Detector, live: Detector, on_progress: OnProgress = lambda *_: None
) -> GateReport:
    """Judges a ready detector on frames that it was not trained on: if it can, ones new to the live version too."""
    chosen = choose_frames(
        [example for example in examples if not example.seen_by_live] or examples, MOST_JUDGED_FRAMES
    )
    checked = sorted({name for example in examples for name in example.classes})

    def marked(example: Example, detector: Detector) -> MatchedBoxes:
        # As on the camera, a car still counts where a class that is not looked for scores higher.
        return mark(
            example,
            narrowed(detector.detect(example.picture), checked, detector.confidence_threshold),
            detector.confidence_threshold,
        )

    trials: list[PairedAnswers] = []
    for example in chosen:
        on_progress(len(trials) / len(chosen), "Comparing with the live version")
        trials.append(PairedAnswers(example, marked(example, live), marked(example, candidate)))
    return judge(trials, "on checked frames")


def choose_frames(examples: Sequence[Example], count: int) -> list[Example]:
    """At most `count`, taken in turn from each mix of classes and light so that the rare ones are among them."""
    kinds = defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(examples)):
        kinds[frozenset(examples[index].truth.labels), examples[index].light].append(examples[index])
    return [example for example in chain(*zip_longest(*kinds.values())) if example][:count]


def compare(trials: Sequence[PairedAnswers]) -> list[GateSlice]:
    """Overall first, then by class and by light."""
    held_out = [trial for trial in trials if trial.held_out]
    slices = [_slice("overall", "all", held_out), *_by_class("class", held_out)]
    for light in sorted({trial.example.light for trial in held_out if trial.example.light}):
        slices.append(_slice("light", light, [trial for trial in held_out if trial.example.light == light]))
    return slices + _by_class("earlier", [trial for trial in trials if not trial.held_out])


def judge(
    trials: Sequence[PairedAnswers], split: str, unverified: Sequence[str] = (), new: Collection[str] = ()
) -> GateReport:
    """`new` are the classes that only the candidate has."""
    slices = compare(trials)
    promote, reason = _decide(slices, [name for name in unverified if name in new])
    advice = [
        _advise(part) for part in slices if part.kind != "overall" and (part.worse or (not promote and _weak(part)))
    ]
    advice += [f"Label {name} in another item, so that it can be verified." for name in unverified]
    if not promote and not advice:
        advice = ["Label frames on which the live version is wrong, from several days if you can."]
    return GateReport(
        promote=promote,
        reason=reason,
        split=split,
        frames=slices[0].frames,
        slices=slices,
        unverified=list(unverified),
        advice=list(dict.fromkeys(advice)),
    )


def _decide(slices: list[GateSlice], new_unverified: list[str]) -> tuple[bool, str]:
    overall = slices[0]
    live, candidate = overall.live.mistakes, overall.candidate.mistakes
    if worse := next((part for part in reversed(slices) if part.worse), None):
        where = {"overall": "overall", "earlier": f"on {worse.name} in frames that it was trained on"}
        return False, f"It is clearly worse {where.get(worse.kind, f'on {worse.name}')}: {_tally(worse)}."
    tally = f"{_tally(overall)} on {counted(overall.frames, 'held-out frame')}"
    if overall.candidate.ap is not None and overall.candidate.ap < _LEAST_AP:
        return False, f"It agrees too little with held-out labels (AP {overall.candidate.ap:.2f}) to be trusted."
    if candidate < 0.95 * live and (overall.candidate.ap or 0) >= (overall.live.ap or 0) - 0.05:
        return True, f"It is better: {tally}."
    if new_unverified:
        return True, f"It adds {', '.join(new_unverified)}, and nothing else is clearly worse."
    if not overall.frames:
        return False, "No new checked frames could be held out, so it cannot be shown to be better."
    return False, f"It is not clearly better: {tally}."


def _tally(part: GateSlice) -> str:
    return f"{counted(part.candidate.mistakes, 'mistake')} against the live version's {part.live.mistakes}"


def _by_class(kind: Literal["class", "earlier"], trials: Sequence[PairedAnswers]) -> list[GateSlice]:
    slices = []
    for name in sorted({name for trial in trials for name in trial.example.classes}):
        checked = [trial for trial in trials if name in trial.example.classes]
        part = _slice(
            kind, name, [PairedAnswers(t.example, t.live.only(name), t.candidate.only(name)) for t in checked]
        )
        if part.boxes or part.live.mistakes or part.candidate.mistakes:
            slices.append(part)
    return slices


def _slice(
    kind: Literal["overall", "class", "light", "earlier"], name: str, trials: Sequence[PairedAnswers]
) -> GateSlice:
    live, candidate = score([trial.live for trial in trials]), score([trial.candidate for trial in trials])
    boxes = sum(len(trial.live.truth) for trial in trials)
    # Mistakes come by chance too, so the extra ones must be more than chance gives, and enough to matter.
    extra = candidate.mistakes - live.mistakes
    worse = extra > max(0.05 * boxes, _ONE_SIDED_95 * math.sqrt(candidate.mistakes + live.mistakes))
    return GateSlice(kind=kind, name=name, frames=len(trials), boxes=boxes, live=live, candidate=candidate, worse=worse)


def _weak(part: GateSlice) -> bool:
    return part.kind != "earlier" and part.candidate.mistakes > max(2, 0.3 * part.boxes)


def _advise(part: GateSlice) -> str:
    if part.kind == "earlier":
        return f"Check the newest labels of {part.name}: they may contradict the earlier ones."
    if part.kind == "light":
        return f"Label more frames in this light: {part.name}."
    missed = part.boxes * (1 - (part.candidate.recall or 0))
    if missed > part.candidate.mistakes / 2:
        return f"Label more frames that show {part.name}: it is often missed."
    return f"Check the boxes of {part.name}, and label frames with things that are mistaken for it."
