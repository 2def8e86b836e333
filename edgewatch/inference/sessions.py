"""ONNX Runtime sessions, and the choice of device."""

import contextlib
import functools
import hashlib
import importlib.util
import io
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from platformdirs import user_cache_path

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.machine import usable_cores
from edgewatch.errors import EdgewatchError
from edgewatch.inference.graphs.builder import IMAGE, Graph
from edgewatch.inference.graphs.precision import in_half_floats, in_integers, read_ranges

log = logging.getLogger(__name__)

PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "openvino": "OpenVINOExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
"""Fastest first."""

_NEEDS = {
    "tensorrt": "an NVIDIA GPU and its driver, edgewatch's `cuda` extra, and TensorRT's libraries",
    "cuda": "an NVIDIA GPU and its driver, and edgewatch's `cuda` extra",
    "openvino": "the onnxruntime-openvino package in place of the installed onnxruntime",
    "coreml": "macOS",
}
_NARROWING = {"tensorrt": in_half_floats, "cuda": in_half_floats, "cpu": in_integers}
_FATAL_ONLY = 4
_run_options: ContextVar[Any] = ContextVar("run_options", default=None)


class RunInterruptedError(Exception):
    pass


@contextlib.contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Gives a function that ends the runs made in this context, also through `asyncio.to_thread`."""
    options = onnxruntime.RunOptions()
    token = _run_options.set(options)
    try:
        yield lambda: setattr(options, "terminate", True)
    finally:
        _run_options.reset(token)


class Session:
    """One graph, loaded on the device that the settings name or the fastest that starts. Thread-safe.

    Bytes and files run as they are. A model that records its ranges runs at the precision that is fastest on the
    device.
    """

    def __init__(self, name: str, graph: bytes | Path | onnx.ModelProto, settings: InferenceSettings) -> None:
        self._name = name
        for device in _proven_devices(settings.device):
            try:
                self._session = _start(graph, device, settings)
            except Exception as error:  # ONNX Runtime's errors share no base class.
                if device == "cpu" or settings.device != "auto":
                    raise EdgewatchError(f"ONNX Runtime cannot load {name} on {device}: {error}") from error
                log.warning("%s does not load on %s, so it runs on a slower device: %s", name, device, error)
            else:
                self.device = device
                break

    @property
    def inputs(self) -> list[Any]:
        """Each has a `name`, a `shape` and a `type`."""
        return self._session.get_inputs()

    @property
    def metadata(self) -> dict[str, str]:
        return self._session.get_modelmeta().custom_metadata_map

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        options = _run_options.get()
        try:
            if self.device == "cpu":
                outputs = self._session.run(None, inputs, options)
            else:
                outputs = run_bound(self._session, inputs, options)
        except Exception as error:
            if options and options.terminate:
                raise RunInterruptedError from None
            raise EdgewatchError(f"{self._name} failed on input {describe_shapes(inputs)}: {error}") from error
        return {output.name: values for output, values in zip(self._session.get_outputs(), outputs, strict=True)}


def run_bound(session: Any, inputs: Mapping[str, NDArray[Any]], options: Any = None) -> list[NDArray[Any]]:
    """Copies to the device before the run, so that another thread's run can use the device meanwhile."""
    binding = session.io_binding()
    arrays = {name: np.ascontiguousarray(values) for name, values in inputs.items()}
    for name, values in arrays.items():
        binding.bind_cpu_input(name, values)
    for output in session.get_outputs():
        binding.bind_output(output.name)
    session.run_with_iobinding(binding, options)
    return binding.copy_outputs_to_cpu()


