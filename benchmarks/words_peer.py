"""OWL-ViT in transformers, on one thread, for `benchmarks.words`. It imports nothing of edgewatch.

Usage: words_peer.py ASKED.npz ANSWERS.npz. The first holds `words`, and BGR pictures named by their numbers.
"""

import sys
import time

import numpy as np
import torch
from transformers import AutoProcessor, OwlViTForObjectDetection

REPOSITORY = "google/owlvit-base-patch32"

if __name__ == "__main__":
    torch.set_num_threads(1)
    model, processor = OwlViTForObjectDetection.from_pretrained(REPOSITORY), AutoProcessor.from_pretrained(REPOSITORY)
    asked = dict(np.load(sys.argv[1]))
    phrases = [f"a photo of a {word}" for word in asked.pop("words")]
    answers, started = {}, time.process_time()
    with torch.inference_mode():
        for number, bgr in asked.items():
            found = model(**processor(text=[phrases], images=bgr[..., ::-1].copy(), return_tensors="pt"))
            answers |= {f"{number}/logits": found.logits[0].numpy(), f"{number}/boxes": found.pred_boxes[0].numpy()}
    np.savez(sys.argv[2], seconds=time.process_time() - started, **answers)
