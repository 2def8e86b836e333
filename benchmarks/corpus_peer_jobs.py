"""The peers' side of the corpus benchmarks. `corpus_peers` runs it in their environment, which has no edgewatch."""

import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np


def timed(work):
    """What `work` returns, and its wall and CPU seconds. Those of worker processes that have ended count too."""

    def clocks():
        return np.array([time.perf_counter(), time.process_time() + sum(os.times()[2:4])])

    start, result = clocks(), work()
    return result, clocks() - start


def fiftyone_scores(vectors, distance):
    """Building the data set and reading the fields back are not timed."""
    import fiftyone
    import fiftyone.brain as brain

    samples = fiftyone.Dataset()
    samples.add_samples([fiftyone.Sample(filepath=f"{row}.jpg") for row in range(len(vectors))], progress=False)
    answer = {}
    for field in ("uniqueness", "representativeness"):
        compute = getattr(brain, f"compute_{field}")
        answer[f"{field}_seconds"] = timed(lambda run=compute: run(samples, embeddings=vectors, progress=False))[1]
        answer[field] = np.array(samples.values(field))
    # The threshold is the cosine distance that edgewatch chose. Its own, 0.2, would call most of a cluster duplicates.
    index, answer["duplicate_of_seconds"] = timed(
        lambda: brain.compute_near_duplicates(samples, threshold=float(distance), embeddings=vectors, progress=False)
    )
    return answer | {"duplicate_of": np.isin(samples.values("id"), index.duplicate_ids)}


