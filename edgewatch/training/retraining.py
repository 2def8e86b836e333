"""From a camera's labels to a gated version: by edgewatch's own training, a user's command, or a user's file."""

import hashlib
import logging
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import DetectorCard, read_graph
from edgewatch.inference.detector import Detector, load_detector, open_detector
from edgewatch.inference.synonyms import with_synonyms
from edgewatch.review.examples import Example
from edgewatch.review.labels import as_example, standing_labels, with_whole_frames
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.learning import EventKind, VersionRow, VersionState
from edgewatch.storage.errors import disk_refusal
from edgewatch.training.candidate import Candidate, build_candidate
from edgewatch.training.gate import gate
from edgewatch.training.own_models import run_command
from edgewatch.training.rechecks import rechecked_images, send_back
from edgewatch.training.splits import hold_out
from edgewatch.training.trainer import model_key, scratch_folder
from edgewatch.training.trainings import claimed, fail
from edgewatch.training.versions import (
    camera_settings,
    guarded_classes,
    list_versions,
    load_live_detector,
    locked_camera,
    promote,
    record_event,
    version_by_id,
    with_stock,
)

log = logging.getLogger(__name__)
OnProgress = Callable[[float, str], None]
_PROGRESS_SECONDS = 1


@dataclass(frozen=True)
class _TrainingInputs:
    """What a candidate learns from and is judged against."""

    name: str
    camera: CameraSettings
    guarded: list[str]
    examples: list[Example]
    live: Detector
    live_version: str | None


def run_training(store: Store, settings: Settings, claim: str) -> None:
    """The version, its promotion and the training's end are one transaction, so a crash leaves all or none."""
    with store.reading() as session:
        if (training := claimed(session, claim)) is None:
            return
    on_progress = _progress_writer(store, claim)
    try:
        on_progress(0, "Loading the labels and the live model")
        inputs = _read_inputs(store, settings, training.camera)
        if settings.learning.command:
            origin, folder = "command", scratch_folder(store, training.id)
            candidate, learnt = _by_command(settings, inputs, folder, on_progress)
        else:
            origin, learnt = "trained", inputs.examples
            words = [*inputs.camera.look_for, *inputs.guarded, *sorted({n for one in learnt for n in one.classes})]
            stock = with_synonyms(load_detector(inputs.camera.detector, settings.inference), words)
            candidate = build_candidate(learnt, inputs.live, settings, on_progress, stock=stock, guarded=inputs.guarded)
        version = _stored(store, settings, inputs, candidate, origin, learnt, claim)
    except Exception as error:
        if refusal := disk_refusal(error):
            error = EdgewatchError(f"Nothing can be saved: {refusal}.")
        if not isinstance(error, EdgewatchError):
            log.exception("Training %s failed", training.camera)
        with store.writing() as session:
            if training := claimed(session, claim):
                fail(session, training, str(error) if isinstance(error, EdgewatchError) else repr(error))
        return
    with store.writing() as session:
        locked_camera(session, inputs.name)
        if training := claimed(session, claim):
            unneeded = _add_version(session, settings, version, training.user)
            training.rechecks = send_back(session, settings, inputs.name, inputs.camera.crop, candidate.suspects)
            training.ended_at, training.version_id, training.progress = utc_now(), version.id, 1.0
        else:
            unneeded = [version.model]
    _delete(store, unneeded)


def register(store: Store, settings: Settings, camera: str, card: DetectorCard, on_progress: OnProgress) -> VersionRow:
    """Puts a user's ONNX file through the gate, on all of the camera's checked frames."""
    inputs = _read_inputs(store, settings, camera)
    candidate = _gated(settings, inputs, card, inputs.examples, on_progress)
    version = _stored(store, settings, inputs, candidate, "registered", [], new_id())
    with store.writing() as session:
        unneeded = _add_version(session, settings, version, None)
    _delete(store, unneeded)
    return version


def _read_inputs(store: Store, settings: Settings, name: str) -> _TrainingInputs:
    with store.reading() as session:
        camera = camera_settings(session, settings, name)
        labels, rechecked = standing_labels(session, name), rechecked_images(session, name)
    labels = with_whole_frames(store.files, labels)
    examples = []
    for label in labels:
        example = as_example(store.pictures, label, camera.crop, store.pictures.masks(label.frame.image))
        examples.append(replace(example, trusted=label.frame.image in rechecked))
    if not (examples := [example for example in examples if example.areas]):
        raise EdgewatchError(f"{name} has no checked labels yet. Review some items, or use `edgewatch labels import`.")
    live = load_live_detector(store, settings, name, camera)
    with store.reading() as session:
        guarded, version = guarded_classes(session, name, camera), version_by_id(session, live.name)
        seen = set(version.label_ids if version else ())
    examples = [replace(example, seen_by_live=example.id in seen) for example in examples]
    return _TrainingInputs(name, camera, guarded, examples, live, version.id if version else None)


