"""A Ray cluster of one node on loopback. tests/conftest.py sets the environment that keeps it there."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager

from tests.support.processes import running

# Ray's API server asks the clouds' metadata addresses even with the dashboard and usage statistics off.
_HEAD = """
import sys, time, ray
from ray._private.node import Node
assert Node.start_api_server
Node.start_api_server = lambda *arguments, **options: None
context = ray.init(
    "local", num_cpus=2, num_gpus=0, object_store_memory=100 << 20, include_dashboard=False, log_to_driver=False,
    _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1],
)
print(context.address_info["gcs_address"], flush=True)
time.sleep(3600)
"""


@contextmanager
def ray_cluster():
    """Its address."""
    import ray

    # pytest's own folders are too long for the names of Ray's sockets.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        running([sys.executable, "-c", _HEAD, folder], stdout=subprocess.PIPE, stderr=None, cwd=folder) as head,
    ):
        address = head.stdout.readline().decode().strip()
        assert address.startswith("127.0.0.1:"), "Ray did not start on loopback"
        try:
            yield address
        finally:
            ray.shutdown()
