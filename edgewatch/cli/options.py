"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", envvar="EDGEWATCH_CONFIG", help="The YAML settings file.")
]
DataDir = Annotated[
    Path | None,
    typer.Option("--data-dir", metavar="DIR", help="Where edgewatch keeps its data. Default: ./edgewatch-data"),
]
Camera = Annotated[str, typer.Option("--camera", metavar="NAME", help="The camera's name.")]
Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A stream URL, a video file, or a folder of images or videos.")
]
Out = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Where to write. Default: standard output.")]
Ray = Annotated[
    str | None, typer.Option("--ray", metavar="HOST:PORT", help="Spread the work over the Ray cluster with this head.")
]
Host = Annotated[str | None, typer.Option(metavar="ADDRESS", help="The address to listen on. Default: 127.0.0.1")]
Port = Annotated[int | None, typer.Option(metavar="NUMBER", help="The port of the pages and metrics. Default: 8600")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Interval = Annotated[
    float | None,
    typer.Option("--interval", metavar="SECONDS", min=0.04, help="Time between samples of a video. Default: 2."),
]
