"""The real daemon in a process of its own, on loopback."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from edgewatch.storage.database.store import Store
from tests.support import needs
from tests.support.processes import free_port, running, wait_until
from tests.support.review import api_token

CHEAP_INFERENCE = {"threads": 1, "detector_size": 320}


@dataclass
class Daemon:
    process: subprocess.Popen
    url: str
    config: Path
    store: Store
    api: httpx.Client
    """Logged in as an admin. Paths start with /api."""
    log_file: Path

    @property
    def log(self):
        return self.log_file.read_text()

    def metric(self, name, **labels):
        """The value of `edgewatch_<name>` with these labels, or None."""
        for family in text_string_to_metric_families(self.api.get("/metrics").text):
            for sample in family.samples:
                if sample.name == f"edgewatch_{name}" and labels.items() <= sample.labels.items():
                    return sample.value
        return None

    def items(self, **filters):
        return self.api.get("/api/items", params=filters).raise_for_status().json()["items"]

    def wait_for(self, condition, what, timeout=180):
        """As `wait_until`, but fails at once if the daemon has died."""

        def alive_and_met():
            assert self.process.poll() is None, f"the daemon exited with status {self.process.returncode}"
            return condition()

        return wait_until(alive_and_met, what, timeout)

    def wait_for_samples(self, camera, more):
        goal = self.metric("samples_total", camera=camera) + more
        self.wait_for(lambda: self.metric("samples_total", camera=camera) >= goal, f"{more} samples of {camera}")


@contextmanager
def daemon(folder, settings, *, command=("run",), sources=None, show_log=True, store=None, ready=True):
    """Ready, with `settings` as its config file and its data in `folder / "data"`. A second call is a restart.

    `sources` is "module:function". That function runs in the daemon's process and returns `Source`s by camera name,
    which stand in for the configured ones: use it for a `SimulatedSource`.
    `store` is the test's own way to a shared store.
    """
    port = settings.get("web", {}).get("port") or free_port()
    settings = {"timezone": "UTC", "data_dir": "data", "inference": CHEAP_INFERENCE} | settings
    config, log_file = folder / "edgewatch.yaml", folder / f"daemon-{port}.log"
    config.write_text(json.dumps(settings | {"web": settings.get("web", {}) | {"port": port}}, default=str))
    words = [needs.EDGEWATCH, *command, "--config", config, "--data-dir", folder / "data"]
    if sources:
        words = [sys.executable, "-c", _WITH_SOURCES, config, sources]
    opened = nullcontext(store) if store else closing(Store(folder / "data", settings.get("database_url")))
    with opened as store, log_file.open("w") as log:
        url, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {api_token(store)}"}
        try:
            with (
                running(words, port=port, stdout=log, cwd=needs.ROOT) as process,
                httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as api,
            ):
                started = Daemon(process, url, config, store, api, log_file)
                started.wait_for(lambda: not ready or api.get("/readyz").is_success, "the daemon to be ready")
                yield started
        finally:
            if show_log:
                print(log_file.read_text()[-10_000:], end="")


_WITH_SOURCES = """
import logging, pathlib, pkgutil, sys
from edgewatch.config import load_settings
from edgewatch.cli.daemon.service import run_daemon
logging.basicConfig(level=logging.INFO)
run_daemon(load_settings(pathlib.Path(sys.argv[1])), pkgutil.resolve_name(sys.argv[2])())
"""
