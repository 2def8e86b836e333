"""A PostgreSQL server on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from edgewatch.core.types import new_id
from tests.support import needs
from tests.support.processes import free_port, running, wait_until


def _programs():
    # Debian keeps the server's programs off PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return (debian[-1] if debian else Path(needs.program("initdb"))).parent


def _programs_with_pgvector():
    """Debian 12 has no pgvector, so `make test` installs conda-forge's server beside the other tools."""
    for folder in (Path(os.environ.get("PGVECTOR_DIR", needs.ROOT / ".tools" / "pgvector")), _programs().parent):
        if any(folder.glob("lib/**/vector.so")):
            return folder / "bin"
    return needs.missing("a PostgreSQL with pgvector in .tools/pgvector or PGVECTOR_DIR")


@contextmanager
def postgres(*, with_pgvector=False):
    """A function that makes an empty database and returns its URL."""
    programs, port = _programs_with_pgvector() if with_pgvector else _programs(), free_port()
    # The server refuses to run as root, and pytest's own folders are closed to other users.
    as_user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if as_user:
            shutil.chown(folder, "nobody")
        create = [programs / "initdb", "-D", folder, "-U", "tests", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, cwd=folder, **as_user)
        serve = [programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        server_url = f"postgresql://tests@127.0.0.1:{port}"

        def new_database():
            name = f"test_{new_id()[:8]}"
            with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"{server_url}/{name}"

        with running(serve, port=port, cwd=folder, **as_user) as process:
            is_ready = [
                programs / "pg_isready",
                "-q",
                "-h",
                "127.0.0.1",
                "-p",
                str(port),
                "-U",
                "tests",
                "-d",
                "postgres",
            ]
            wait_until(lambda: subprocess.run(is_ready, check=False).returncode == 0, "PostgreSQL to start")
            try:
                yield new_database
            finally:
                # On SIGTERM it would wait for every client to leave.
                process.send_signal(signal.SIGINT)
