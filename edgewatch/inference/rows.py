"""A detector's answer as `edgewatch detect` writes it."""

from typing import Any

from edgewatch.core.geometry import from_crop, to_pixels
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Box, Sample
from edgewatch.inference.detector import Detector


def detection_row(sample: Sample, detector: Detector, crop: Box) -> dict[str, Any]:
    """The confident boxes, in pixels of the whole source."""
    found = detector.detect(cropped(sample.picture, crop))
    found = found[found.confidence >= detector.confidence_threshold]
    boxes = to_pixels(from_crop(found.xyxy, crop), sample.picture.size_wh).tolist()
    return {
        "source": sample.source,
        "time": sample.time.isoformat(),
        "model": detector.name,
        "detections": [
            {"label": label, "confidence": round(confidence, 4), "xyxy": [round(edge, 1) for edge in box]}
            for label, confidence, box in zip(found.labels, found.confidence.tolist(), boxes, strict=True)
        ],
    }
