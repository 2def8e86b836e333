"""`kill -9` for the real daemon in the middle of its writes, and a look at what is there afterwards.

Each daemon is a fork of one process that has the imports done, so a start costs a fraction of the usual.
"""

import asyncio
import itertools
import json
import logging
import multiprocessing
import os
import pkgutil
import random
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
from sqlalchemy import select

from edgewatch.cli.daemon import service
from edgewatch.config import load_settings
from edgewatch.core.pictures import encode_jpeg
from edgewatch.core.types import Clip, Sample, VerdictKind, new_id
from edgewatch.history import indexing
from edgewatch.integrations.notifications import notifier
from edgewatch.review.verdicts import Check, give_verdict
from edgewatch.runtime.delivery import deliver
from edgewatch.runtime.second_look import SecondLookModel
from edgewatch.sources.simulator import SimulatedSource
from edgewatch.storage.backup.archive import named_files
from edgewatch.storage.database.cameras import add_classes, ensure_camera
from edgewatch.storage.database.store import DATABASE_FILE, Store
from edgewatch.storage.database.tables.learning import TrainingRow, VersionRow, VersionState
from edgewatch.storage.database.tables.media import MediaKind, MediaRow
from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import CameraRow, CommandRow, ItemRow
from edgewatch.storage.journal.journal import Journal
from edgewatch.storage.media.files import frame_key
from edgewatch.training import trainer, trainings
from tests.support.commits import CLIP_FRAMES, Commits, check_clips_and_history, check_notifications
from tests.support.history import RedModel
from tests.support.learning import PERSON, add_version, fixed_detector
from tests.support.processes import free_port, is_listening, wait_until
from tests.support.receivers import SECRET, webhook
from tests.support.review import add_item, api_token
from tests.support.streams import numbered_frames, write_clip
from tests.support.yard import picture

# What is under way, the function that marks it, and how many times that function's duration the kill may fall in.
# A request commits after its function has returned.
ACTIVITIES = {
    "a verdict": ("edgewatch.review.verdicts:give_verdict", 2),
    "a reference write": ("edgewatch.storage.reference.files:ReferenceFiles.save", 1),
    "storing items": ("edgewatch.storage.delivery:_apply", 1),
    "an alert": ("edgewatch.runtime.camera.items:ItemWriter._alert", 20),
    "a clip": ("edgewatch.storage.media.files:Files.put", 4),
    "a history picture": ("edgewatch.storage.media.files:Files.put", 4),
    "indexing history": ("edgewatch.history.indexing:Indexer._index", 1.2),
    "a notification": ("edgewatch.integrations.notifications.notifier:Notifier._send", 1.2),
    "a promotion": ("edgewatch.training.versions:promote", 2),
    "a migration": ("alembic.command:upgrade", 1.2),
    "training": None,
    "a trained version's promotion": None,
}
_FILE_ENDINGS = {"a clip": "-clip.mp4", "a history picture": "-history.jpg"}
_SHORT_TRAINING = """
from edgewatch.training import plan
from edgewatch.training import worker
plan._MOST_STEPS, plan._VIEWS_A_FRAME, plan._LEAST_VIEW_PIXELS, plan._MOST_VIEW_PIXELS = 120, 1, 1e6, 1e6
worker.main()
"""
_FIRST_SAMPLE = datetime(2020, 1, 1, tzinfo=UTC)
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__])


class _Yard(SimulatedSource):
    """Five hours pass between samples, so that the rule fires every day. Now and then a new thing stands there."""

    def __init__(self, taken, pause, mp4):
        self.taken, self.pause, self.dropped = taken, pause, 0
        self._clip = lambda start, end: lambda masks: Clip(mp4, start, end)

    async def next_sample(self):
        await asyncio.sleep(self.pause)
        self.taken.value += 1
        rng = random.Random(number := self.taken.value)
        things = [(0.8 * rng.random(), 0.7 * rng.random(), 0, 0)] if number % 7 == 0 else []
        return Sample(_FIRST_SAMPLE + timedelta(hours=5 * number), picture(*things), "yard", clip=self._clip)


