"""`edgewatch detect`."""

import json
from typing import Annotated

import typer

from edgewatch.cli.options import ConfigFile, DataDir, Interval, Out, Source
from edgewatch.cli.output import results, samples_with_progress
from edgewatch.errors import EdgewatchError

app = typer.Typer()


@app.command()
def detect(
    source: Source,
    out: Out = None,
    look_for: Annotated[
        str | None, typer.Option(metavar="A,B", help="Find just these things. Any English words will do.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this camera's live model version, crop and privacy masks.")
    ] = None,
    detector: Annotated[
        str | None, typer.Option(metavar="CARD", help="Use your own ONNX detector, given its model card.")
    ] = None,
    interval: Interval = None,
    data_dir: DataDir = None,
    config: ConfigFile = None,
) -> None:
    """List what the stock detector, a camera's own model or typed words find in each sample, as JSON Lines."""
    from edgewatch.config import CameraSettings, load_settings
    from edgewatch.core.masks import masked_sample
    from edgewatch.inference.detector import Detector, load_detector
    from edgewatch.inference.rows import detection_row
    from edgewatch.inference.words import detector_for_words, refused_words

    if camera and detector:
        raise EdgewatchError("Give --camera or --detector, not both.")
    settings = load_settings(config, data_dir=data_dir)
    view = CameraSettings.model_validate({"source": ""})
    if camera:
        from edgewatch.storage.database.store import Store
        from edgewatch.training.versions import camera_settings, load_live_detector

        store = Store.open(settings, create=False)
        with store.reading() as session:
            view = camera_settings(session, settings, camera)
    words = None if look_for is None else [word.strip() for word in look_for.split(",") if word.strip()]
    view = view.model_copy(update={"look_for": words or view.look_for})
    samples = samples_with_progress(source, interval or view.interval, settings.timezone, "Detecting")
    as_published = settings.inference.model_copy(update={"full_precision": True})
    with results(out) as rows:
        model: Detector | None = None
        if camera:
            model = load_live_detector(store, settings, camera, view)
            typed = [word for word in view.look_for if word not in model.classes]
            if words is None and (taken := [word for word in typed if word not in refused_words(typed)]):
                words = [*model.classes, *taken]
        elif detector or words is None:
            model = load_detector(detector or view.detector, as_published)
        if words is not None or model is None:
            model = detector_for_words(settings.inference, words or [], model, view.word_thresholds)
            for note in model.notes.values():
                typer.echo(note, err=True)
        for sample in samples:
            row = detection_row(masked_sample(sample, view.privacy_masks), model, view.crop)
            print(json.dumps(row), file=rows, flush=True)
