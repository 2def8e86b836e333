"""A camera's novelty, joined to its embedder and its files. Only the camera worker's thread calls it."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter

from edgewatch.analysis.health.movement import Move
from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid
from edgewatch.analysis.novelty.change import ChangeTest
from edgewatch.analysis.novelty.parameters import DEFAULTS, NoveltyParameters
from edgewatch.analysis.novelty.reference import Entry
from edgewatch.analysis.novelty.scorer import Observation, Scorer
from edgewatch.analysis.novelty.state import NoveltyState
from edgewatch.analysis.novelty.things import Memory
from edgewatch.analysis.novelty.watch import NoveltyWatch
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.geometry import Outline
from edgewatch.core.masks import masked
from edgewatch.core.types import Box, FeatureMaps, Picture, Pixels, Sample, VerdictKind
from edgewatch.datasets.arrays import unit_rows
from edgewatch.datasets.diversity import farthest_first
from edgewatch.inference.embedder import Embedder
from edgewatch.runtime.camera.embedding import CameraEmbedder, EmbedderInput
from edgewatch.runtime.camera.realigning import move_boxes, moved_image
from edgewatch.storage.reference.files import ReferenceFiles
from edgewatch.storage.reference.records import Embedding, StateRecord

log = logging.getLogger(__name__)

_SAVE_EVERY = timedelta(minutes=10)
_WORTH_REBUILDING = 1.5
_STATE = TypeAdapter(NoveltyState)


@dataclass(frozen=True, eq=False)
class PreparedSample:
    """A sample on its way from `NoveltyStage.prepare` to `NoveltyStage.observe`."""

    sample: Sample
    embedder: CameraEmbedder
    luma: Pixels
    differs: bool
    """Whether the picture has changed. One that has not is embedded now and then, but its burst is never decoded."""
    pixels: Pixels | None
    """The embedder's input, or None while the picture is unchanged."""


@dataclass
class _Opened:
    """What exists only once the size of the pictures is known."""

    embedder: CameraEmbedder
    embedding: Embedding
    watch: NoveltyWatch


