# YOLOX: python tools/export_onnx.py -n yolox-s -c yolox_s.pth --output-name yolox_s.onnx
model: yolox_s.onnx
layout: yolox
classes: coco
cut: 0.4
