# RF-DETR, as its `export()` writes it. For a model that you trained, list the classes in the order of their ids.
model: inference_model.onnx
layout: rf-detr
classes: coco
cut: 0.5