class NoveltyStage:
    def __init__(
        self,
        name: str,
        camera: CameraSettings,
        settings: Settings,
        embedder: Embedder,
        folder: Path,
        overlays: tuple[Box, ...] = (),
        parameters: NoveltyParameters = DEFAULTS,
        *,
        head_start: float = 0.0,
    ) -> None:
        self._name, self._camera, self._settings, self._embedder = name, camera, settings, embedder
        self._overlays, self._parameters = overlays, parameters
        self._files = ReferenceFiles(folder / "reference")
        self._change = ChangeTest(head_start=head_start)
        self._opened: _Opened | None = None
        self._saved: tuple[object, datetime] | None = None
        self._size_checked = False
        if picture := self._files.any_picture():
            self._open(picture).watch.scorer.warm()

    def reconfigure(self, camera: CameraSettings, overlays: tuple[Box, ...] = ()) -> None:
        before, self._camera = self._camera, camera
        is_same, self._overlays = overlays == self._overlays, overlays
        settings = ("crop", "ignore", "indoor", "items_per_day")
        is_same &= all(getattr(before, name) == getattr(camera, name) for name in settings)
        if self._opened is None or is_same:
            return
        self.save()
        if picture := self._files.any_picture():
            watch = self._open(picture).watch
            if camera.ignore != before.ignore:
                watch.scorer.calibrate()

    @property
    def is_warming_up(self) -> bool:
        return self._opened is None or self._opened.watch.is_warming_up

    @property
    def embedder(self) -> CameraEmbedder | None:
        """What makes the embedder's input as things stand. It never changes, so any thread may use it."""
        return self._opened.embedder if self._opened else None

    def prepare(self, sample: Sample, *, force: bool = False, ahead: EmbedderInput | None = None) -> PreparedSample:
        """Decide whether the sample needs embedding. `ahead` is its input, where that was made in advance."""
        opened = self._opened_for(sample.picture)
        embedder, watch = opened.embedder, opened.watch
        luma = embedder.luma(sample.picture)
        differs, pixels = self._change.differs(luma, watch.scorer.watched), None
        is_due = not watch.has_seen or self._change.is_due(sample.time)
        if force or differs or is_due or watch.needs_embedding(sample.time):
            pixels = ahead.pixels if ahead and ahead.embedder is embedder else embedder.pixels(sample.picture)
        return PreparedSample(sample, embedder, luma, differs, pixels)

    def observe(self, prepared: PreparedSample, maps: FeatureMaps | None) -> Observation:
        """Score a sample. `maps` is the embedder's answer to `prepared.pixels`, or None where there were none."""
        sample = prepared.sample
        opened = self._opened_for(sample.picture)
        if maps is None and opened.watch.has_seen:
            observation = opened.watch.unchanged(sample.time)
        elif maps and prepared.pixels is not None and prepared.embedder is opened.embedder:
            vectors = opened.embedder.vectors(maps)
            embedded = EmbeddedSample.of(sample.time, vectors, prepared.pixels, sample.picture)
            looks = prepared.differs and opened.watch.wants_movers(sample)
            movers = opened.embedder.movers(sample, self._parameters.motion) if looks else None
            observation = opened.watch.observe(sample, embedded, vectors, movers)
            self._change.remember(sample.time, prepared.luma)
        else:
            # The settings changed while this sample waited for the embedder.
            observation = opened.watch.observe(sample, *opened.embedder.embed(sample.time, sample.picture))
        self._save_if_due(sample.time)
        for frame in (frame for item in observation.items for frame in item.frames if frame.ordinary_jpeg is None):
            frame.ordinary_jpeg, frame.ordinary_time = self.ordinary() or (None, None)
        return observation

    def pass_over(self, prepared: PreparedSample) -> None:
        """Take the place of `observe` for an unhealthy sample, which is not scored and teaches nothing."""
        if prepared.pixels is not None:
            self._change.remember(prepared.sample.time, prepared.luma)

    def realign(self, move: Move, overlays: Sequence[Outline]) -> None:
        """Move the reference's frames as the camera has moved. They are embedded again when next needed."""
        if self._opened:
            self.save()
            state, self._opened = self._state, None
            move_boxes(state, move, self._camera.crop)
            self._files.redraw(_record_of(state), lambda image: moved_image(image, move, overlays))

    def start_afresh(self) -> None:
        if self._opened:
            self._files.save(_record_of(NoveltyState()), [], self._opened.embedding)
            self._opened = None

    def keep_out(self, boxes: Sequence[Box], since: datetime) -> None:
        """Take those cells out of whatever joined the reference since then."""
        if self._opened and boxes:
            self._opened.watch.keep_out(boxes, since)
            self._save_if_due(self._saved[1] if self._saved else since)

    def apply_verdict(
        self, verdict_id: str, item_id: str, kind: VerdictKind, sample: Sample, regions: Sequence[Box]
    ) -> None:
        opened = self._opened or self._open(sample.picture)
        if verdict_id not in opened.watch.state.verdict_ids:
            # The frame may be older than a mask.
            embedded, _ = opened.embedder.embed(sample.time, masked(sample.picture, self._camera.privacy_masks))
            grid = opened.watch.scorer.grid
            # The cells beside a thing see it too.
            boxes = [grid.box(cells, margin=0.5) for box in regions if (cells := grid.mask([box])).any()]
            shown = Memory(embedded, boxes, regions[0] if regions else self._camera.crop)
            opened.watch.apply_verdict(verdict_id, item_id, kind, shown)
        self._look_again()

    def undo_verdict(self, verdict_id: str) -> None:
        if self._opened:
            self._opened.watch.undo_verdict(verdict_id)
            self._look_again()

    def light_of(self, sample: Sample) -> str:
        return (self._opened or self._open(sample.picture)).watch.light_of(sample)

    def diverse_samples(self, count: int) -> list[Sample]:
        kept = list({sample.frame_id: sample for sample in self._state.embedded_samples()}.values())
        if not kept:
            return []
        chosen = farthest_first(unit_rows([sample.signature for sample in kept]), count)
        pictures = ((kept[row].time, self._files.picture(kept[row].frame_id)) for row in chosen)
        return [Sample(time, picture, self._name) for time, picture in pictures if picture]

    def ordinary(self) -> tuple[bytes, datetime] | None:
        """Return the JPEG and the time of the reference's frame that looks most like the last sample."""
        nearest = self._opened.watch.nearest if self._opened else None
        return (jpeg, nearest.time) if nearest and (jpeg := self.jpeg_of(nearest)) else None

    def jpeg_of(self, kept: EmbeddedSample) -> bytes | None:
        return self._files.jpeg(kept.frame_id)

    def picture_of(self, kept: EmbeddedSample) -> Picture | None:
        return kept.picture or self._files.picture(kept.frame_id)

    @property
    def entries(self) -> Sequence[Entry]:
        return self._state.entries

    @property
    def ongoing(self) -> dict[str, datetime]:
        """When each far item that has not ended was last seen, by id."""
        return {thing.id: thing.last_seen for thing in self._state.things if thing.ongoing}

    @property
    def item_boxes(self) -> dict[str, list[Box]]:
        """Where each far item that is still remembered was last seen, by id."""
        return {thing.id: thing.boxes for thing in self._state.things}

    @property
    def reference_size(self) -> int:
        return len(self._state.entries)

    def save(self) -> None:
        if self._opened:
            self._files.save(_record_of(self._state), self._state.embedded_samples(), self._opened.embedding)

    @property
    def _state(self) -> NoveltyState:
        return self._opened.watch.state if self._opened else NoveltyState()

    def _look_again(self) -> None:
        """Have the next sample embedded, since an unchanged picture now means something else."""
        self._change = ChangeTest()
        self.save()

    def _save_if_due(self, time: datetime) -> None:
        content = [s.id for s in self._state.embedded_samples()], [(t.id, t.ongoing) for t in self._state.things]
        if self._saved and self._saved[0] == content and abs(time - self._saved[1]) < _SAVE_EVERY:
            return
        self._saved = content, time
        try:
            self.save()
        except OSError as error:
            log.warning("%s: cannot save the reference, and will try again: %s", self._name, error.strerror)

    def _opened_for(self, picture: Picture) -> _Opened:
        """Open the reference. Its input size stays, unless a start finds a much sharper stream than before."""
        if self._opened and not self._size_checked:
            wanted = CameraEmbedder.suited_to(picture, self._embedder, self._camera.crop).input_wh
            if math.prod(wanted) > _WORTH_REBUILDING * math.prod(self._opened.embedder.input_wh):
                self.save()
                self._open(picture, keep_size=False)
        self._size_checked = True
        return self._opened or self._open(picture)

    def _open(self, picture: Picture, *, keep_size: bool = True) -> _Opened:
        checksum, crop, stored = self._embedder.checksum, self._camera.crop, self._files.embedding
        if stored and keep_size and (stored.checksum, stored.crop) == (checksum, crop):
            embedder, shape = CameraEmbedder(self._embedder, crop, stored.input_wh, self._overlays), stored.shape
        else:
            embedder = CameraEmbedder.suited_to(picture, self._embedder, crop, self._overlays)
            shape = embedder.vectors(self._embedder.embed([embedder.pixels(picture)])[0]).shape
        embedding = Embedding(
            checksum=checksum, input_wh=embedder.input_wh, crop=crop, shape=shape, overlays=self._overlays
        )
        if rebuilding := stored not in (None, embedding):
            log.info("%s: rebuilding the reference from its kept frames for %s", self._name, self._embedder.name)
        state, embedded_again = self._load(embedding, embedder)
        if stored and (stored.checksum, stored.crop) != (checksum, crop):
            # Movers' places and looks cannot be worked out again from still frames.
            state.movers = state.movers[:0]
        scorer = Scorer(self._camera, self._settings, Grid(*shape[:2], crop), state, self._parameters)
        self._opened = _Opened(embedder, embedding, NoveltyWatch(self._name, scorer))
        if embedded_again:
            scorer.reference.keep_out_again()
        if rebuilding:
            scorer.calibrate()
        if embedded_again:
            self.save()
        return self._opened

    def _load(self, embedding: Embedding, embedder: CameraEmbedder) -> tuple[NoveltyState, bool]:
        """Return the stored state, and whether a frame was embedded again since its cells were damaged or stale."""
        cached, samples = self._files.open_cells(embedding), {}
        if (stored := self._files.stored) is None:
            return NoveltyState(), False
        for key, row in stored.samples.items():
            if key in cached:
                samples[key] = EmbeddedSample(row.time, *cached[key], frame_id=row.frame, id=key)
            elif picture := self._files.picture(row.frame):
                samples[key] = replace(embedder.embed(row.time, picture)[0], frame_id=row.frame, picture=None)
        state = _STATE.validate_python(stored.state.model_dump(), context=samples)
        return state.without_lost_frames(), len(cached) < len(samples)


def _record_of(state: NoveltyState) -> StateRecord:
    return StateRecord.model_validate(_STATE.dump_python(state))
