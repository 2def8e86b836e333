"""`edgewatch models`: the built-in models here, a camera's own versions in `versions`."""

from pathlib import Path
from typing import Annotated

import typer

from edgewatch.cli import versions
from edgewatch.cli.tables import print_table
from edgewatch.errors import EdgewatchError

app = typer.Typer(help="Each camera's model versions, and the built-in models.", no_args_is_help=True)
app.add_typer(versions.app)


@app.command("built-in")
def built_in() -> None:
    """List the models that edgewatch downloads by itself."""
    from edgewatch.inference.builtin import BUILT_INS
    from edgewatch.inference.towers import is_built

    rows = [
        {
            "name": model.name,
            "job": model.job,
            "weights": f"{model.repository}@{model.revision[:7]}",
            "size": f"{model.megabytes} MB",
            "cached": "yes" if model.cached_graph.exists() or is_built(model) else "no",
        }
        for model in BUILT_INS.values()
    ]
    print_table(rows, when_empty="")


@app.command()
def pull(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all of them.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a portable folder. Default: fill this machine's cache.")
    ] = None,
) -> None:
    """Download the built-in models, for a machine that will have no internet."""
    from edgewatch.config import InferenceSettings
    from edgewatch.inference.builtin import BUILT_INS, built_in_graph, save_weights
    from edgewatch.inference.towers import towers

    if unknown := [name for name in names or () if name not in BUILT_INS]:
        raise EdgewatchError(f"{unknown[0]} is not a built-in model. They are: {', '.join(BUILT_INS)}.")
    for name in names or BUILT_INS:
        if out:
            print(save_weights(BUILT_INS[name], out), flush=True)
        elif BUILT_INS[name].other_files:
            print(towers(name, InferenceSettings()).folder(), flush=True)
        else:
            built_in_graph(BUILT_INS[name], None)
            print(BUILT_INS[name].cached_graph, flush=True)
    if out:
        typer.echo(f"To use them, set inference.models_dir, or EDGEWATCH_INFERENCE__MODELS_DIR, to {out}", err=True)
