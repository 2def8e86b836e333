"""`edgewatch init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from edgewatch.errors import EdgewatchError

app = typer.Typer()


def _frigate_option(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="From Frigate", show_default=False, **details)


@app.command()
def init(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="Each a URL or a folder that a recorder writes to, or NAME=SOURCE."),
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", "--config", metavar="FILE", envvar="EDGEWATCH_CONFIG", help="The file to write.")
    ] = Path("edgewatch.yaml"),
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="Default: Frigate's or this machine's.")] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where people open the pages. Default: on this machine only.")
    ] = None,
    look_for: Annotated[str | None, typer.Option(metavar="A,B", help="Classes to detect, if that fits.")] = None,
    mqtt_host: Annotated[str | None, typer.Option(metavar="HOST[:PORT]", help="The broker for alerts.")] = None,
    home_assistant: Annotated[
        bool | None, typer.Option(help="Announce the cameras to Home Assistant. Default: yes, with a broker.")
    ] = None,
    cores: Annotated[
        float | None, typer.Option(min=0.1, max=4096, metavar="NUMBER", help="How many to plan for. Default: half.")
    ] = None,
    check: Annotated[bool, typer.Option(help="Try the cameras, the broker and Frigate.")] = True,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing: take the flags and the defaults.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    frigate: Annotated[Path | None, _frigate_option(metavar="FILE", help="Frigate's config.yml.")] = None,
    frigate_host: Annotated[str | None, _frigate_option(metavar="HOST", help="Where Frigate runs.")] = None,
    env_file: Annotated[
        Path | None, _frigate_option(metavar="FILE", help="An .env or Compose file that sets its FRIGATE_ variables.")
    ] = None,
    masks: Annotated[bool | None, _frigate_option(help="Ignore what its motion masks cover. Default: no.")] = None,
    frigate_events: Annotated[
        bool | None, _frigate_option(help="Take its events as the detections. Default: yes, with a broker.")
    ] = None,
    timeline: Annotated[bool | None, _frigate_option(help="Post alerts to its timeline. Default: no.")] = None,
    frigate_url: Annotated[
        str | None, _frigate_option(metavar="URL", help="Its address, for the timeline. Default: http://HOST:5000")
    ] = None,
) -> None:
    """Write a first config file, from Frigate's or from a few questions. Flags answer them in scripts."""
    if frigate and (sources or look_for):
        raise EdgewatchError("With --frigate, the cameras and their classes come from Frigate's config.")
    if not frigate and (frigate_host or env_file or masks or frigate_events or timeline or frigate_url):
        raise EdgewatchError("Those options need --frigate, with the path of Frigate's config.yml.")
    _check_destination(out, frigate, force)

    from edgewatch.cli.setup.interview import Flags, Interview
    from edgewatch.cli.setup.wizard import draft_config

    flags = Flags(
        sources=sources or [],
        frigate=frigate,
        frigate_host=frigate_host,
        env_file=env_file,
        masks=masks,
        frigate_events=frigate_events,
        timeline=timeline,
        frigate_url=frigate_url,
        look_for=look_for,
        mqtt_host=mqtt_host,
        home_assistant=home_assistant,
        timezone=timezone,
        public_url=public_url,
        cores=cores,
        check=check,
    )
    draft = draft_config(flags, Interview(interactive=not yes))
    draft.write(out)
    config = f"--config {shlex.quote(str(out))}"
    print(f"Wrote {out}, with {len(draft.cameras)} camera(s).")
    if draft.failures:
        failed = "".join(f"\n  {failure}" for failure in draft.failures)
        raise EdgewatchError(f"Not everything answered:{failed}\nMend that or the file, then: edgewatch check {config}")
    print(f"Start with: edgewatch run {config}")


def _check_destination(out: Path, frigate: Path | None, force: bool) -> None:
    """Before the questions, so that no answer is lost."""
    if out.is_dir():
        raise EdgewatchError(f"{out} is a folder. Name a file with --out.")
    if frigate and out.resolve() == frigate.resolve():
        raise EdgewatchError(f"{out} is Frigate's own config. Name another file with --out.")
    if out.exists() and not force:
        raise EdgewatchError(f"{out} exists. Replace it with --force, or name another file with --out.")
    if not os.access(out.absolute().parent, os.W_OK):
        raise EdgewatchError(f"Cannot write in {out.absolute().parent}. Name another file with --out.")
