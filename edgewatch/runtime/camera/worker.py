"""One camera's path from sample to item. Every method blocks, and may be called from any thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

from edgewatch.analysis.health.movement import Move
from edgewatch.analysis.novelty.cells import describe
from edgewatch.analysis.rules.evaluation import Rule
from edgewatch.config import CameraSettings
from edgewatch.core.types import Box, Detections, Frame, Item, Pixels, Reason, Sample
from edgewatch.core.wall_clock import is_set, utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.inference.detector import SharedPass
from edgewatch.review.budget import daily_shares
from edgewatch.runtime.camera.briefing import Briefing
from edgewatch.runtime.camera.changes import ChangeScope
from edgewatch.runtime.camera.clock_stage import ClockStage
from edgewatch.runtime.camera.detecting import CameraDetector, Detecting, Job
from edgewatch.runtime.camera.doubt_stage import DoubtStage
from edgewatch.runtime.camera.findings import finding_of
from edgewatch.runtime.camera.health import HealthStage
from edgewatch.runtime.camera.novelty import NoveltyStage
from edgewatch.runtime.camera.outage import OutageStage
from edgewatch.runtime.camera.recorder import Recorder
from edgewatch.runtime.camera.rule_stage import RuleStage
from edgewatch.runtime.delivery import absorbed_record
from edgewatch.runtime.site import Site
from edgewatch.storage.database import writes
from edgewatch.storage.database.health import view_record
from edgewatch.storage.journal.journal import Changes
from edgewatch.storage.reference.privacy import mask_reference

CONNECTING, ENDED, STOPPED = "Connecting.", "The recording has ended.", "Not being watched."
_TIDY_EVERY = timedelta(minutes=10)


class CameraPipeline:
    def __init__(self, site: Site, name: str, briefing: Briefing) -> None:
        self.site, self.name, self.briefing, self.tally = site, name, briefing, site.tallies[name]
        self.latest: Frame | None = None
        self.problem: str | None = CONNECTING
        settings = site.settings
        self.recorder = Recorder(site, name)
        self._clock = ClockStage(self.recorder)
        camera = briefing.settings
        if mask_reference(site.folder_of(name) / "reference", camera.privacy_masks):
            site.journal.withdraw_pictures(name)
        self.novelty = NoveltyStage(
            name, camera, settings, site.embedder, site.folder_of(name), self._clock.boxes(camera)
        )
        self.health = HealthStage(self.recorder, self.novelty, self._clock.ignoring(camera), settings)
        self.recorder.on_new_frame = self._complete
        self.detecting = Detecting(self.tally)
        self.rules = RuleStage(self.recorder, briefing, settings.timezone)
        self._outage = OutageStage(self.recorder)
        self._doubt = DoubtStage(self.recorder)
        self._lock = threading.RLock()
        self._retired = False
        self._shared: SharedPass | None = None
        self._needs_detecting = False
        self._tidied: datetime | None = None
        self.brief(briefing)

    @property
    def is_urgent(self) -> bool:
        """Whether a rule applies now, so that this camera goes ahead of others."""
        return self.rules.applies_at(self.latest.sample.time if self.latest else utc_now())

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Sole use of the stages. What they recorded is durable on leaving."""
        with self._lock:
            if self._retired:
                raise EdgewatchError(f"{self.name} has been stopped.")
            try:
                yield
            finally:
                self.recorder.commit()

    def brief(self, briefing: Briefing) -> None:
        with self.turn():
            camera = briefing.settings
            if camera != self.briefing.settings:
                self._reconfigure(camera)
            self.briefing = briefing
            self._scope = ChangeScope(briefing, self._clock.outlines(camera))
            self.recorder.ledger.shares = daily_shares(camera.items_per_day, detecting=bool(camera.look_for))
            self.rules.brief(briefing)
            if not camera.look_for:
                self._doubt.stop()

    def use_detector(self, model: CameraDetector | None) -> None:
        with self.turn():
            self.detecting.swap(model, self.latest)

    def prepare(self, sample: Sample) -> Pixels | None:
        """The embedder's input, or None while the picture is unchanged."""
        with self.turn():
            camera, guarding = self.briefing.settings, self.rules.applies_at(sample.time)
            if self._clock.finds_clock(sample, camera):
                self._reconfigure(camera)
                self._scope = ChangeScope(self.briefing, self._clock.outlines(camera))
            image = self.novelty.prepare(sample, anyway=guarding and self._scope.stirs_a_rule(sample))
            self._needs_detecting = False
            if image is not None and camera.look_for:
                # A rule gets a second look at what the detector may have missed.
                self._needs_detecting = self._scope.needs_detecting(sample.time, image) or guarding
            return image

    def observe(self, sample: Sample, shared: SharedPass | None) -> None:
        """`shared` is the embedder's pass over what `prepare` gave."""
        with self.turn():
            if self.problem == STOPPED:
                return
            # Without the time of day, noon would be judged against midnight, and learnt as that.
            if (is_set() or not self.site.live) and self.health.check(sample):
                seen = self.novelty.observe(sample, shared.maps if shared else None)
                frame = Frame(sample, seen.score, seen.score.regions, light=seen.light)
            else:
                self.novelty.pass_over(sample, embedded=shared is not None)
                seen, frame = None, Frame(sample)
            self.problem = None
            self._outage.picture_came(sample.time)
            model, answer = self.detecting.model, self.detecting.answer
            self._shared = shared or self._shared
            self.tally.taken += 1
            self.tally.skipped += shared is None
            self.recorder.log(sample, frame.score, model.detector.name if model else None)
            if self.health.blinded_by:
                self.latest, self.detecting.answer = frame, None
                self.rules.interrupt()
                return
            has_news = model and answer and model.has_news(answer.sample, sample)
            reused = not self._needs_detecting and self.detecting.is_current and not has_news and answer
            if reused:
                frame.detections, frame.model, frame.cut = reused.detections, reused.model, reused.cut
                self.detecting.answer = frame
            elif model and (self._needs_detecting or not (self.detecting.newest or self.detecting.running)):
                self.detecting.ask(frame, shared)
            self.latest = frame

            self._keep_out(self._check_appearances(frame, changed=shared is not None), sample.time)
            if reused and model:
                self._check_detections(frame, model, fresh=False)
            for item in seen.items if seen else ():
                self._record_far(item, frame)
            for item_id in seen.absorbed if seen else ():
                self._absorb(item_id, frame)
            self._tidy(sample.time)

    def detected(self, job: Job, model: CameraDetector, detections: Detections) -> None:
        with self.turn():
            for kept in job.kept:
                model.stamp(kept, detections)
                self.recorder.write(writes.detections_record(kept))
            if job is not self.detecting.running:
                return
            self.detecting.running = None
            if self.detecting.model is None:
                return
            model.stamp(job.frame, detections)
            self.detecting.answer, self.detecting.problem = job.frame, None
            self.tally.detected += 1
            self._check_detections(job.frame, model, fresh=job.shared is None or model.is_placed(job.frame.sample))

    def lose_picture(self, why: str) -> None:
        with self.turn():
            self.problem = why
            self._outage.picture_lost(why)
            self.rules.interrupt()

    def accept_view(self, view_id: str, move: Move | None, time: datetime) -> None:
        """Follow the camera by `move`, or with none start a new reference."""
        with self.turn():
            if move:
                camera = self.briefing.settings
                self.novelty.realign(move, self._clock.outlines(camera) + camera.privacy_masks)
            else:
                self.novelty.start_afresh()
                for item_id in self.recorder.ongoing(Reason.FAR):
                    self.recorder.end(item_id, Reason.FAR)
            self.health.accept_view(time)
            self.recorder.write(view_record(self.name, view_id, move))

    def check_silence(self, now: datetime) -> None:
        """Raise what only the passing of time can show: an offline camera, and a blind rule."""
        with self.turn():
            if self.problem and self.problem not in (CONNECTING, ENDED, STOPPED):
                self._outage.no_picture(now, self.briefing.settings, self.problem)
            self.rules.check_blindness(now, self._explain_blindness)

    def _explain_blindness(self, rule: Rule) -> str:
        label, model = rule.settings.label, self.detecting.model
        if self.problem:
            return f"the camera gives no pictures. {self.problem}"
        if fault := self.health.blinded_by:
            return f"the camera is {fault}"
        if label is None:
            return "this machine is too slow for its cameras"
        if self.detecting.problem:
            return f"the detector has failed. {self.detecting.problem}"
        if model is None:
            return "the detector is still loading"
        return "the detector is late" if model.knows(label) else f"no model knows {label} yet. Teach it, then retrain"

    def take_log(self) -> Changes:
        with self._lock:
            return self.recorder.take_log()

    def stop(self) -> None:
        with self.turn():
            self.problem = STOPPED
            self.rules.save()
            self._doubt.save()
            self.health.save()
            self.recorder.commit()
            self.novelty.save()

    def _reconfigure(self, camera: CameraSettings) -> None:
        self.novelty.reconfigure(camera, self._clock.boxes(camera))
        self.health.reconfigure(self._clock.ignoring(camera))

    def retire(self) -> None:
        """Stop for good. A thread that is still at work can then never write over the next pipeline's files."""
        with self._lock:
            try:
                self.stop()
            finally:
                self._retired = True

    def _check_appearances(self, frame: Frame, *, changed: bool) -> list[Box]:
        if self._shared is None:
            return []
        maps, names = self._shared.maps, self.site.embedder.novelty_maps
        return self.rules.check_appearances(frame, lambda: describe(maps, names), changed=changed)

    def _check_detections(self, frame: Frame, model: CameraDetector, *, fresh: bool) -> None:
        if self.health.blinded_by:
            return
        kept_out = self.rules.check_classes(frame, model.knows)
        # An alert does not wait for the rest.
        self.recorder.commit()
        if self.health.is_healthy:
            kept_out += self._doubt.check(frame, self.briefing.settings, fresh=fresh)
        self._keep_out(kept_out, frame.sample.time)

    def _keep_out(self, boxes: list[Box], since: datetime) -> None:
        if boxes:
            self.novelty.keep_out(boxes, since)

    def _complete(self, frame: Frame) -> None:
        """Give a frame that is about to be stored its ordinary frame and, now or later, its detections."""
        if frame.ordinary_jpeg is None and frame.score is not None:
            frame.ordinary_jpeg = self.novelty.nearest_ordinary_jpeg()
            frame.ordinary_time = self.novelty.nearest_ordinary_time
        if frame.detections is not None or not self.briefing.settings.look_for:
            return
        known = (other for other in (self.latest, self.detecting.answer) if other and other.detections is not None)
        if same := next((other for other in known if other.sample is frame.sample), None):
            frame.detections, frame.model, frame.cut = same.detections, same.model, same.cut
        else:
            self.detecting.complete_later(frame)

    def _record_far(self, item: Item, frame: Frame) -> None:
        if item.ongoing and not item.frames and self.recorder.ledger.entry_of(item.id) is None:
            # A restart has lost its frames, and it had found no place before.
            item.frames = self._far_finding(item.id, frame).frames
        self.recorder.record(item, item.novelty)

    def _absorb(self, item_id: str, frame: Frame) -> None:
        # Even if it lost to better items: nothing joins the reference unseen.
        entry = self.recorder.ledger.entry_of(item_id)
        if entry := entry or self.recorder.record(self._far_finding(item_id, frame), outside_budget=True):
            self.recorder.write(absorbed_record(entry.id))

    def _far_finding(self, item_id: str, frame: Frame) -> Item:
        return replace(finding_of(self.name, Reason.FAR, frame, self.novelty.item_boxes.get(item_id, [])), id=item_id)

    def _tidy(self, time: datetime) -> None:
        if self._tidied and abs(time - self._tidied) < _TIDY_EVERY:
            return
        self._tidied, remembered = time, self.novelty.item_boxes.keys()
        # A crash can take an item from novelty's memory, which then never reports its end.
        for item_id in self.recorder.ongoing(Reason.FAR) - remembered:
            self.recorder.end(item_id, Reason.FAR)
        self.recorder.forget_old(time, remembered)
