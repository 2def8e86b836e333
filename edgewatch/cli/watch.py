"""The commands that watch: run, demo and replay, and check, which tries what they need."""

import gc
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from edgewatch.cli.options import ConfigFile, DataDir, Host, Interval, Port, Ray
from edgewatch.cli.output import samples_with_progress

app = typer.Typer()

Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="Cameras to add to those of the config, each a SOURCE or NAME=SOURCE."),
]


def _log_to_terminal() -> None:
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z"
    )
    logging.getLogger("edgewatch").setLevel(logging.INFO)


@contextmanager
def _lasting_imports() -> Iterator[None]:
    """Searching modules for garbage takes a sixth of the start, and would later stall every camera at once."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


@app.command()
def demo(
    data_dir: Annotated[Path, typer.Option(metavar="DIR", help="Where the demo keeps its data.")] = Path(
        "edgewatch-demo"
    ),
    config: ConfigFile = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Try it all on a simulated car park with a fast clock. Needs no camera."""
    from edgewatch.cli.daemon.demo import run_demo
    from edgewatch.config import load_settings

    _log_to_terminal()
    run_demo(load_settings(config, data_dir=data_dir, web={"host": host, "port": port}))


@app.command()
def run(
    sources: Sources = None, config: ConfigFile = None, data_dir: DataDir = None, host: Host = None, port: Port = None
) -> None:
    """Watch cameras and serve the pages. With no source and no config file, add the cameras in the pages."""
    if config:
        # A reload that is asked for during the start waits until the daemon can take it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from edgewatch.config import Settings, load_settings
    from edgewatch.runtime.source_names import with_sources

    def read() -> Settings:
        settings = load_settings(config, alerting=True, data_dir=data_dir, web={"host": host, "port": port})
        return with_sources(settings, sources or [])

    settings = read()
    with _lasting_imports():
        from edgewatch.cli.daemon.service import run_daemon

    _log_to_terminal()
    # With no file to read again, SIGHUP keeps its other meaning: the terminal has closed.
    run_daemon(settings, read_again=read if config else None)
    gc.freeze()  # Python would search all that the cameras held for garbage, only to exit.


@app.command()
def replay(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="A video or a folder with --camera, or NAME=SOURCE for each camera."),
    ],
    camera: Annotated[str | None, typer.Option("--camera", metavar="NAME", help="The camera's name.")] = None,
    data_dir: DataDir = None,
    config: ConfigFile = None,
    interval: Interval = None,
    ray: Ray = None,
) -> None:
    """Run recordings through a camera's pipeline, to build its reference and find items. Sends no alerts."""
    from edgewatch.config import load_settings
    from edgewatch.runtime.source_names import by_camera

    _log_to_terminal()
    settings = load_settings(config, data_dir=data_dir, inference={"ray_address": ray})
    named = by_camera(sources, camera)
    with _lasting_imports():
        from edgewatch.runtime.replay_many import replay_many

    failed = False
    for outcome in replay_many(settings, named, interval, samples_with_progress):
        for problem in outcome.problems:
            print(problem, file=sys.stderr)
        if done := outcome.replayed:
            earlier = f", and passed over {done.seen_before} that were replayed before" if done.seen_before else ""
            print(f"Replayed {done.samples} samples{earlier}.")
            print(
                f"{outcome.name} has {done.reference_size} samples in its reference and {done.open_items} open items."
            )
        failed |= done is None
    raise typer.Exit(failed)


@app.command()
def check(sources: Sources = None, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Try the config, each camera, the broker and the inference device, and say what is wrong."""
    from edgewatch.config import load_settings
    from edgewatch.runtime.source_names import with_sources

    settings = load_settings(config, alerting=True, data_dir=data_dir)
    settings = with_sources(settings, sources) if sources else settings
    hint = "" if config or settings.cameras else " To try yours, give --config FILE or a SOURCE."
    print(f"ok      config: {config or 'No file'}, with {len(settings.cameras) or 'no'} camera(s).{hint}", flush=True)
    from edgewatch.runtime.check import check as try_everything

    failed = 0
    for result in try_everything(settings):
        print(f"{'ok' if result.ok else 'FAILED':7} {result.subject}: {result.words}", flush=True)
        failed += not result.ok
    raise typer.Exit(bool(failed))
