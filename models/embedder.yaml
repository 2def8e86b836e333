# A backbone for novelty and training. It takes one input, (batch, 3, height, width).
kind: embedder
model: backbone.onnx
layout: channels-first
# The names of its outputs, finest first. Strides of 8 and 16 pixels work well.
maps: [stride8, stride16]
pixels: 230400
size_multiple: 32
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
