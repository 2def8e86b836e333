"""The publishers' own code on the pictures that `benchmarks.parity` gives it.

It runs in an environment with torch, torchvision, timm and transformers, and imports nothing of edgewatch.
Usage: publishers.py PICTURES.npz ANSWERS.npz. Each picture is BGR and named `MODEL/ANYTHING`.
"""

import sys
from functools import cache

import numpy as np
import timm
import torch
from transformers import AutoImageProcessor, AutoModel, DetrForObjectDetection


@cache
def load(name):
    if name == "resnet18":
        return timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval(), None
    repository, kind = (f"facebook/{name}", AutoModel if name == "dinov2-small" else DetrForObjectDetection)
    return kind.from_pretrained(repository).eval(), AutoImageProcessor.from_pretrained(repository)


def resnet18(rgb):
    model, _ = load("resnet18")
    planes = (rgb / 255 - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    last, maps = model.forward_intermediates(torch.tensor(planes).permute(2, 0, 1)[None].float())
    stages = {f"stage{number}": maps[number][0].permute(1, 2, 0) for number in range(1, 5)}
    return stages | {"vector": model.forward_head(last, pre_logits=True)[0]}


def dinov2_small(rgb):
    model, processor = load("dinov2-small")
    answer = model(**processor(rgb, do_resize=False, do_center_crop=False, return_tensors="pt"))
    patches = answer.last_hidden_state[0, 1:].reshape(rgb.shape[0] // 14, rgb.shape[1] // 14, -1)
    return {"patches": patches, "vector": answer.pooler_output[0]}


def detr(rgb):
    """The whole pipeline, with the publisher's own scaling."""
    model, processor = load("detr-resnet-50")
    [found] = processor.post_process_object_detection(model(**processor(rgb, return_tensors="pt")), threshold=0.05)
    return found | {"labels": np.array([model.config.id2label[label] for label in found["labels"].tolist()], str)}


if __name__ == "__main__":
    run = {"resnet18": resnet18, "dinov2-small": dinov2_small, "detr-resnet-50": detr}
    answers = {}
    with torch.inference_mode():
        for name, bgr in np.load(sys.argv[1]).items():
            outputs = run[name.split("/")[0]](bgr[..., ::-1].copy())
            answers |= {f"{name}/{output}": np.asarray(values) for output, values in outputs.items()}
    np.savez(sys.argv[2], **answers)