def _daemon(config, taken, seconds, aim):
    """`seconds` is how long each activity last took. `aim` is the one to die in: which, how far in, and when."""
    log = (config.parent / "daemon.log").open("a")
    os.dup2(log.fileno(), 2)
    logging.basicConfig(level=logging.INFO)
    # History is indexed, but by a stand-in, so that no start has a large model to load.
    settings = load_settings(config).model_copy(update={"second_look": True})
    indexing.load_siglip, service.SecondLookModel = lambda _: RedModel(), lambda _: SecondLookModel(None)
    # The same code, with less waiting.
    trainings.SILENCE, service._LEARNING_SECONDS = timedelta(seconds=1), 0.2
    notifier.FOR_WEBHOOKS = replace(notifier.FOR_WEBHOOKS, gather_seconds=0.05)
    indexing.Indexer.step, service._INDEXING_SECONDS = indexing.Indexer.index_next, 0.2
    popen = subprocess.Popen

    def with_short_training(words, **options):
        return popen(
            [words[0], "-c", _SHORT_TRAINING, words[-1]] if "edgewatch.training.worker" in words else words, **options
        )

    trainer.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": with_short_training})

    def timed(number, name, function):
        calls = itertools.count()

        def wrapper(*arguments, **options):
            if name in _FILE_ENDINGS and not arguments[1].endswith(_FILE_ENDINGS[name]):
                return function(*arguments, **options)
            if aim and aim[0] == name and next(calls) >= aim[2] and seconds[number]:
                threading.Timer(aim[1] * seconds[number], os.kill, [os.getpid(), signal.SIGKILL]).start()
            started, result = time.monotonic(), function(*arguments, **options)
            seconds[number] = ACTIVITIES[name][1] * (time.monotonic() - started)
            return result

        return wrapper

    for number, (name, mark) in enumerate(ACTIVITIES.items()):
        if mark:
            owner, _, attribute = mark[0].replace(":", ".").rpartition(".")
            owner = pkgutil.resolve_name(owner)
            setattr(owner, attribute, timed(number, name, getattr(owner, attribute)))

    commits, commit = Commits(config.parent / f"{settings.data_dir.name}.commits"), Journal.commit

    def commit_and_note(journal, by_camera):
        commit(journal, by_camera)
        for changes in by_camera.values():
            commits.note(changes)

    Journal.commit = commit_and_note
    # A daemon that aims at nothing leaves the processor to the training.
    service.run_daemon(settings, {"yard": _Yard(taken, 0.1 if aim else 0.5, config.with_name("clip.mp4").read_bytes())})


