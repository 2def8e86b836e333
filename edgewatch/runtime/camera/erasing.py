"""The runner's part of an erasure: the reference, the memories of items, and what waits in the journal."""

import logging
import shutil
from contextlib import closing

from edgewatch.errors import EdgewatchError
from edgewatch.runtime.camera.recorder import forget_items
from edgewatch.runtime.delivery import deliver
from edgewatch.storage import erasing
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal.journal import RUNNER, Journal
from edgewatch.storage.reference.privacy import erase_from_reference

logger = logging.getLogger(__name__)


def erase(store: Store, erasure: erasing.Erasure, user: str | None) -> int:
    """Returns the id of its command. A stopped runner's part is done here, before it can send what it had waiting."""
    command_id = erasing.begin(store, erasure, user)
    if not (store.data_dir / RUNNER).exists():
        return command_id
    try:
        journal = Journal(store.data_dir)
    except EdgewatchError:  # Its runner is running, and will see the command.
        return command_id
    with closing(journal):
        for command in erasing.unfinished(store, journal.runner_id):
            deliver(journal, store)
            erase_on_runner(store, journal, command.id)
    return command_id


def erase_on_runner(store: Store, journal: Journal, command_id: int) -> None:
    """The camera must have no pipeline, and its writes must have been delivered."""
    erasure = erasing.sweep(store, command_id)
    with store.reading() as session:
        camera_id = get_camera(session, erasure.camera).id
    camera = next((name for name, known in journal.camera_ids().items() if known == camera_id), erasure.camera)
    if erasure.is_whole_camera:
        shutil.rmtree(journal.folder_of(camera), ignore_errors=True)
        journal.forget_camera(camera)
    erase_from_reference(journal.folder_of(camera) / "reference", erasure.spans, erasure.item_ids)
    forget_items(journal, camera, erasure.item_ids)
    journal.withdraw_pictures(camera, erasure.item_ids)
    journal.scrub()
    erasing.finish(store, command_id)
    logger.info("%s: erased what %s asked for.", camera, erasure.user or "the command line")