def fiftyone_embeddings(folder, names, sizes_wh):
    """The publishers' PyTorch models in batches of 16. Loading them and building the data set are not timed."""
    import fiftyone
    import timm
    from fiftyone.utils.torch import TorchImageModel, TorchImageModelConfig
    from transformers import AutoModel

    dinov2 = AutoModel.from_pretrained("facebook/dinov2-small")
    dinov2.register_forward_hook(lambda _, __, answer: answer.pooler_output)
    resnet = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0)
    samples, answer = fiftyone.Dataset.from_images_dir(str(folder), progress=False).sort_by("filepath").clone(), {}
    for name, size_wh in zip(names, sizes_wh.tolist(), strict=True):
        config = {"model": {"dinov2-small": dinov2, "resnet18": resnet}[name], "as_feature_extractor": True}
        config |= {"image_size": size_wh[::-1], "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
        options = {"model": TorchImageModel(TorchImageModelConfig(config)), "batch_size": 16, "progress": False}
        samples.limit(2).compute_embeddings(skip_failures=False, **options)
        answer[name], answer[f"{name} seconds"] = timed(lambda given=options: samples.compute_embeddings(**given))
    return answer


def siglip_vectors(repository, revision, files, phrases):
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel, PreTrainedTokenizerFast

    model, processor, tokenizer = (
        kind.from_pretrained(str(repository), revision=str(revision))
        for kind in (AutoModel, AutoImageProcessor, PreTrainedTokenizerFast)
    )
    pixels = processor([Image.open(file).convert("RGB") for file in files], return_tensors="pt")["pixel_values"]
    words = tokenizer(phrases.tolist(), padding="max_length", return_tensors="pt")["input_ids"]
    with torch.inference_mode():
        answer = model(input_ids=words, pixel_values=pixels)
    return {"images": answer.image_embeds.numpy(), "texts": answer.text_embeds.numpy()}


def cleanlab_classes(vectors, labels, probabilities):
    """`labels` and `probabilities` have one entry a seed. Higher scores are more suspect."""
    from cleanlab.count import estimate_cv_predicted_probabilities
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    def ranked(method, tables):
        return -np.array([get_label_quality_scores(y, p, method=method) for y, p in zip(labels, tables, strict=True)])

    def own_probabilities():
        model = LogisticRegression(C=4 / vectors.shape[1], max_iter=200)
        tables = [estimate_cv_predicted_probabilities(scale(vectors.astype(float)), y, model, seed=0) for y in labels]
        for y, table in zip(labels, tables, strict=True):
            find_label_issues(y, table, n_jobs=1)
        return tables

    own, seconds = timed(own_probabilities)
    methods = ("self_confidence", "normalized_margin")
    given = {f"given {method}": ranked(method, probabilities) for method in methods}
    return given | {f"own {method}": ranked(method, own) for method in methods} | {"seconds": seconds}


def cleanlab_boxes(labels, predictions, counts):
    """Rows of seed, image, class and pixel edges; predictions have no seed, and end in their confidence."""
    from cleanlab.object_detection.rank import get_label_quality_scores

    seeds, images, classes = counts
    found = []
    for image in range(images):
        own = predictions[predictions[:, 0] == image]
        found.append(np.array([*(own[own[:, 1] == number, 2:] for number in range(classes)), None], object)[:-1])
    truths = []
    for seed in range(seeds):
        rows = labels[labels[:, 0] == seed]
        boxes = (rows[rows[:, 1] == image] for image in range(images))
        truths.append([{"bboxes": own[:, 3:], "labels": own[:, 2].astype(int)} for own in boxes])
    scores, seconds = timed(lambda: [get_label_quality_scores(truth, found, verbose=False) for truth in truths])
    return {"scores": -np.array(scores), "seconds": seconds}


def _as_rows(boxes):
    """Each of `boxes` is an image's stem, a class, and x, y, width and height in pixels."""
    return {"names": np.array([box[:2] for box in boxes]), "xywh": np.array([box[2:] for box in boxes], float)}


def pycocotools_boxes(folder, form, out):
    from pycocotools.coco import COCO

    boxes = []
    for coco in map(COCO, Path(str(folder)).glob("annotations/*.json")):
        for row in coco.anns.values():
            coco.annToRLE(row) if row["segmentation"] else None
            image, category = coco.imgs[row["image_id"]], coco.cats[row["category_id"]]
            boxes += [] if row["iscrowd"] else [(Path(image["file_name"]).stem, category["name"], *row["bbox"])]
    return _as_rows(boxes)


def datumaro_boxes(folder, form, out):
    """Also writes the set again, in each of its formats that edgewatch reads."""
    import datumaro

    data = datumaro.Dataset.import_from(str(folder), "coco_instances" if form == "coco" else "yolo")
    names = data.categories()[datumaro.AnnotationType.label]
    only_boxes = data.filter('/item/annotation[type="bbox" and not(is_crowd="True")]', filter_annotations=True)
    for written in ("coco_instances", "yolo", "voc_detection"):
        only_boxes.export(f"{out}/{written}", written, save_media=True)
    return _as_rows([(i.id, names[box.label].name, *box.get_bbox()) for i in only_boxes for box in i.annotations])


def _fiftyone_set(folder, form):
    import fiftyone

    data, folder = fiftyone.Dataset(), Path(str(folder))
    for images in folder.glob("images/*"):
        if form == "coco":
            where = {"data_path": str(images), "labels_path": f"{folder}/annotations/instances_{images.name}.json"}
            where |= {"dataset_type": fiftyone.types.COCODetectionDataset, "label_types": "detections"}
        else:
            where = {"yaml_path": f"{folder}/data.yaml", "split": images.name}
            where |= {"dataset_type": fiftyone.types.YOLOv5Dataset}
        data.add_dir(**where, label_field="boxes", progress=False)
    data.compute_metadata(progress=False)
    return data


def fiftyone_boxes(folder, form, out):
    """Also writes the set again, in each of its formats that edgewatch reads."""
    import fiftyone

    data = _fiftyone_set(folder, form)
    data = data.filter_labels("boxes", fiftyone.ViewField("iscrowd") != 1, only_matches=False)
    for written in ("COCODetectionDataset", "YOLOv5Dataset", "VOCDetectionDataset"):
        data.export(f"{out}/{written}", getattr(fiftyone.types, written), label_field="boxes", progress=False)
    return _as_rows(
        [
            (Path(one.filepath).stem, box.label, *np.multiply(box.bounding_box, size * 2))
            for one in data
            if one.boxes and (size := [one.metadata.width, one.metadata.height])
            for box in one.boxes.detections
        ]
    )


def fiftyone_export(folder, out):
    """Loading the set is not timed, and neither is the work of its database."""
    import fiftyone

    data, answer = _fiftyone_set(folder, "coco"), {}
    for form, kind in (("coco", fiftyone.types.COCODetectionDataset), ("yolo", fiftyone.types.YOLOv5Dataset)):
        export = partial(data.export, f"{out}/{form}", kind, label_field="boxes", progress=False)
        answer[form] = timed(export)[1]
    return answer


if __name__ == "__main__":
    job, given, answer = sys.argv[1:]
    np.savez(answer, **globals()[job](**np.load(given)))
