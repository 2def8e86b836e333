"""ONNX Runtime sessions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from edgewatch.config.inference import InferenceSettings


class Session:
    """One graph, loaded on a device. Thread-safe."""

    def __init__(self, graph: bytes, settings: InferenceSettings) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = settings.threads or min(4, os.cpu_count() or 1)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self.device = "cpu"

    def run(self, inputs: Mapping[str, NDArray[Any]], outputs: Sequence[str] | None = None) -> list[NDArray[Any]]:
        return self._session.run(outputs, inputs)
