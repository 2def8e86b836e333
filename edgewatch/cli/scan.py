"""`edgewatch scan`."""

import json
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from edgewatch.cli.options import ConfigFile, DataDir, Interval, Out, Source
from edgewatch.cli.output import results, samples_with_progress
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.config import CameraSettings, Settings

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
        str | None, typer.Option(metavar="NAME", help="Use this camera's crop, ignored areas and privacy masks.")
    ] = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Score each sample against a fixed reference, as JSON Lines. Stores nothing."""
    from threadpoolctl import threadpool_limits

    from edgewatch.config import CameraSettings, load_settings
    from edgewatch.core.masks import masked_sample
    from edgewatch.inference.embedder import load_embedder
    from edgewatch.runtime.scan import FixedReference, scan_row
    from edgewatch.sources import is_url

    settings = load_settings(config, data_dir=data_dir)
    if is_url(reference):
        raise EdgewatchError("A stream never ends, so it cannot be the reference. Use a video file or a folder.")
    view = _camera(settings, camera) if camera else CameraSettings.model_validate({"source": ""})
    ordinary = samples_with_progress(reference, interval or view.interval, settings.timezone, "Reference")
    samples = samples_with_progress(source, interval or view.interval, settings.timezone, "Scanning")
    # BLAS's idle threads would spin on the cores that the embedder needs.
    with results(out) as rows, threadpool_limits(1, "blas"):
        ordinary = (masked_sample(sample, view.privacy_masks) for sample in ordinary)
        fixed = FixedReference(ordinary, view, settings, load_embedder(settings.inference))
        for sample in (masked_sample(sample, view.privacy_masks) for sample in samples):
            print(json.dumps(scan_row(sample, fixed.score(sample))), file=rows, flush=True)


def _camera(settings: "Settings", name: str) -> "CameraSettings":
    """With the areas that were drawn in the pages, where there is a store that knows it."""
    from edgewatch.storage.database.store import DATABASE_FILE, Store
    from edgewatch.storage.errors import NotFoundError
    from edgewatch.training.versions import camera_settings

    if settings.database_url or (settings.data_dir / DATABASE_FILE).exists():
        with closing(Store.open(settings)) as store, store.reading() as session, suppress(NotFoundError):
            return camera_settings(session, settings, name)
    if name not in settings.cameras:
        known = ", ".join(settings.cameras) or "none"
        raise EdgewatchError(f"The config has no camera named {name!r}. It has: {known}.")
    return settings.cameras[name]
