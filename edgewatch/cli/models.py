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
    from edgewatch.corpus.embedding import clip_files as text
    from edgewatch.inference.builtin import BUILT_INS

    def row(name: str, job: str, repository: str, revision: str, megabytes: int, cached: bool) -> dict[str, str]:
        weights, size = f"{repository}@{revision[:7]}", f"{megabytes} MB"
        return {"name": name, "job": job, "weights": weights, "size": size, "cached": "yes" if cached else "no"}

    rows = [
        row(m.name, m.job, m.repository, m.revision, m.megabytes, m.cached_graph.exists()) for m in BUILT_INS.values()
    ]
    siglip = text.SIGLIP_REPOSITORY, text.SIGLIP_REVISION, text.SIGLIP_MEGABYTES
    print_table([*rows, row(text.SIGLIP, "text search", *siglip, text.has_siglip())], when_empty="")


@app.command()
def pull(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all but siglip-base.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a portable folder. Default: fill this machine's cache.")
    ] = None,
) -> None:
    """Download the built-in models, for a machine that will have no internet."""
    from edgewatch.corpus.embedding.clip_files import SIGLIP, pull_siglip
    from edgewatch.inference.builtin import BUILT_INS, built_in_graph, save_weights

    known = [*BUILT_INS, SIGLIP]
    if unknown := [name for name in names or () if name not in known]:
        raise EdgewatchError(f"{unknown[0]} is not a built-in model. They are: {', '.join(known)}.")
    for name in names or BUILT_INS:
        if name == SIGLIP:
            print(pull_siglip(out), flush=True)
        elif out:
            print(save_weights(BUILT_INS[name], out), flush=True)
        else:
            built_in_graph(BUILT_INS[name], None)
            print(BUILT_INS[name].cached_graph, flush=True)
    if out:
        typer.echo(f"To use them, set inference.models_dir, or EDGEWATCH_INFERENCE__MODELS_DIR, to {out}", err=True)
