import re
import threading
from contextlib import closing, contextmanager

import httpx
import pytest
import uvicorn
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from edgewatch.cli import app as command
from edgewatch.cli.daemon.http import add_monitoring
from edgewatch.config import Settings, WebSettings
from edgewatch.integrations.metrics import DaemonReport, Metrics
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.access import Role
from edgewatch.storage.errors import StoreAwayError
from edgewatch.web.app import create_app
from edgewatch.web.serving import listen
from tests.support import needs
from tests.support.processes import free_port, running
from tests.support.review import client_of

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:%d; %s location /bare/ { proxy_pass http://127.0.0.1:8600/; proxy_http_version 1.0; } }
}
"""


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
def app(store):
    app = create_app(store, Settings(data_dir=store.data_dir), {})
    add_monitoring(app, Metrics(lambda: DaemonReport([], "cpu", True, 0, 0, None)), lambda: None)
    return app


@contextmanager
def on_loopback(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with listen(WebSettings(port=0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def metrics_token(store):
    words = ["tokens", "create", "Prometheus", "--metrics-only", "--data-dir", str(store.data_dir)]
    return {"Authorization": f"Bearer {CliRunner().invoke(command, words).output.strip()}"}


def test_the_manuals_nginx_block_publishes_no_metrics(app, store, tmp_path):
    block = re.search(r"```nginx\n(.*?)```", (needs.ROOT / "docs/guides/access.md").read_text(), re.DOTALL)[1]
    port, token = free_port(), metrics_token(store)
    with on_loopback(app) as address, httpx.Client(trust_env=False, timeout=60) as client:
        (tmp_path / "nginx.conf").write_text((NGINX % (port, block)).replace("127.0.0.1:8600", address))
        with running([needs.program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"], port=port):
            for proxied in (f"http://127.0.0.1:{port}/edgewatch", f"http://127.0.0.1:{port}/bare"):
                assert client.get(f"{proxied}/metrics").status_code == 401
                assert "edgewatch_store_up 1" in client.get(f"{proxied}/metrics", headers=token).text
                assert client.get(f"{proxied}/healthz").status_code == 200
        assert client.get(f"http://{address}/metrics").status_code == 200
        assert client.get(f"http://{address}/metrics", headers={"Host": "site.example"}).status_code == 401


def test_a_metrics_token_reads_nothing_else_and_outlasts_an_outage_but_not_its_revoking(app, store, monkeypatch):
    far_away = TestClient(app, base_url="http://localhost", client=("192.0.2.7", 1))
    token, admin = metrics_token(store), client_of(store)
    assert far_away.get("/metrics").status_code == 401
    assert far_away.get("/metrics", headers=admin.headers).status_code == 200
    assert far_away.get("/metrics", headers=token).status_code == 200
    assert far_away.get("/api/items", headers=token).status_code == 401
    reviewer = client_of(store, "rita", Role.REVIEWER)
    assert reviewer.post("/api/tokens", json={"name": "Mine", "metrics_only": True}).status_code == 403

    def away():
        raise StoreAwayError("It is down.")

    with monkeypatch.context() as outage:
        outage.setattr(store, "reading", away)
        assert far_away.get("/metrics", headers=token).status_code == 200
        assert far_away.get("/metrics", headers={"Authorization": "Bearer other"}).status_code == 401
    (listed,) = [one for one in admin.get("/api/tokens").json() if one["scope"] == "metrics"]
    admin.delete(f"/api/tokens/{listed['id']}")
    assert far_away.get("/metrics", headers=token).status_code == 401
