# RT-DETR and D-FINE exported from Hugging Face transformers, with the outputs logits and pred_boxes.
model: model.onnx
layout: rt-detr-transformers
classes: coco
input_size: [640, 640]
cut: 0.5
