"""Does the stock detector lose anything by running in 8-bit integers? Takes about two minutes."""

import time

from edgewatch.config import InferenceSettings
from edgewatch.core.wall_clock import utc_now
from edgewatch.datasets.formats.reading import read_labels
from edgewatch.inference.detector import STOCK_DETECTOR, load_detector
from edgewatch.review.examples import Example
from edgewatch.sources.images import read_image
from edgewatch.training.scores import mark, score
from tests.support import needs

VARIANTS = {
    "32-bit floats": {"full_precision": True},
    "32-bit floats, at a size of 790 in place of 800": {"full_precision": True, "detector_size": 790},
    "8-bit integers": {},
}


def main() -> None:
    examples = [
        Example(
            "",
            read_image(image.path),
            utc_now(),
            None,
            None,
            image.boxes,
            frozenset(image.classes),
            left_out=image.crowds,
        )
        for image in read_labels(needs.footage("coco-50/instances.json")).images
    ]
    print("| Arithmetic | AP50 | Precision | Recall | CPU ms a picture |\n|---|---|---|---|---|")
    for name, settings in VARIANTS.items():
        detector, started = load_detector(STOCK_DETECTOR, InferenceSettings(threads=1, **settings)), time.process_time()
        scores = score(
            [mark(example, detector.detect(example.picture), detector.confidence_threshold) for example in examples]
        )
        cost = 1000 * (time.process_time() - started) / len(examples)
        print(f"| {name} | {scores.ap:.3f} | {scores.precision:.3f} | {scores.recall:.3f} | {cost:.0f} |", flush=True)


if __name__ == "__main__":
    main()
