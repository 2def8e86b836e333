from prometheus_client.parser import text_string_to_metric_families

from edgewatch.integrations.metrics import CAMERA_METRICS, DAEMON_METRICS, DaemonReport, Metrics
from edgewatch.integrations.report import CameraReport
from edgewatch.storage.database.cameras import CameraStatus
from tests.support.needs import ROOT


def test_what_is_unknown_is_left_out_and_a_name_stays_text():
    name = 'the "yard"\\'
    report = DaemonReport([CameraReport(name, CameraStatus(), look_for=["car"])], "cpu", None, 0, 0, None)
    families = text_string_to_metric_families(Metrics(lambda: report).render().decode())
    samples = {sample.name.removeprefix("edgewatch_"): sample for family in families for sample in family.samples}
    assert (samples["camera_up"].labels, samples["camera_up"].value) == ({"camera": name}, 0)
    assert not samples.keys() & {"distance", "objects", "open_items", "correction_ratio", "mqtt_connected"}


def test_every_metric_is_in_the_manual():
    page = (ROOT / "docs" / "reference" / "metrics.md").read_text("utf-8")
    assert [metric.name for metric in CAMERA_METRICS + DAEMON_METRICS if f"`{metric.name}`" not in page] == []
