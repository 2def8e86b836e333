"""A rule that has had no answer for too long is blind, and this module says why in words for its alert."""

from collections.abc import Mapping

from edgewatch.analysis.tracking.tracker import DETECTOR
from edgewatch.core.types import Frame, Reason
from edgewatch.runtime.camera.detecting import WORDS, Detecting


def why_blind(
    label: str | None,
    problem: str | None,
    fault: Reason | None,
    latest: Frame | None,
    detectors: Mapping[str, Detecting],
) -> str:
    """Return the likeliest cause for a rule on `label`. `problem` is the source's, and `fault` the picture's."""
    if problem:
        return f"the camera gives no pictures. {problem}"
    if fault:
        return f"the camera is {fault}"
    if label is not None:
        return _why_undetected(label, detectors[DETECTOR], detectors[WORDS])
    if latest is None or latest.score is None:
        return "the camera's picture has a fault"
    if latest.score.learning:
        return "the camera is still learning what is usual"
    return "this machine is too slow for its cameras"


def _why_undetected(label: str, first: Detecting, words: Detecting) -> str:
    if first.problem:
        return f"the detector has failed. {first.problem}"
    if (model := first.model) is None:
        return "the detector is still loading"
    if label not in model.detector.classes:
        if words.problem:
            return f"the detector for typed words is not ready. {words.problem}"
        model = words.model or model
    return "the detector is late" if model.knows(label) else model.why_unknown(label)
