"""Makes a small data directory with every kind of record, for later versions to open.

Run `python -m tests.storage.make_data_directory` when a format changes, and keep the archives of released versions.
`0.1.0-released.zip` is from the first release, with a replayed simulated camera, and also holds its `backup.zip`.
"""

import json
import shutil
import tempfile
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

import numpy as np
from sqlalchemy import func, select

from edgewatch.analysis.health.movement import Move
from edgewatch.config import RuleSettings
from edgewatch.core.types import WHOLE_FRAME, Reason, VerdictKind, new_id
from edgewatch.corpus.stored import Manifest, SetFolder, StoredSet
from edgewatch.corpus.table import Table, text_column
from edgewatch.review.importing import import_labels
from edgewatch.review.verdicts import Check, give_verdict, undo_verdict
from edgewatch.runtime.camera.commands import carry_out
from edgewatch.runtime.timekeeping import Timekeeper
from edgewatch.storage.database import access, review
from edgewatch.storage.database.camera_edits import edit_camera
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.commands import Command, send
from edgewatch.storage.database.health import outage_record, view_record
from edgewatch.storage.database.tables import Base
from edgewatch.storage.database.tables.access import Role, SecretKind
from edgewatch.storage.database.tables.claims import ClaimRow
from edgewatch.storage.database.tables.learning import Trigger, VersionRow, VersionState
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import CommandRow
from edgewatch.storage.database.writes import camera_record
from edgewatch.storage.delivery import absorbed_record
from edgewatch.storage.journal.journal import OUTBOX, WRITES, Changes
from edgewatch.training.rechecks import send_back
from edgewatch.training.suspects import Suspect
from edgewatch.training.trainings import fail, request_training
from edgewatch.training.versions import roll_back
from tests.support import learning
from tests.support.review import add_item
from tests.support.yard import GROUND, yards

ARCHIVES = Path(__file__).with_name("data_directories")
PASSWORD = "not a real password"
LEFT, RIGHT = (0.1, 0.3, 0.23, 0.55), (0.7, 0.3, 0.83, 0.55)
CAMERA = {
    "look_for": ["person"],
    "zones": {"door": [0.6, 0, 1, 1]},
    "privacy_masks": [[0.9, 0.9, 1, 1]],
    "rules": [{"name": "At the door", "label": "person", "zone": "door"}],
}


def watch(yard):
    """A reference, a thing that was called normal, a doubt, and a rule that is still firing."""
    yard.learn()
    yard.detector.confidence = 0.5
    yard.show(LEFT, times=6)
    yard.judge(yard.items(Reason.FAR)[0], VerdictKind.NORMAL)
    yard.detector.confidence = 0.95
    yard.show(LEFT, RIGHT, times=3)
    outage = outage_record("yard", yard.time, yard.time + timedelta(seconds=9), "It restarted.")
    yard.site.journal.commit({"yard": Changes([outage])})
    yard.obey(Command.CAPTURE)


