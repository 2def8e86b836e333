# YOLOv10 and YOLO26 exported end to end, or an Ultralytics detector exported with nms=True.
model: yolov10n.onnx
layout: yolo-end-to-end
cut: 0.4
