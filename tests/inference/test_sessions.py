from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from edgewatch.config import InferenceSettings
from edgewatch.errors import EdgewatchError
from edgewatch.inference import sessions
from edgewatch.inference.sessions import PROVIDERS, Session, run_bound
from tests.support.vision import graph_taking


def doubler(factor=2.0):
    graph = graph_taking(("x", [2]))
    graph.output("y", graph.op("Mul", "x", factor))
    return graph.model.SerializeToString()


def test_auto_starts_in_silence_and_reports_the_device_in_use(capfd):
    session = Session("doubler", doubler(), InferenceSettings())
    assert session.run({"x": np.float32([1, 2])})["y"].tolist() == [2, 4]
    assert PROVIDERS[session.device] == session._session.get_providers()[0]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("device", PROVIDERS)
def test_a_named_device_is_used_or_is_an_error(device, capfd):
    try:
        session = Session("doubler", doubler(), InferenceSettings(device=device))
    except EdgewatchError as error:
        assert device != "cpu"
        assert f"inference.device is {device}, which cannot start. It needs" in str(error)
    else:
        assert session._session.get_providers()[0] == PROVIDERS[device] in onnxruntime.get_available_providers()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_a_file_that_is_no_model_is_named(device):
    with pytest.raises(EdgewatchError, match="cannot load mine"):
        Session("mine", b"not a graph", InferenceSettings(device=device))


def test_a_bound_run_answers_as_a_plain_one_even_for_a_strided_input():
    session = onnxruntime.InferenceSession(doubler(), providers=["CPUExecutionProvider"])
    assert run_bound(session, {"x": np.float32([1, 0, 2, 0])[::2]})[0].tolist() == [2, 4]


def test_a_failed_run_shows_its_input():
    with pytest.raises(EdgewatchError, match=r"doubler failed on input x \(3,\)"):
        Session("doubler", doubler(), InferenceSettings()).run({"x": np.zeros(3, np.float32)})


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    """A machine whose NVIDIA providers start, and run on the CPU unless `error` is set."""
    gpu, real = SimpleNamespace(error=None, engines=[]), onnxruntime.InferenceSession

    class OnGpu(real):
        def __init__(self, graph, options, providers, **_):
            super().__init__(graph, options, providers=["CPUExecutionProvider"])
            self.first, settings = providers[0] if isinstance(providers[0], tuple) else (providers[0], {})
            gpu.engines.append(settings.get("trt_engine_cache_path"))

        def get_providers(self):
            return [self.first]

        def run_with_iobinding(self, *arguments):
            if gpu.error:
                raise RuntimeError(gpu.error)
            super().run_with_iobinding(*arguments)

    available = [PROVIDERS[device] for device in ("tensorrt", "cuda", "cpu")]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: available)
    monkeypatch.setattr(onnxruntime, "InferenceSession", OnGpu)
    monkeypatch.setattr(sessions, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(sessions.shutil, "which", lambda name: "/usr/bin/nvidia-smi")
    for name in ("_proven_devices", "_trial_failure"):
        monkeypatch.setattr(sessions, name, getattr(sessions, name).__wrapped__)
    return gpu


def test_auto_leaves_a_gpu_that_starts_but_cannot_run_and_says_why(gpu, caplog):
    gpu.error = "CUDA error cudaErrorNoKernelImageForDevice: no kernel image is available for execution on the device"
    session = Session("doubler", doubler(), InferenceSettings())
    assert (session.device, session.run({"x": np.float32([1, 2])})["y"].tolist()) == ("cpu", [2, 4])
    assert "no kernels for a GPU of this age" in caplog.text
    with pytest.raises(EdgewatchError, match=r"cuda, which cannot start.*no kernels"):
        Session("doubler", doubler(), InferenceSettings(device="cuda"))


def test_graphs_that_differ_only_in_their_weights_share_no_tensorrt_engine(gpu):
    def engines(factor):
        assert Session("head", doubler(factor), InferenceSettings()).device == "tensorrt"
        return gpu.engines[-1]

    assert engines(2.0) == engines(2.0) != engines(3.0)
