"""The pipeline is one camera's path from sample to item. Only that camera's worker calls it."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from edgewatch.analysis.health.movement import Move
from edgewatch.analysis.tracking.tracker import DETECTOR, Tracker
from edgewatch.config import CameraSettings
from edgewatch.core.masks import masked_sample
from edgewatch.core.types import Detections, FeatureMaps, Frame, Pixels, Reason, Sample, VerdictKind
from edgewatch.core.wall_clock import is_set, utc_now
from edgewatch.inference.detector import SharedPass
from edgewatch.review.budget import daily_shares
from edgewatch.runtime.camera.answers import Answer, recent_answer
from edgewatch.runtime.camera.blindness import why_blind
from edgewatch.runtime.camera.changes import ChangeScope
from edgewatch.runtime.camera.clips import ClipStage
from edgewatch.runtime.camera.clock_stage import ClockMemory, ClockStage
from edgewatch.runtime.camera.detecting import WORDS, CameraDetector, Detecting, Job, give_detections
from edgewatch.runtime.camera.doubt_stage import DoubtMemory, DoubtStage
from edgewatch.runtime.camera.embedding import EmbedderInput
from edgewatch.runtime.camera.far_hold import FarHold
from edgewatch.runtime.camera.far_stage import FarStage
from edgewatch.runtime.camera.findings import Findings
from edgewatch.runtime.camera.health import HealthMemory, HealthStage
from edgewatch.runtime.camera.history_stage import HistoryStage
from edgewatch.runtime.camera.items import ItemWriter
from edgewatch.runtime.camera.load import LoadMeter
from edgewatch.runtime.camera.memory import recalled, stored
from edgewatch.runtime.camera.novelty import NoveltyStage, PreparedSample
from edgewatch.runtime.camera.outage import OutageStage
from edgewatch.runtime.camera.rule_stage import RuleMemory, RuleStage
from edgewatch.runtime.camera.second_look import SecondLookStage
from edgewatch.runtime.camera.setup import CameraSetup
from edgewatch.runtime.camera.tracking_stage import TrackingStage
from edgewatch.runtime.sample_log import LoggedSamples, replay_key
from edgewatch.runtime.site import Site
from edgewatch.storage.database import writes
from edgewatch.storage.database.health import moved_record, view_record
from edgewatch.storage.formats import Format
from edgewatch.storage.journal.camera_state import CLOCKS, DOUBT, HEALTH, RULES
from edgewatch.storage.runner_privacy import follow_masks

CONNECTING, ENDED, STOPPED = "Connecting.", "The recording has ended.", "Not being watched."


@dataclass(frozen=True, eq=False)
class CheckedSample:
    """A masked sample that has been compared with the last one."""

    for_novelty: PreparedSample
    needs_detecting: bool

    @property
    def pixels(self) -> Pixels | None:
        """The embedder's input, or None while the picture is unchanged."""
        return self.for_novelty.pixels


