# RT-DETR and D-FINE, from the export_onnx.py of their own repositories.
model: model.onnx
layout: rt-detr
classes: coco
cut: 0.5