def review_and_learn(yard, scratch):
    store, settings = yard.store, yard.site.settings
    for reason in Reason:
        add_item(store, "gate", reasons=[reason])
    for kind in (VerdictKind.RIGHT, VerdictKind.NOTHING, VerdictKind.NORMAL):
        last = learning.review(store, camera="gate", kind=kind)
    learning.review(store, camera="gate", truth={"bus": learning.CAR})
    labels = learning.coco_folder(scratch / "coco", [(yard.time, GROUND, learning.boxes_of(car=LEFT))], ["car"])
    import_labels(store, settings, "gate", labels)
    for state in (VersionState.LIVE, VersionState.LIVE, VersionState.LIVE, VersionState.WAITING, VersionState.REFUSED):
        learning.add_version(store, "gate", state)
    held, captured = add_item(store, "gate"), yard.items(Reason.TEACH)[-1]
    with store.writing() as session:
        undo_verdict(session, last.id, "ada")
        check, rule = Check(), RuleSettings(name="Like that")
        give_verdict(session, captured.id, VerdictKind.RULE, "ada", checks=[check], rule=rule, example=RIGHT)
        review.hold_frames(session, review.get_item(session, held))
        edit_camera(session, get_camera(session, "gate"), {"zones": {"bay": [[0, 0], [1, 0], [1, 1]]}})
        roll_back(session, "gate", "ada")
        fail(session, request_training(session, "gate", Trigger.CORRECTION_RATE), "It was an example.")
        session.flush()
        request_training(session, "gate", Trigger.PERSON, "ada")
        label_id = session.scalar(select(LabelRow.id).where(LabelRow.verdict_id.is_(None)))
        send_back(session, settings, "gate", WHOLE_FRAME, [Suspect(label_id, LEFT, "car", "It may be no car.")])
        session.add(ClaimRow(camera="gate", runner_id=new_id(), runner="north", since=yard.time, renewed=yard.time))
        for row in session.scalars(select(VersionRow)):
            row.card = row.card | {"model": "model.onnx"}
    for card in store.data_dir.glob("*/card.yaml"):
        shutil.rmtree(card.parent)


def leave_unsent(yard):
    """One write of each kind, and alerts."""
    with yard.store.writing() as session:
        done = send(session, "yard", Command.CAPTURE)
    item_id, journal = yard.items(Reason.RULE)[-1].id, yard.site.journal
    journal.withdraw_pictures("gate")
    yard.show(LEFT, (0.4, 0.6, 0.53, 0.85), RIGHT, detect=False)
    carry_out(yard.site, yard.worker, CommandRow(id=done, kind=Command.CAPTURE, payload={}))
    yard.detect()
    yard.worker.ask(lambda pipeline: pipeline.stop())
    yard.site.sample_log.save(journal)
    records = [
        camera_record("yard", yard.site.settings.cameras["yard"], journal.runner_id),
        outage_record("yard", yard.time, yard.time, "It stalled."),
        view_record("yard", new_id(), Move([[1, 0, 0.01], [0, 1, 0]])),
        absorbed_record(item_id),
    ]
    journal.commit({"yard": Changes(records, replayed=[(0.0, "'first.jpg'")])})
    Timekeeper(journal).tick()


def row_counts(store):
    with store.reading() as session:
        return {name: session.scalar(select(func.count()).select_from(t)) for name, t in Base.metadata.tables.items()}


def make(folder):
    """Writes `data`, and `contents.json` with what a later version must find there."""
    with yards(folder / "data") as new_yard, tempfile.TemporaryDirectory() as scratch:
        watch(yard := new_yard(**CAMERA))
        review_and_learn(yard, Path(scratch))
        leave_unsent(yard)
        with yard.store.writing() as session:
            ada = access.add_user(session, "ada", Role.ADMIN, access.hash_password(PASSWORD))
            for kind in SecretKind:
                access.issue_secret(session, kind, ada, "example")
        table = Table({"file": text_column(["a.jpg", "b.jpg"]), "uniqueness": np.float32([0.25, 1])})
        fields = StoredSet(Manifest(name="gate", rows=2, key_fields=["file"], content="digest"), table, ["", ""])
        SetFolder.of(folder / "data", None, "gate").save(fields, np.eye(2, dtype=np.float32))
        journal = yard.site.journal
        contents = {
            "rows": row_counts(yard.store),
            "camera": CAMERA,
            "reference_size": yard.pipeline.novelty.reference_size,
            "things": sorted(yard.pipeline.novelty.item_boxes),
            "time": yard.time.isoformat(),
            "unsent_kinds": sorted({record.kind for record in journal.oldest(WRITES, 999)}),
            "events": [record.body["payload"]["id"] for record in journal.oldest(OUTBOX, 999)],
        }
    assert not any(str(folder).encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    (folder / "contents.json").write_text(json.dumps(contents, indent=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as made:
        make(Path(made))
        print(shutil.make_archive(str(ARCHIVES / version("edgewatch")), "zip", made))