class CameraPipeline:
    """It hands values to its stages and takes in their findings. Nothing is durable before `commit`."""

    def __init__(
        self, site: Site, name: str, setup: CameraSetup, *, simulated: bool = False, wake: Callable[[], object] = tuple
    ) -> None:
        """`wake` is called from another thread when `take_far_findings` has something to do."""
        self.site, self.name, self.setup, self.tally = site, name, setup, site.tallies[name]
        self.is_simulated, self.load = simulated, LoadMeter()
        self.latest: Frame | None = None
        self.problem: str | None = CONNECTING
        camera, settings, state, folder = setup.settings, site.settings, site.journal.state(name), site.folder_of(name)
        follow_masks(site.journal, name, camera.privacy_masks)
        self.items = ItemWriter(site, name, state)
        rules, doubts, ledger = (
            recalled(RULES, RuleMemory, state),
            recalled(DOUBT, DoubtMemory, state),
            self.items.ledger,
        )
        tracker = Tracker(rules.tracks + doubts.tracks)
        self._clock = ClockStage(name, recalled(CLOCKS, ClockMemory, state))
        overlays, head_start = self._clock.boxes(camera), _share_of(name) if site.live else 0.0
        self.novelty = NoveltyStage(name, camera, settings, site.embedder, folder, overlays, head_start=head_start)
        health = recalled(HEALTH, HealthMemory, state)
        self.health = HealthStage(name, health, self.novelty, ledger, self._clock.ignoring(camera), settings)
        self.outage = OutageStage(name, next(iter(ledger.ongoing(Reason.OFFLINE)), None))
        self.detectors = {source: Detecting(self.tally) for source in (DETECTOR, WORDS)}
        self._tracking = TrackingStage(tracker, site.embedder.novelty_maps)
        self._far = FarStage(name, self.novelty, tracker, ledger)
        self.second_look = SecondLookStage(site.second_look, settings, state, wake)
        self._far_hold = FarHold(self.second_look, ledger, wake)
        self.rules = RuleStage(name, rules, tracker, ledger, settings.timezone)
        self._doubt = DoubtStage(name, doubts, tracker, ledger)
        self._clips = ClipStage(name, ledger, live=site.live)
        self._stateful: Mapping[Format[Any], Any] = {
            RULES: self.rules,
            DOUBT: self._doubt,
            HEALTH: self.health,
            CLOCKS: self._clock,
        }
        self._has_new_state = False
        self._logged, self._history = LoggedSamples(), HistoryStage(name)
        self.configure(setup)

    @property
    def now(self) -> datetime:
        """A simulated camera has a clock of its own."""
        return self.latest.sample.time if self.latest and self.is_simulated else utc_now()

    def recent_answer(self) -> Answer | None:
        return None if self.health.blinded_by else recent_answer(self.detectors, self.setup.settings)

    def configure(self, setup: CameraSetup) -> None:
        camera, before, self.setup = setup.settings, self.setup.settings, setup
        self._follow_view(changed=camera != before)
        self.items.ledger.shares = daily_shares(camera.items_per_day, detecting=bool(camera.look_for))
        self._tracking.configure(setup)
        self.take_in(self.rules.configure(setup, self.now))
        if not camera.look_for:
            self.take_in(self._doubt.stop())

    def use_detector(self, model: CameraDetector | None, source: str = DETECTOR) -> None:
        self.detectors[source].swap(model, self.latest)

    def prepare(self, sample: Sample, ahead: EmbedderInput | None = None) -> CheckedSample:
        """Mask a sample, and decide what has to look at it. `ahead` is its embedder's input, if that is at hand."""
        camera, is_guarding = self.setup.settings, bool(self.rules.applying(sample.time))
        sample = masked_sample(sample, camera.privacy_masks)
        if self._clock.finds_clock(sample, camera):
            self._has_new_state = True
            self._follow_view(changed=True)
        force = is_guarding and self._scope.changed_in_ignored_zone(sample)
        force |= self._tracking.needs_embedding and not self.health.blinded_by
        prepared = self.novelty.prepare(sample, force=force, ahead=ahead)
        if prepared.pixels is None or not camera.look_for:
            return CheckedSample(prepared, needs_detecting=False)
        # For a rule, the detector looks again at what it may have missed.
        return CheckedSample(prepared, self._scope.needs_detecting(sample.time, prepared.pixels) or is_guarding)

    def observe(self, checked: CheckedSample, maps: FeatureMaps | None) -> None:
        """Take in a sample. `maps` is the embedder's answer to `checked.pixels`."""
        self._write_history()
        sample, shared, seen = checked.for_novelty.sample, None, None
        # Without the time of day, noon would be judged against midnight, and learnt as that.
        knows_time = is_set() or not self.site.live
        if knows_time:
            self.take_in(self.health.check(sample))
        shown = self.health.shown(sample)
        if knows_time and self.health.is_healthy:
            seen = self.novelty.observe(checked.for_novelty, maps)
            frame = Frame(sample, seen.score, seen.score.regions, light=seen.light)
        else:
            self.novelty.pass_over(checked.for_novelty)
            frame = Frame(shown)
        if maps and checked.pixels is not None and shown is sample:
            shared = SharedPass(self.site.embedder.checksum, checked.pixels.shape[1::-1], maps)
        self.latest, self.problem = frame, None
        self._history.hold(frame.sample, changed=maps is not None)
        self.take_in(self.outage.picture_came(sample.time))
        self._log(frame, was_embedded=maps is not None)
        if self.health.blinded_by:
            for detecting in self.detectors.values():
                detecting.answer = None
            self.rules.interrupt()
            return

        for rule, tracked, threshold in self._tracking.without_a_class(frame, seen, maps, self._followed):
            self.take_in(self.rules.check(rule, frame, tracked, threshold), sample.time)
        for source, detecting in self.detectors.items():
            if answer := detecting.see(frame, shared, changed=checked.needs_detecting):
                self._tracking.hold(sample.time, source)
                self._check_detections(source, answer, fresh=False)
        if seen:
            far, indoor = self._far.check(frame, seen), self.setup.settings.indoor
            looked_at = self.second_look.check(far.items, self._ordinary_jpeg, indoor=indoor)
            far.items = self._far_hold.passing(looked_at, detecting=self._may_alert_soon)
            self.take_in(far)
            # Nobody could review a replay in that week, so its item stays open while the reference learns.
            for lasting in () if self.site.live else far.absorbed:
                self.novelty.apply_verdict(lasting.id, lasting.id, VerdictKind.NORMAL, sample, [])
            self.items.forget_old(sample.time, self._far.remembered)

    def take_detections(self, source: str, job: Job, model: CameraDetector, detections: Detections) -> None:
        detecting = self.detectors[source]
        for kept in job.kept:
            model.stamp(kept, detections)
            self.items.write(writes.detections_record(kept))
        if detecting.finish(job):
            frame, threshold = job.frame, model.detector.confidence_threshold
            model.stamp(frame, self._tracking.boxes(frame.sample.time, detections, threshold, source, self._followed))
            detecting.take_answer(frame, model)
            self.tally.detected += source == DETECTOR
            self._check_detections(source, frame, fresh=job.shared is None or model.is_placed(frame.sample))
            self.take_far_findings()

    def take_far_findings(self, *, flush: bool = False) -> None:
        """Take in those that have waited for the second look or the detector. With `flush`, none waits any longer."""
        looked_at = self.second_look.ready()
        self.take_in(Findings(self._far_hold.passing(looked_at, detecting=self._may_alert_soon, flush=flush)))

    def lose_picture(self, why: str) -> None:
        self.problem = why
        self.outage.picture_lost(why)
        self.rules.interrupt()

    def tick(self, now: datetime) -> None:
        """Raise what only the passing of time can show: an offline camera, and a blind rule."""
        if self.problem and self.problem not in (CONNECTING, ENDED, STOPPED):
            self.take_in(self.outage.no_picture(now, self.setup.settings, self.problem))
        if self.setup.rules:
            state = self.problem, self.health.blinded_by, self.latest, self.detectors
            causes = {rule.key: why_blind(rule.settings.label, *state) for rule in self.setup.rules}
            self.take_in(self.rules.check_blindness(now, causes))

    def accept_view(self, view_id: str, move: Move | None, time: datetime) -> None:
        """Follow the camera by `move`, or with none start a new reference."""
        camera = self.setup.settings
        if move:
            self.novelty.realign(move, self._clock.outlines(camera) + camera.privacy_masks)
        else:
            self.novelty.start_afresh()
            self.take_in(Findings(ongoing={Reason.FAR: {}}))
        if self.health.move:
            self.items.write(moved_record(self.name, self.health.move))
        self.items.write(view_record(self.name, view_id, move))
        self.take_in(self.health.accept_view(time))

    def take_in(self, findings: Findings, time: datetime | None = None) -> None:
        """`time` is that of the sample in which they were found."""
        self.items.take_in(findings)
        self._has_new_state |= findings.changes_state
        if findings.kept_out and time:
            self.novelty.keep_out(findings.kept_out, time)

    def commit(self) -> None:
        """Write the items, their alerts and the stages' memories to the journal in one transaction."""
        if all(detecting.is_idle for detecting in self.detectors.values()):
            self._write_history()
        for frame in self.items.unsaved_frames:
            self._complete(frame)
        sample, is_stopping = self.latest.sample if self.latest else None, self.problem == STOPPED
        clips = self._clips.follow(sample, self.now, self.setup.settings, self.health.masks, stopping=is_stopping)
        self.take_in(Findings(writes=clips))
        changes = self.items.gather_changes()
        changes.state |= self.second_look.take_changes()
        if self._has_new_state:
            changes.state |= {form.name: stored(form, stage.memory()) for form, stage in self._stateful.items()}
        logged, self._logged, self._has_new_state = self._logged, LoggedSamples(), False
        self.site.sample_log.commit(self.site.journal, self.name, changes, logged)
        self.items.forget_changes()

    def stop(self, *, for_good: bool = False) -> None:
        """Save all that it knows. A camera that stops `for_good` first clears its rules' alerts."""
        if for_good:
            self.take_in(self.rules.configure(replace(self.setup, rules=[]), self.now))
        self.take_far_findings(flush=True)
        self.items.save_ongoing()
        self._write_history()
        self.take_in(self._history.flush())
        self.problem, self._has_new_state = STOPPED, True
        self.commit()
        self.novelty.save()

    @property
    def _may_alert_soon(self) -> bool:
        """A rule is waiting for the detector's answer."""
        if self.latest is None or self.detectors[DETECTOR].is_idle or not self.site.router.has_sinks:
            return False
        return any(rule.settings.label for rule in self.rules.applying(self.latest.sample.time))

    @property
    def _followed(self) -> set[str]:
        return self.rules.track_ids | self._doubt.track_ids

    def _follow_view(self, *, changed: bool) -> None:
        camera: CameraSettings = self.setup.settings
        if changed:
            self.novelty.reconfigure(camera, self._clock.boxes(camera))
            self.health.reconfigure(self._clock.ignoring(camera))
        self._scope = ChangeScope(self.setup, self._clock.outlines(camera))

    def _log(self, frame: Frame, *, was_embedded: bool) -> None:
        self.tally.taken += 1
        self.tally.skipped += not was_embedded
        if score := frame.score:
            name = model.detector.name if (model := self.detectors[DETECTOR].model) else None
            self._logged.distances.append((frame.sample.time, float(score.distance), float(score.threshold), name))
        if not self.site.live:
            self._logged.replayed.append(replay_key(frame.sample))

    def _write_history(self) -> None:
        self.take_in(self._history.release(self.recent_answer, keep_pictures=self.setup.settings.history))

    def _check_detections(self, source: str, frame: Frame, *, fresh: bool) -> None:
        if self.health.blinded_by or frame.detections is None or frame.confidence_threshold is None:
            return
        for rule in self.setup.rules:
            if rule.settings.label and self.detectors[source].has_looked_for(rule.settings.label):
                self.take_in(
                    self.rules.check(rule, frame, frame.detections, frame.confidence_threshold), frame.sample.time
                )
        if source == DETECTOR and self.health.is_healthy:
            self.take_in(self._doubt.check(frame, self.setup.settings, fresh=fresh), frame.sample.time)

    def _ordinary_jpeg(self) -> bytes | None:
        return ordinary[0] if (ordinary := self.novelty.ordinary()) else None

    def _complete(self, frame: Frame) -> None:
        """Give a frame that is about to be stored its ordinary frame and, now or later, its detections."""
        if frame.ordinary_jpeg is None and frame.score is not None:
            frame.ordinary_jpeg, frame.ordinary_time = self.novelty.ordinary() or (None, None)
        if frame.detections is None and self.setup.settings.look_for:
            give_detections(frame, self.detectors)


def _share_of(name: str) -> float:
    """Return a number from 0 to 1 that differs from camera to camera."""
    return zlib.crc32(name.encode()) / 2**32
