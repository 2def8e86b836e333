"""What can be checked of systemd/ and deploy/ without running a service manager, a container or a cluster."""

import re
import subprocess

import pytest
import yaml

from edgewatch.config import load_settings
from tests.support import needs

DEPLOY = needs.ROOT / "deploy"


def run(program, *words):
    done = subprocess.run([needs.program(program), *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


@pytest.mark.parametrize("drop_in", ["", "gpu.conf"])
def test_the_unit_verifies_and_is_hardened(tmp_path, drop_in):
    text = "".join((needs.ROOT / "systemd" / name).read_text() for name in ("edgewatch.service", drop_in) if name)
    unit = tmp_path / "edgewatch.service"
    unit.write_text(text.replace("/opt/edgewatch/bin/edgewatch", needs.EDGEWATCH))
    assert "edgewatch" not in run("systemd-analyze", "verify", unit)
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_every_alert_rule_passes_a_test_of_its_own():
    run("promtool", "check", "config", "--syntax-only", DEPLOY / "prometheus/prometheus.yml")
    run("promtool", "test", "rules", DEPLOY / "prometheus/alerts.test.yml")
    tested = {
        case["alertname"] for test in read("prometheus/alerts.test.yml")["tests"] for case in test["alert_rule_test"]
    }
    assert tested == {rule["alert"] for rule in read("prometheus/alerts.yml")["groups"][0]["rules"]}


@pytest.mark.parametrize("name", ["Dockerfile", "Dockerfile.cuda"])
def test_an_image_listens_on_its_interfaces_and_keeps_data_in_its_volume(monkeypatch, name):
    text = (DEPLOY / name).read_text()
    for variable, value in re.findall(r"(EDGEWATCH_\w+)=(\S+)", text):
        monkeypatch.setenv(variable, value)
    settings = load_settings()
    assert settings.web.host == "0.0.0.0"
    assert f"EXPOSE {settings.web.port}\n" in text and f"VOLUME {settings.data_dir}\n" in text
    copied = [path for line in re.findall(r"^COPY (?!--from)(.+)", text, re.MULTILINE) for path in line.split()[:-1]]
    let_in = re.findall("^!(.+)", (needs.ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert sorted(copied) == sorted(let_in)


def test_compose_starts_edgewatch_alone_and_mounts_only_files_that_exist():
    services = read("compose.yaml")["services"]
    assert [name for name, service in services.items() if "profiles" not in service] == ["edgewatch"]
    mounted = [volume.split(":")[0] for service in services.values() for volume in service["volumes"]]
    assert [path for path in mounted if path.startswith(".") and not (DEPLOY / path).exists()] == []


def test_a_gpu_can_decode_in_the_image_and_start_under_the_unit():
    (capabilities,) = re.findall(r"NVIDIA_DRIVER_CAPABILITIES=(\S+)", (DEPLOY / "Dockerfile.cuda").read_text())
    (device,) = read("compose.cuda.yaml")["services"]["edgewatch"]["deploy"]["resources"]["reservations"]["devices"]
    assert "video" in capabilities.split(",") and "video" in device["capabilities"]
    assert "After=modprobe@nvidia_uvm.service" in (needs.ROOT / "systemd/gpu.conf").read_text()


def test_no_page_reloads_with_dockers_kill_which_ends_automatic_restarts():
    assert [page.name for page in (needs.ROOT / "docs").rglob("*.md") if "kill --signal" in page.read_text()] == []


def test_the_manuals_automation_queues_alerts_that_come_close_together():
    (page,) = (needs.ROOT / "docs").rglob("home-assistant.md")
    (automation,) = [block for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S) if "notify." in block]
    assert yaml.safe_load(automation).get("mode") == "queued"
