"""ONNX sessions, model cards and their graphs, embedders and detectors."""
