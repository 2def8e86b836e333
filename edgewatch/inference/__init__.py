"""ONNX sessions, the built-in models, embedders and detectors."""

import os

# ONNX Runtime's official builds report usage to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
