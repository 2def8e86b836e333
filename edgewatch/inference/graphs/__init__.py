"""ONNX graphs built from publishers' weights, so that no training framework is needed."""
