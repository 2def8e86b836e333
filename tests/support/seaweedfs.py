"""An S3-compatible server on loopback."""

import json
import socket
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from s3fs import S3FileSystem

from edgewatch.core.types import new_id
from tests.support import needs
from tests.support.processes import running, wait_until

ACCESS_KEY, SECRET_KEY = "the-access-key", "the/secret+key"
_PORTS = [f"{server}.{kind}" for server in ("master", "volume", "filer", "s3") for kind in ("port", "port.grpc")]
_OPTIONS = """-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=64
    -volume.max=200 -volume.preStopSeconds=0 -s3 -s3.port.iceberg=0"""


@contextmanager
def seaweedfs():
    """A function that makes an empty bucket and returns the `bucket` section that reaches it."""
    with ExitStack() as held:
        ports = {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in _PORTS}
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with tempfile.TemporaryDirectory() as folder:
        login = {"name": "tests", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [login | {"actions": ["Admin"]}]}))
        command = [needs.program("weed"), "server", f"-dir={folder}", f"-s3.config={folder}/s3.json", *_OPTIONS.split()]
        command += [f"-{name}={port}" for name, port in ports.items()]
        command += [f"-{server}.localSocket={folder}/{server}.sock" for server in ("filer", "s3")]

        def new_bucket():
            name = f"test-{new_id()[:8]}"
            client = S3FileSystem(endpoint_url=endpoint, key=ACCESS_KEY, secret=SECRET_KEY)
            client.mkdir(name)

            def takes_files():
                with suppress(OSError):
                    client.pipe_file(f"{name}/first", b"x")
                    return True

            wait_until(takes_files, "the volume server to join")
            client.rm_file(f"{name}/first")
            return {"name": name, "endpoint": endpoint, "access_key": ACCESS_KEY, "secret_key": SECRET_KEY}

        with running(command, port=ports["s3.port"], cwd=folder) as process:
            try:
                yield new_bucket
            finally:
                process.kill()
