"""Labels, verdicts and model versions for tests of learning, with detectors that cost nothing to run."""

import hashlib
import json

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import Detections, Reason, VerdictKind, new_id
from edgewatch.inference.cards import DetectorCard, card_text, read_card
from edgewatch.inference.graphs.builder import BOXES, IMAGE, SCORES
from edgewatch.review.verdicts import Check, give_verdict
from edgewatch.storage.database.cameras import add_classes, ensure_camera
from edgewatch.storage.database.tables.learning import VersionRow, VersionState
from edgewatch.training.gate import GateReport
from edgewatch.training.versions import list_versions, promote
from tests.support.review import add_item, detection

CAR, PERSON = (0.1, 0.2, 0.3, 0.6), (0.6, 0.2, 0.7, 0.8)


def fixed_detector(folder, **boxes):
    """The card of an ONNX detector that always answers with one box for each class."""
    answers = {BOXES: np.array([list(boxes.values())], np.float32), SCORES: 0.9 * np.eye(len(boxes), dtype="f")[None]}
    graph = helper.make_graph(
        [helper.make_node("Constant", [], [name], value=numpy_helper.from_array(a)) for name, a in answers.items()],
        "fixed",
        [helper.make_tensor_value_info(IMAGE, TensorProto.UINT8, [1, 32, 32, 3])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, array.shape) for name, array in answers.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    folder.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    (path := folder / "card.yaml").write_text(card_text(DetectorCard(layout="edgewatch", classes=list(boxes))))
    return path


def add_version(store, camera="yard", state=VersionState.LIVE, **boxes):
    """A `fixed_detector` as the camera's next version, without the gate."""
    card = read_card(fixed_detector(store.data_dir / new_id(), **(boxes or {"car": CAR})), DetectorCard)
    graph = card.model.read_bytes()
    with store.writing() as session:
        view_id = ensure_camera(session, camera).view_id
        version = VersionRow(
            camera=camera,
            number=len(list_versions(session, camera)) + 1,
            view_id=view_id,
            origin="registered",
            sha256=hashlib.sha256(graph).hexdigest(),
            card=card.model_dump(mode="json"),
            classes=list(card.classes),
            crop=[0, 0, 1, 1],
            label_ids=[],
            frames=0,
            settings={},
            report=GateReport(promote=True, reason="It is better.", split="by day", frames=0, slices=[]).model_dump(),
            state=state,
            model=store.files.put(f"models/{new_id()}.onnx", graph),
        )
        session.add(version)
        session.flush()
        if state == VersionState.LIVE:
            promote(session, version)
    return version


def review(store, count=1, *, truth=None, reason=Reason.AUDIT, model="stock", camera="yard", kind=None, **frame):
    """Items in which the detector found `CAR`. With a `truth` of boxes by class they are corrected, else right."""
    for _ in range(count):
        frame = {"detections": [detection("car", CAR)], "model": model} | frame
        item_id = add_item(store, camera, reasons=[reason], **frame)
        checks = (
            [Check(boxes=[{"label": name, "xyxy": box} for name, box in truth.items()])] if truth is not None else ()
        )
        with store.writing() as session:
            add_classes(session, ensure_camera(session, camera), ["car"])
            said = kind or (VerdictKind.CORRECTED if checks else VerdictKind.RIGHT)
            verdict = give_verdict(session, item_id, said, "ada", checks=checks)
    return verdict


def coco_folder(folder, frames, classes):
    """Writes (time, BGR image, Detections) as `labels import` takes them, and returns the label file."""
    folder.mkdir(parents=True)
    images, annotations = [], []
    for number, (time, image, boxes) in enumerate(frames):
        cv2.imwrite(str(folder / (name := f"{time:%Y-%m-%dT%H-%M-%SZ}.jpg")), image)
        height, width = image.shape[:2]
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for label, (x1, y1, x2, y2) in zip(boxes.labels, to_pixels(boxes.xyxy, (width, height)).tolist(), strict=True):
            if label in classes:
                annotations.append({"image_id": number, "category_id": label, "bbox": [x1, y1, x2 - x1, y2 - y1]})
    categories = [{"id": name, "name": name} for name in classes]
    (path := folder / "labels.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path


def boxes_of(**boxes):
    return Detections.from_labels(list(boxes.values()), list(boxes))
