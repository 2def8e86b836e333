"""Install the programs that the tests start and that this machine lacks. A test whose program is missing is skipped."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
SEARCH_PATH = os.pathsep.join(
    [str(TOOLS / "bin"), os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
)
DEBIAN_PACKAGES = {
    "mosquitto": "mosquitto",
    "promtool": "prometheus",
    "chromium": "chromium",
    "initdb": "postgresql",
    "nginx": "nginx-light",
    "faketime": "faketime",
}
CONDA_FORGE_PACKAGES = {"mediamtx": "mediamtx 1.17.*", "weed": "seaweedfs"}


def lacking(packages: dict[str, str]) -> list[str]:
    return [package for program, package in packages.items() if not shutil.which(program, path=SEARCH_PATH)]


def install_from_debian(packages: list[str]) -> None:
    # Debian starts a server on installing it, which is not ours to do unasked on somebody's workstation.
    if not (shutil.which("apt-get") and (os.geteuid() == 0 or os.environ.get("CI") == "true")):
        print(f"Tests that need these Debian packages will be skipped: {' '.join(packages)}", file=sys.stderr)
        return
    apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *packages], check=True)


async def install_from_conda_forge(packages: list[str], prefix: Path = TOOLS) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    if packages := lacking(DEBIAN_PACKAGES):
        install_from_debian(packages)
    if packages := lacking(CONDA_FORGE_PACKAGES):
        asyncio.run(install_from_conda_forge(packages))
    # Debian's PostgreSQL may lack pgvector, so that has a server of its own.
    if not (TOOLS / "pgvector" / "bin" / "initdb").exists():
        asyncio.run(install_from_conda_forge(["postgresql", "pgvector"], TOOLS / "pgvector"))
    # rattler's threads can still call into Python while it shuts down, which crashes about one exit in twelve.
    os._exit(0)
