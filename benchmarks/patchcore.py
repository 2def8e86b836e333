"""anomalib's PatchCore on a subset of the walkway: its frame AUROC, and its CPU time for a picture.

It needs an environment of its own with `anomalib`: `python benchmarks/patchcore.py FOOTAGE_DIR`. The backbone is
ResNet-18, as in edgewatch, at anomalib's default input size, with a 2% coreset.
"""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from sklearn.metrics import roc_auc_score

FPS, REFERENCE_EVERY, TEST_EVERY = 10, 80, 10
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def frames(clip: Path, every: int) -> list[torch.Tensor]:
    video, images = cv2.VideoCapture(str(clip)), []
    while (read := video.read())[0]:
        images.append(read[1])
    scaled = ((cv2.resize(image, (256, 256))[..., ::-1] / 255 - MEAN) / STD for image in images[::every])
    return [torch.from_numpy(image.transpose(2, 0, 1)[None].astype(np.float32)) for image in scaled]


def main(walkway: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = PatchcoreModel(layers=["layer2", "layer3"], backbone="resnet18").train()
    model.feature_extractor.eval()
    reference = [frame for clip in sorted(walkway.glob("ordinary/*")) for frame in frames(clip, REFERENCE_EVERY)]
    started = time.process_time()
    for frame in reference:
        model(frame)
    model.subsample_embedding(sampling_ratio=0.02)
    fitting = time.process_time() - started

    events = json.loads((walkway / "events.json").read_text())
    clips = {name: frames(walkway / "test" / name, TEST_EVERY) for name in events}
    truth = [
        any(a <= n * TEST_EVERY / FPS < b for a, b in events[name]) for name in clips for n in range(len(clips[name]))
    ]
    model.eval()
    started = time.process_time()
    scores = [float(model(frame).pred_score) for clip in clips.values() for frame in clip]
    each = (time.process_time() - started) / len(scores)
    print(f"{len(reference)} reference frames, fitted in {fitting:.0f} CPU-s")
    print(f"{len(scores)} scored: AUROC {roc_auc_score(truth, scores):.3f}, {1000 * each:.0f} CPU-ms a picture")


if __name__ == "__main__":
    main(Path(sys.argv[1], "walkway"))
