"""`edgewatch notifications` and `edgewatch digest`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgewatch.cli.opening import open_store
from edgewatch.cli.options import AsJson, ConfigFile, DataDir
from edgewatch.cli.tables import print_table
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.config import WebSettings
    from edgewatch.integrations.saved import Target

app = typer.Typer()
notifications = typer.Typer(help="Where alerts and the daily digest are sent.", no_args_is_help=True)
app.add_typer(notifications, name="notifications")


def _targets(config: Path | None, data_dir: Path | None) -> tuple[list["Target"], "WebSettings"]:
    """Those of the config and of the pages, and the settings that links are made from."""
    from edgewatch.config import load_settings
    from edgewatch.integrations.saved import SavedSettings, rows_if_stored

    settings = load_settings(config, alerting=True, data_dir=data_dir)
    return SavedSettings(settings).targets(rows_if_stored(settings)), settings.web


@notifications.command("list")
def list_targets(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """List the targets, without their addresses."""
    rows = [
        {
            "name": target.name,
            "set_in": "config" if target.is_from_config else "pages",
            "kinds": target.settings.kinds,
            "cameras": target.settings.cameras or "all",
            "quiet_hours": f"{quiet.start:%H:%M}-{quiet.end:%H:%M}" if (quiet := target.settings.quiet_hours) else "-",
        }
        for target in _targets(config, data_dir)[0]
    ]
    print_table(rows, "No notifications are set up.")


@notifications.command("test")
def send_test(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `notifications list` shows it.")],
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Send a test message with a picture."""
    from edgewatch.integrations.notifications.channels import open_channel
    from edgewatch.integrations.notifications.messages import trial_message

    targets, web = _targets(config, data_dir)
    if not (named := [target for target in targets if target.name.casefold() == name.strip().casefold()]):
        known = ", ".join(target.name for target in targets) or "none yet"
        raise EdgewatchError(f"There is no notification named {name!r}. Notifications: {known}.")
    for target in named:
        open_channel(target).send(trial_message(target.name, target.base_url(web, web.base_url())))
        print(f"A test was sent to {target.name}.")


@app.command()
def digest(
    day: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Default: yesterday, if it was watched."),
    ] = None,
    camera: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this camera. May be repeated.")] = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Say what happened on one day: its top items, counts, faults, blind time and model changes."""
    from edgewatch.integrations.digest.message import digest_text, digest_title
    from edgewatch.integrations.digest.summary import summarise
    from edgewatch.storage.database.cameras import get_camera

    store, settings = open_store(config, data_dir)
    with store.reading() as session:
        only = [get_camera(session, name).name for name in camera or ()]
        found = summarise(session, settings.timezone, day.date() if day else None, only)
    print(found.model_dump_json() if as_json else f"{digest_title(found)}\n{digest_text(found, settings.timezone)}")