def _by_command(
    settings: Settings, inputs: _TrainingInputs, folder: Path, on_progress: OnProgress
) -> tuple[Candidate, Sequence[Example]]:
    """The command never sees the frames that the gate judges on."""
    learnt, held_out = hold_out(inputs.examples, settings.timezone)
    if not held_out:
        raise EdgewatchError("There are no new checked frames to judge a model on. Review a few more items.")
    shutil.rmtree(folder, ignore_errors=True)
    try:
        on_progress(0.05, "Running the training command")
        card = run_command(settings.learning, learnt, folder)
        return _gated(settings, inputs, card, held_out, lambda done, stage: on_progress(0.8 + done / 5, stage)), learnt
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _gated(
    settings: Settings,
    inputs: _TrainingInputs,
    card: DetectorCard,
    examples: Sequence[Example],
    on_progress: OnProgress,
) -> Candidate:
    own = open_detector(card.model.name, graph := read_graph(card), card, settings.inference)
    load_stock = partial(load_detector, inputs.camera.detector, settings.inference)
    joined = with_stock(own, load_stock, inputs.camera, inputs.guarded)
    card = card.model_copy(update={"classes": own.classes, "model": Path("model.onnx")})
    report = gate(examples, joined, inputs.live, on_progress=on_progress)
    # The frames that it was judged on may not show every class.
    if lost := sorted({*inputs.camera.look_for, *inputs.guarded} & set(inputs.live.classes) - set(joined.classes)):
        report.promote, report.reason = False, f"It would no longer find {', '.join(lost)}."
    return Candidate(graph, card, report, [])


def _stored(
    store: Store,
    settings: Settings,
    inputs: _TrainingInputs,
    candidate: Candidate,
    origin: str,
    learnt: Sequence[Example],
    version_id: str,
) -> VersionRow:
    """Writes the file, and returns the row that is still to be added."""
    return VersionRow(
        id=version_id,
        camera=inputs.name,
        origin=origin,
        model=store.files.put(model_key(version_id), candidate.onnx),
        sha256=hashlib.sha256(candidate.onnx).hexdigest(),
        card=candidate.card.model_dump(mode="json"),
        classes=list(candidate.card.classes),
        crop=list(inputs.camera.crop),
        label_ids=[example.id for example in learnt],
        frames=len(learnt),
        # A command line may hold a token.
        settings=settings.model_dump(mode="json", include={"inference", "learning"}, exclude={"learning": {"command"}})
        | {"camera": inputs.camera.model_dump(mode="json", include={"look_for", "detector"})},
        compared_with=inputs.live_version,
        report=candidate.report.model_dump(mode="json"),
        state=VersionState.WAITING if candidate.report.promote else VersionState.REFUSED,
    )


def _add_version(session: Session, settings: Settings, version: VersionRow, user: str | None) -> list[str | None]:
    """Returns the files of the earlier refused versions, to delete once this is committed."""
    camera = locked_camera(session, version.camera)
    earlier, unneeded = list_versions(session, camera.name), []
    for other in earlier:
        if other.state == VersionState.REFUSED and other.model:
            unneeded.append(other.model)
            other.model = None
    version.number, version.view_id = len(earlier) + 1, camera.view_id
    session.add(version)
    session.flush()
    if version.state == VersionState.REFUSED:
        message = f"Version {version.number} was refused. {version.report['reason']}"
        record_event(session, camera.name, EventKind.REFUSED, version, message, user)
    elif settings.learning.promotion == "automatic" and camera.live_version == version.compared_with:
        promote(session, version, user)
    else:
        # It also waits if the live version changed meanwhile, since it beat another one.
        message = f"Version {version.number} passed the gate and waits for approval."
        record_event(session, camera.name, EventKind.WAITING, version, message, user)
    return list(unneeded)


def _delete(store: Store, keys: Sequence[str | None]) -> None:
    for key in filter(None, keys):
        store.files.delete(key)


def _progress_writer(store: Store, claim: str) -> OnProgress:
    last_stage, last_time = "", 0.0

    def write(done: float, stage: str) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time >= _PROGRESS_SECONDS:
            # A database that is locked for a while is no reason to throw the work away.
            with suppress(OperationalError), store.writing() as session:
                if training := claimed(session, claim):
                    training.progress, training.stage = float(done), stage
            last_stage, last_time = stage, time.monotonic()

    return write