def describe_shapes(tensors: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {tuple(getattr(tensor, 'shape', ()))}" for name, tensor in tensors.items())


def default_threads() -> int:
    """Past four, models this small gain little."""
    return min(4, usable_cores())


def working_device(settings: InferenceSettings) -> str:
    """The device that the settings name, or for `auto` the fastest that passes a trial run."""
    return _proven_devices(settings.device)[0]


def fallback_reason(settings: InferenceSettings) -> str | None:
    """Why `auto` runs on the CPU of a machine that has an NVIDIA GPU."""
    has_gpu = Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi")
    if settings.device != "auto" or not has_gpu or not (failure := _trial_failure("cuda")):
        return None
    return f"Models do not run on this machine's NVIDIA GPU. They need {_NEEDS['cuda']}. ({failure})"


@functools.cache
def _proven_devices(wanted: str) -> list[str]:
    # Failures reach us as exceptions. The log would only add a page of noise on each machine without a GPU.
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    if wanted == "auto":
        if reason := fallback_reason(InferenceSettings()):
            log.warning("%s", reason)
        return [device for device in PROVIDERS if not _trial_failure(device)]
    if failure := _trial_failure(wanted):
        raise EdgewatchError(
            f"inference.device is {wanted}, which cannot start. It needs {_NEEDS[wanted]}. "
            f"Set it to auto to use what this machine has. ({failure})"
        )
    return [wanted]


@functools.cache
def _trial_failure(device: str) -> str | None:
    """A session starts on a GPU for which the installed build has no kernels, and fails only when it runs."""
    if device == "cpu":
        return None
    # TensorRT leaves to CUDA what it cannot run itself.
    if device == "tensorrt" and (failure := _trial_failure("cuda")):
        return failure
    graph = Graph()
    summed = graph.op("Conv", graph.image_input((0, 0, 0), (1, 1, 1)), np.ones((1, 3, 3, 3)))
    graph.output("sum", graph.op("MatMul", graph.op("Relu", summed), np.ones((2, 1))))
    try:
        session = _start(graph.model.SerializeToString(), device, InferenceSettings(threads=1))
        [answer] = run_bound(session, {IMAGE: np.full((1, 4, 4, 3), 255, np.uint8)})
    except Exception as error:  # ONNX Runtime's errors share no base class.
        if "no kernel image" in str(error):
            return "The installed ONNX Runtime has no kernels for a GPU of this age."
        return " ".join(str(error).split())
    return None if np.allclose(answer, 54, rtol=0.01) else "A trial run gave a wrong answer."


def _start(graph: bytes | Path | onnx.ModelProto, device: str, settings: InferenceSettings) -> Any:
    provider = PROVIDERS[device]
    if provider not in onnxruntime.get_available_providers():
        raise RuntimeError(f"The installed ONNX Runtime has no {provider}.")
    narrow = False
    if isinstance(graph, onnx.ModelProto):
        narrow = device in _NARROWING and not settings.full_precision and bool(read_ranges(graph))
        graph = (_NARROWING[device](graph) if narrow else graph).SerializeToString()
    providers: list[Any] = [provider]
    if device in ("tensorrt", "cuda"):
        _load_cuda_libraries()
        # By default it times every algorithm afresh for each size of picture and of batch.
        providers = [(PROVIDERS["cuda"], {"cudnn_conv_algo_search": "HEURISTIC"})]
    if device == "tensorrt":
        # It names an engine after the graph's tensors, which a retrained model shares with the one before.
        checksum = hashlib.sha256(graph.read_bytes() if isinstance(graph, Path) else graph).hexdigest()
        engines = user_cache_path("edgewatch") / "tensorrt" / checksum[:32]
        engines.mkdir(parents=True, exist_ok=True)
        building = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engines), "trt_fp16_enable": narrow}
        providers.insert(0, (provider, building))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads or default_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if isinstance(graph, Path) and _byte_products_overflow():
        options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level = _FATAL_ONLY
    session = onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=0)
    # A provider whose libraries are missing is left out with no error.
    if session.get_providers()[0] != provider:
        raise RuntimeError("Its libraries did not load.")
    # Kept only for the fall-back that is turned off above, and as large as the model.
    session._model_bytes = None
    return session


@functools.cache
def _byte_products_overflow() -> bool:
    """x86 CPUs that lack VNNI add two products in 16 bits. ONNX Runtime's remedy would slow all the others too."""
    graph = Graph()
    graph.model.graph.input.append(onnx.helper.make_tensor_value_info("x", onnx.TensorProto.UINT8, [8, 64]))
    product = graph.op("MatMulInteger", "x", graph.typed_constant(np.full((64, 16), 127, np.int8)))
    graph.output("y", product, onnx.TensorProto.INT32)
    session = _start(graph.model.SerializeToString(), "cpu", InferenceSettings(threads=1))
    return bool((session.run(None, {"x": np.full((8, 64), 255, np.uint8)})[0] != 64 * 255 * 127).any())


@functools.cache
def _load_cuda_libraries() -> None:
    """The `cuda` extra installs them where the system's loader does not look."""
    if importlib.util.find_spec("nvidia"):
        with contextlib.redirect_stdout(io.StringIO()):
            onnxruntime.preload_dlls()