class Victim:
    """A site that is reviewed, promoted and retrained while its daemon is killed again and again."""

    def __init__(self, folder, store, broker, hook, seed=0):
        self.folder, self.store, self.port = folder, store, free_port()
        self.verdicts, self.live = set(), None
        """What the API has acknowledged. The live version is None while that is open."""
        self.trainings = {}
        self._random, self._training_seconds = random.Random(seed), None
        self._taken, self._seconds = _FORKS.RawValue("i"), _FORKS.RawArray("d", len(ACTIVITIES))
        for day in range(12):
            self._label_three_things(day)
        for _ in range(2):
            add_version(store, car=PERSON)
        rule = {"name": "Mornings", "label": "car", "hours": "00:00-12:00"}
        camera = {"source": "", "detector": fixed_detector(folder / "stock", car=PERSON), "rules": [rule]}
        self._settings = {
            "timezone": "UTC",
            "cameras": {"yard": camera},
            "inference": {"threads": 1},
            "learning": {"niceness": 1, "correction_threshold": 1},
            "web": {"port": self.port},
        }
        self._sinks = {"mqtt": broker.settings, "notifications": {"hook": {"webhook": hook.url, "secret": SECRET}}}
        self._hook, self._commits = hook, Commits(folder / "data.commits")
        write_clip(folder / "clip.mp4", numbered_frames(CLIP_FRAMES))
        headers = {"Authorization": f"Bearer {api_token(store)}"}
        self.api = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", headers=headers, trust_env=False, timeout=60)

    def kill_during(self, activity):
        how_far = self._random.random()
        if activity == "a migration":
            self._kill_migration(how_far)
        elif ACTIVITIES[activity] is None:
            self._kill_training(how_far, at_its_end=activity != "training")
        else:
            with self._running((activity, how_far, self._random.randrange(4))) as process:
                wait_until(lambda: self._work() or not process.is_alive(), f"{activity}", 180)
            assert process.exitcode == -signal.SIGKILL

    def check(self, inbox):
        """After one more start. Returns how many of each thing it has found, and of each allowed blemish."""
        with self._running():
            self._wait_until_ready()
            raised, notified = self._commits.of("event").keys(), self._commits.of("notification").keys()
            alerted = set(self._stored(ItemRow.id, ItemRow.alerted))

            def heard(field):
                events = [json.loads(message.payload) for message in list(inbox.heard) if b'"late"' in message.payload]
                return {event.get(field) for event in events}

            wait_until(lambda: raised <= heard("id") and alerted <= heard("item"), "every alert to be heard")
            items = heard("item") - {None}
            wait_until(lambda: items <= set(self._stored(ItemRow.id)), "every alert's item")
            wait_until(lambda: not self._stored(CommandRow.id, CommandRow.done_at.is_(None)), "the runner to follow")
            wait_until(lambda: notified <= {event["id"] for event in self._hook.events}, "every notification")
            unindexed = MediaRow.kind == MediaKind.HISTORY, ~MediaRow.indexed
            wait_until(lambda: not self._stored(MediaRow.key, *unindexed), "history to be indexed")
        with closing(Journal(self.store.data_dir)) as journal:
            deliver(journal, self.store)
        check_clips_and_history(self.store, self._commits)
        repeated = check_notifications(self._hook)
        assert self.verdicts <= set(self._stored(VerdictRow.id))
        assert not any("error" in result for result in self._stored(CommandRow.result) if result)
        # Frames that were being replaced at the stop have had their rows changed first.
        assert named_files(self.store) <= self.store.files.sizes().keys()
        assert self.store.files.sizes("models").keys() <= named_files(self.store)
        log = (self.folder / "daemon.log").read_text()
        assert not any(word in log for word in ("Traceback", "damaged", "ERROR")), log[-5000:]
        with closing(sqlite3.connect(self.folder / "data" / DATABASE_FILE)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        with_clips = set(self._stored(MediaRow.item_id, MediaRow.kind == MediaKind.CLIP))
        return {
            "acknowledged verdicts": len(self.verdicts),
            "raised events": len(raised),
            "notifications": len(notified),
            "clips": len(with_clips),
            "history pictures": len(self._commits.of(MediaKind.HISTORY)),
        }, {
            "notifications that came again with the same id": repeated,
            "alerted items without a clip": len(alerted - with_clips),
        }

    @contextmanager
    def _running(self, aim=None, data="data"):
        sinks = self._sinks if data == "data" else {}
        (config := self.folder / "edgewatch.yaml").write_text(
            json.dumps(self._settings | sinks | {"data_dir": data}, default=str)
        )
        process = _FORKS.Process(target=_daemon, args=(config, self._taken, self._seconds, aim))
        process.start()
        try:
            yield process
        finally:
            process.kill()
            process.join()
            wait_until(lambda: not is_listening(self.port), "the port to be free")
        live = self._stored(VersionRow.id, VersionRow.state == VersionState.LIVE)
        assert live == self._stored(CameraRow.live_version) and self.live in (None, *live)

    def _label_three_things(self, day):
        """In other colours than those that the camera shows, which get the verdict that nothing is there."""
        corners = [(0.3 * place + 0.15 * self._random.random(), 0.7 * self._random.random()) for place in range(3)]
        things = [(left, top, left + 32 / 256, top + 32 / 128) for left, top in corners]
        image = self.store.files.put(frame_key(new_id()), encode_jpeg(picture(*things).bgr()[..., ::-1].copy()))
        item_id = add_item(self.store, days_ago=day, image=image, width=256, height=128, detections=[])
        check = Check(boxes=[{"label": "car", "xyxy": thing} for thing in things])
        with self.store.writing() as session:
            add_classes(session, ensure_camera(session, "yard"), ["car"])
            give_verdict(session, item_id, VerdictKind.CORRECTED, "ada", checks=[check])

    def _work(self):
        with suppress(httpx.TransportError):
            for item in self.api.get("/api/items", params={"limit": 2}).raise_for_status().json()["items"]:
                kind = self._random.choice(["nothing", "normal"])
                verdict = self.api.post(f"/api/items/{item['id']}/verdict", json={"kind": kind})
                self.verdicts.add(verdict.raise_for_status().json()["id"])
            # Between the two oldest, under which the rule fires.
            models = self.api.get("/api/cameras/yard/models").json()
            other, self.live = next(v for v in models["versions"][::-1] if v["state"] == VersionState.REPLACED), None
            self.api.post(f"/api/cameras/yard/versions/{other['number']}/promote").raise_for_status()
            self.live = other["id"]
            time.sleep(0.2)

    def _kill_migration(self, how_far):
        # One whole start shows how long it takes.
        for aim in [None] * (not self._seconds[list(ACTIVITIES).index("a migration")]) + [("a migration", how_far, 0)]:
            with self._running(aim, data := f"new-{self._random.random()}") as process:
                process.join(180) if aim else self._wait_until_ready()
        assert process.exitcode == -signal.SIGKILL
        with self._running(data=data):
            self._wait_until_ready()

    def _kill_training(self, how_far, at_its_end):
        """Its end lasts from the first byte of the model's file to a little after the version is live."""
        if self._training_seconds is None:
            with self._running():
                self._begin_training()
                self._training_seconds = self._until_its_model_is_written(), 1.5 * self._until_it_has_ended()
        with self._running():
            self._begin_training()
            if at_its_end:
                self._until_its_model_is_written()
            time.sleep(how_far * self._training_seconds[at_its_end])
        with self._running():
            wait_until(lambda: all(self._stored(TrainingRow.ended_at)), "the training to be done again", 180)
        trained = VersionRow.origin == "trained"
        made, promoted = self._stored(VersionRow.id, trained), self._stored(VersionRow.promoted_at, trained)
        assert sorted(made) == sorted(self._stored(TrainingRow.version_id)), self._stored(TrainingRow.error)
        assert any(promoted), self._stored(VersionRow.report, trained)[-1]["reason"]
        redone = sum(self._stored(TrainingRow.crashes))
        self.trainings = {"ended": len(made), "were promoted": sum(map(bool, promoted)), "had to start again": redone}

    def _begin_training(self):
        """Against a live version that is easy to beat. Returns when its process is past its imports."""
        self._wait_until_ready()
        self.live = None
        if self.api.get("/api/cameras/yard/models").json()["live"] != 1:
            self.api.post("/api/cameras/yard/versions/1/promote").raise_for_status()
        self.api.post("/api/cameras/yard/training").raise_for_status()
        not_begun = TrainingRow.ended_at.is_(None) & TrainingRow.stage.in_(["Waiting to start", "Starting"])
        wait_until(lambda: not self._stored(TrainingRow.id, not_begun), "the training to begin", 180)

    def _until_its_model_is_written(self):
        before = set((folder := self.folder / "data" / "files" / "models").iterdir())
        return _seconds_until(lambda: set(folder.iterdir()) - before, "the model's file")

    def _until_it_has_ended(self):
        return _seconds_until(lambda: all(self._stored(TrainingRow.ended_at)), "the training to end")

    def _wait_until_ready(self):
        wait_until(lambda: is_listening(self.port) and self.api.get("/readyz").is_success, "the daemon to be ready")

    def _stored(self, column, *conditions):
        with self.store.reading() as session:
            return list(session.scalars(select(column).where(*conditions)))


def _seconds_until(condition, what):
    started = time.monotonic()
    wait_until(condition, what, 180, pause=0.005)
    return time.monotonic() - started


@contextmanager
def victim(folder, broker):
    with closing(Store(folder / "data")) as store, webhook() as hook, (site := Victim(folder, store, broker, hook)).api:
        yield site
