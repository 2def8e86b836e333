import numpy as np
import onnxruntime
import pytest

from edgewatch.config import InferenceSettings
from edgewatch.errors import EdgewatchError
from edgewatch.inference.sessions import PROVIDERS, Session, run_bound
from tests.support.vision import graph_taking


def doubler():
    graph = graph_taking(("x", [2]))
    graph.output("y", graph.op("Mul", "x", 2.0))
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
