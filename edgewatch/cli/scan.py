"""`edgewatch scan`."""

import json
from typing import Annotated

import typer

from edgewatch.cli.options import ConfigFile, Interval, Out, Source
from edgewatch.cli.output import results, samples_with_progress
from edgewatch.errors import EdgewatchError

app = typer.Typer()


@app.command()
def scan(
    source: Source,
    reference: Annotated[
        str,
        typer.Option("--reference", metavar="SOURCE", help="Ordinary footage of the same view: a video or a folder."),
    ],
    out: Out = None,
    interval: Interval = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use the crop and ignored areas of this camera in the config.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Score each sample against a fixed reference, as JSON Lines. Stores nothing."""
    from edgewatch.config import CameraSettings, load_settings
    from edgewatch.pipeline.scan import FixedReference, scan_row
    from edgewatch.sources import is_url
    from edgewatch.vision.embedder import load_embedder

    settings = load_settings(config)
    if camera and camera not in settings.cameras:
        raise EdgewatchError(
            f"The config has no camera named {camera!r}. It has: {', '.join(settings.cameras) or 'none'}."
        )
    if is_url(reference):
        raise EdgewatchError("A stream never ends, so it cannot be the reference. Use a video file or a folder.")
    view = settings.cameras[camera] if camera else CameraSettings.model_validate({"source": ""})
    ordinary = samples_with_progress(reference, interval or view.interval, settings.timezone, "Reference")
    samples = samples_with_progress(source, interval or view.interval, settings.timezone, "Scanning")
    with results(out) as rows:
        fixed = FixedReference(ordinary, view, settings, load_embedder(settings.inference))
        for sample in samples:
            print(json.dumps(scan_row(sample, fixed.score(sample))), file=rows, flush=True)
