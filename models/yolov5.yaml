# YOLOv5, from its own repository: python export.py --weights yolov5s.pt --include onnx
model: yolov5s.onnx
layout: yolov5
cut: 0.4
# The exporter writes the class names into the file. For an older export:
# classes: coco
