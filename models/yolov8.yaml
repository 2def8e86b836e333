# YOLOv8, YOLO11 and the "u" variants of YOLOv5: yolo export model=yolo11n.pt format=onnx
model: yolo11n.onnx
layout: yolov8
cut: 0.4
# The exporter writes the class names into the file. To rename them:
# classes: [car, van]
