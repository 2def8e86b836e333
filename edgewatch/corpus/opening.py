"""From what a user names to an open corpus, or to the fields stored for it."""

import logging
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from platformdirs import user_data_path

from edgewatch.config import Settings
from edgewatch.core.geometry import box_areas
from edgewatch.corpus.corpus import DEFAULT_EMBEDDER, Corpus
from edgewatch.corpus.inputs.arrays import class_labels, class_scores, embedding_entries, read_embeddings
from edgewatch.corpus.inputs.entries import Entries, Progress, no_progress
from edgewatch.corpus.stored import Origin, SetFolder, StoredSet
from edgewatch.corpus.table import text_column
from edgewatch.errors import EdgewatchError

log = logging.getLogger(__name__)

_LABEL_FILES = (".json", ".yaml", ".yml", ".names")


def open_corpus(
    source: Path | str | None = None,
    *,
    camera: str | None = None,
    labels: Path | str | None = None,
    predictions: Path | str | None = None,
    embedder: str = DEFAULT_EMBEDDER,
    interval: float = 2.0,
    settings: Settings | None = None,
    progress: Progress = no_progress,
) -> Corpus:
    """A folder, a video, a COCO or YOLO file, a .npy of embeddings or, with `camera`, that camera's stored frames.

    `interval` is the seconds between a video's samples. Unreadable files are logged, and listed in `entries.skipped`.
    """
    path = _checked_source(source, camera)
    settings = _outside_of(path, settings or Settings())
    if path is None:
        from edgewatch.corpus.inputs.camera import read_camera
        from edgewatch.storage.database.store import Store

        with closing(Store.open(settings, create=False)) as store:
            entries = read_camera(store, str(camera), progress, _log_skip)
    elif path.suffix.lower() == ".npy" and path.is_file():
        entries = read_embeddings(path)
    else:
        entries = _read_pictures(path, labels is None, interval, settings, progress)
    if labels or predictions:
        from edgewatch.corpus.inputs.annotations import add_labels, add_predictions

        if labels:
            add_labels(entries, Path(labels).expanduser())
        if predictions:
            add_predictions(entries, Path(predictions).expanduser())
    if entries.boxes is not None:
        largest = (boxes.labels[box_areas(boxes.xyxy).argmax()] if boxes else "" for boxes in entries.boxes)
        entries.columns["largest_object"] = text_column(largest)
    if count := len(entries.skipped):
        entries.passed_over.append(f"Passed over {count:,} file{'s' * (count > 1)} that cannot be read.")
    for sentence in entries.passed_over:
        log.warning("%s", sentence)
    corpus = Corpus(entries, settings, SetFolder.of(settings.data_dir, path, camera), embedder, progress)
    corpus.origin = Origin(
        source=absolute(path),
        camera=camera,
        labels=absolute(labels),
        predictions=absolute(predictions),
        embedder=str(absolute(embedder)) if Path(embedder).expanduser().is_file() else embedder,
        interval=interval,
    )
    return corpus


def open_as_before(origin: Origin, settings: Settings, progress: Progress = no_progress) -> Corpus:
    """A set with the options that it had last time, where `origin` leaves them at their defaults."""
    folder = set_folder(origin.source, origin.camera, settings)
    if folder.file.exists() and (earlier := folder.manifest().origin):
        given = origin.model_dump(exclude_defaults=True)
        for name in {"labels", "predictions"} - given.keys():
            if (file := getattr(earlier, name)) and not Path(file).exists():
                log.warning("%s is gone, so the set is opened without those %s.", file, name)
                given[name] = None
        if origin.predictions or origin.detector:
            given = {"predictions": None, "detector": None} | given
        origin = Origin.model_validate(earlier.model_dump() | given)
    corpus = open_corpus(**origin.model_dump(exclude={"detector"}), settings=settings, progress=progress)
    corpus.origin.detector = origin.detector
    return corpus


def corpus_of(
    vectors: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    predictions: ArrayLike | None = None,
    splits: ArrayLike | None = None,
) -> Corpus:
    """Embeddings in memory, with a class, logits or probabilities, and a split for each row. Nothing is stored."""
    entries = embedding_entries(np.asarray(vectors), "the embeddings", "")
    for name, values in (("label", labels), ("split", splits)):
        if values is not None:
            entries.columns[name] = class_labels(np.asarray(values), f"`{name}s`", len(entries))
    if predictions is not None:
        entries.class_scores = class_scores(np.asarray(predictions), "`predictions`", entries)
    return Corpus(entries, Settings())


def stored_set(
    source: Path | str | None = None, *, camera: str | None = None, settings: Settings | None = None
) -> StoredSet:
    """The fields as the last job on this set left them. No image is read."""
    return set_folder(source, camera, settings or Settings()).load()


def set_folder(source: Path | str | None, camera: str | None, settings: Settings) -> SetFolder:
    path = _checked_source(source, camera)
    return SetFolder.of(_outside_of(path, settings).data_dir, path, camera)


def absolute(path: Path | str | None) -> str | None:
    return str(Path(path).expanduser().absolute()) if path else None


def _checked_source(source: Path | str | None, camera: str | None) -> Path | None:
    if (not source) == (not camera):
        raise EdgewatchError("Name one set: a folder, a video or a .npy file, or else a camera with --camera.")
    if not source:
        return None
    if (path := Path(source).expanduser()).exists():
        return path
    if ":/" in str(source) or "@" in str(source):  # Not repeated, since a URL may hold a password.
        raise EdgewatchError("That is no file or folder. For a live camera, use its stored frames: --camera NAME.")
    raise EdgewatchError(f"There is no file or folder {path}.")


def _outside_of(source: Path | None, settings: Settings) -> Settings:
    """The default data directory is in the current folder, which may be the very folder of images."""
    if source is None or "data_dir" in settings.model_fields_set or settings.data_dir.exists():
        return settings
    if not settings.data_dir.resolve().is_relative_to(folder_of(source).resolve()):
        return settings
    log.warning("Keeping results in %s, to leave the images' folder as it is.", user_data_path("edgewatch"))
    return settings.model_copy(update={"data_dir": user_data_path("edgewatch")})


def folder_of(source: Path) -> Path:
    """The folder of a label file's images, or else `source` itself."""
    if source.is_dir() or source.suffix.lower() not in _LABEL_FILES:
        return source
    return source.resolve().parents[1] if source.resolve().parent.name == "annotations" else source.parent


def _read_pictures(path: Path, find: bool, interval: float, settings: Settings, progress: Progress) -> Entries:
    from edgewatch.corpus.inputs.annotations import add_label_set
    from edgewatch.corpus.inputs.folders import read_files
    from edgewatch.datasets.formats import find_labels, read_labels

    if not interval > 0:
        raise EdgewatchError("The interval must be more than 0 seconds.")
    folder = folder_of(path)
    label_set = read_labels(path) if folder != path else find_labels(path) if find and path.is_dir() else None
    entries = read_files(folder, settings.data_dir, interval, settings.timezone, progress, _log_skip)
    if label_set:
        add_label_set(entries, label_set)
    return entries


def _log_skip(file: str, why: str) -> None:
    log.warning("Skipped %s: it %s", file, why)
