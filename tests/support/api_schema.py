"""Schemathesis against the API on loopback, over a store that holds one of everything."""

import json
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import httpx

from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.corpus.api import make_map
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.access import Role
from tests.support.browser import served
from tests.support.corpus import opened, texture_folder
from tests.support.learning import CAR, add_version, review
from tests.support.review import add_item, api_token, client_of, detection

# The others would have every well-formed request accepted, but the schema cannot say that a box must lie in its frame.
_CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"

# With ids taken from answers it would revoke its own token, and a real erasure would leave nothing to test.
_CONFIG = """
phases.coverage.extra-data-sources.responses = false
phases.fuzzing.extra-data-sources.responses = false
[parameters]
"query.dry_run" = true
"""


def _fill(store, folder):
    """The real value of each parameter in a path. With made-up ones, every answer would be 404."""
    verdict, _ = review(store), add_version(store)
    make_map(corpus := opened(texture_folder(folder / "set", ["a.png", "b.png"]), store.data_dir), "pca")
    api_token(store, "yard", Role.REVIEWER)
    with store.writing() as session:
        get_camera(session, "yard").status_time = utc_now() + timedelta(days=1)
    client = client_of(store, new_id())
    return {
        "name": "yard",
        "item_id": add_item(store, detections=[detection("car", CAR)]),
        "frame_id": verdict.frame_id,
        "verdict_id": verdict.id,
        "rule_id": client.post("/api/cameras/yard/rules", json={"name": "a", "label": "car"}).json()["id"],
        "set_id": corpus.folder.id,
        "number": 1,
    }


def run_schemathesis(folder, *options, real_ids=True, database_url=None):
    """The finished process, whose output is the report."""
    with closing(Store(folder / "data", database_url)) as store:
        ids = _fill(store, folder) if real_ids else {}
        lines = [f'"path.{name}" = {json.dumps(value)}' for name, value in ids.items()]
        (folder / "schemathesis.toml").write_text("\n".join([_CONFIG, *lines]))
        login = {"Authorization": f"Bearer {api_token(store, new_id())}"}
        with served(store) as url:
            command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/api/openapi.json", "--url", url]
            command += [
                "--header",
                f"Authorization: {login['Authorization']}",
                "--checks",
                _CHECKS,
                "--seed",
                "1",
                "--generation-database",
                "none",
            ]
            command += ["--suppress-health-check", "all", "--request-timeout", "120", "--no-color", *options]
            # It cannot make up a .zip file.
            command += ["--exclude-operation-id", "upload_labels"]
            # These connect to the address that they are given, or probe the network.
            command += ["--exclude-tag", "Finding cameras", "--exclude-tag", "Connects out"]
            finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert httpx.get(f"{url}/api/session", headers=login, trust_env=False).is_success, "it logged itself out"
    return finished
