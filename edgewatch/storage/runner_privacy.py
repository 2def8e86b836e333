"""The runner's part of an erasure or a new mask: the reference, the memories of items, and the journal."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from contextlib import closing

from sqlalchemy import select

from edgewatch.config import CameraSettings
from edgewatch.core.geometry import Outline
from edgewatch.errors import EdgewatchError
from edgewatch.storage import erasing
from edgewatch.storage.corpus_files import forget_corpus_files
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.database.writes import configured
from edgewatch.storage.delivery import deliver_writes
from edgewatch.storage.journal.journal import RUNNER, Changes, Journal
from edgewatch.storage.reference.privacy import erase_from_reference, mask_reference

logger = logging.getLogger(__name__)


def erase(store: Store, erasure: erasing.Erasure, user: str | None) -> int:
    """Erases, and returns the command's id. A stopped runner's part is done here, before it can send anything."""
    command_id = erasing.begin(store, erasure, user)
    finish_erasures_here(store)
    return command_id


def finish_erasures_here(store: Store) -> None:
    """Does the part of this data directory's runner, if that is stopped."""
    if not (store.data_dir / RUNNER).exists():
        return
    try:
        journal = Journal(store.data_dir)
    except EdgewatchError:  # Its runner is running, and will see the commands.
        return
    with closing(journal):
        for command in erasing.unfinished(store, journal.runner_id):
            deliver_writes(journal, store)
            erase_on_runner(store, journal, command.id)


def erase_on_runner(store: Store, journal: Journal, command_id: int) -> None:
    """Does a runner's part. The camera must not be running, and its writes must have been delivered."""
    erasure = erasing.sweep(store, command_id)
    with store.reading() as session:
        camera_id = get_camera(session, erasure.camera).id
    camera = next((name for name, known in journal.camera_ids().items() if known == camera_id), erasure.camera)
    if erasure.is_whole_camera:
        shutil.rmtree(journal.folder_of(camera), ignore_errors=True)
        journal.forget_camera(camera)
    erase_from_reference(journal.folder_of(camera) / "reference", erasure.spans, erasure.item_ids)
    about_them = (key for key in journal.state(camera) if key.rpartition("/")[2] in erasure.item_ids)
    journal.commit({camera: Changes(state=dict.fromkeys(about_them))})
    journal.withdraw_pictures(camera, erasure.item_ids)
    journal.scrub()
    erasing.finish(store, command_id)
    logger.info("%s: erased what %s asked for.", camera, erasure.user or "the command line")


def follow_masks(journal: Journal, camera: str, masks: Sequence[Outline]) -> None:
    """Puts a new mask on all that the runner's own disk holds of a camera. The camera must not be running."""
    if mask_reference(journal.folder_of(camera) / "reference", masks):
        journal.withdraw_pictures(camera)
        forget_corpus_files(journal.folder.parent, [camera])


def follow_masks_at_start(store: Store, journal: Journal, cameras: Mapping[str, CameraSettings]) -> None:
    """Follows the masks that were added while the runner was stopped. Call it before the outboxes open."""
    with store.reading() as session:
        edited = dict(session.execute(select(CameraRow.name, CameraRow.edited)).all())
    for name, camera in cameras.items():
        row = CameraRow(configured=configured(camera), edited=edited.get(name, {}))
        follow_masks(journal, name, effective_settings(row).privacy_masks)
