"""The `edgewatch` command. Command modules import their heavy dependencies inside the command, to keep help fast."""

import sys
from typing import Annotated

import typer

from edgewatch.cli import (
    access,
    cameras,
    corpus,
    detect,
    history,
    init,
    learn,
    models,
    notifications,
    review,
    scan,
    upkeep,
    watch,
)
from edgewatch.errors import EdgewatchError

app = typer.Typer(
    help="Finds the few camera frames a person should see, and learns from what they say.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (init, watch, scan, detect, review, learn, notifications, access, upkeep):
    app.add_typer(module.app)
app.add_typer(cameras.app, name="cameras")
app.add_typer(history.app, name="history")
app.add_typer(models.app, name="models")
app.add_typer(corpus.app, name="corpus")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"edgewatch {version('edgewatch')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except EdgewatchError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from edgewatch.runtime.supervision import in_words, is_bug

        if is_bug(error):
            raise
        sys.exit(f"Error: {in_words(error)}")
