"""What a camera is to watch for: its config, with the classes, zones, rules and version that the store adds."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from sqlalchemy.exc import OperationalError

from edgewatch.analysis.novelty.cells import describe
from edgewatch.analysis.rules.appearance import Appearance
from edgewatch.analysis.rules.rule import Rule
from edgewatch.config import CameraSettings, RuleSettings
from edgewatch.core.geometry import covered_cells, into_crop
from edgewatch.core.pictures import cropped
from edgewatch.core.types import WHOLE_FRAME, Box, Floats, Picture, Size
from edgewatch.inference.embedder import Embedder
from edgewatch.runtime.site import Site
from edgewatch.storage.database import writes
from edgewatch.storage.database.cameras import CameraStatus, effective_settings
from edgewatch.storage.database.rules import camera_rules
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import CameraRow, FrameRow, RuleRow
from edgewatch.storage.errors import StoreAwayError


@dataclass(frozen=True)
class CameraSetup:
    """A camera's settings, rules and model version, as the store had them at one revision."""

    settings: CameraSettings
    revision: int = 0
    live_version: str | None = None
    rules: list[Rule] = field(default_factory=list)
    appearances: dict[str, Appearance] = field(default_factory=dict)
    """For the rules that match by appearance, by key."""
    unusable: dict[str, str] = field(default_factory=dict)
    """Why a rule can never fire as it stands, by key."""
    stored_status: CameraStatus = field(default_factory=CameraStatus)
    """What the camera last reported, which may have been before this start."""


def fetch_setup(site: Site, name: str, configured: CameraSettings, *, starting: bool = False) -> CameraSetup:
    """Raises if the store is away, but a camera that is `starting` makes do with the standby copy."""
    if site.standby and (site.store.is_open or not starting):
        # With no copy yet it waits for the bucket, or it would start without the privacy masks made in the pages.
        bearable = (OperationalError, StoreAwayError) if site.standby.has(name) else (OperationalError,)
        with suppress(*bearable) if starting else nullcontext():
            site.standby.refresh(name)
    return read_setup(site.standby or site.store, name, configured, site.embedder)


def read_setup(store: Store, name: str, configured: CameraSettings, embedder: Embedder) -> CameraSetup:
    with store.reading() as session:
        row = session.get(CameraRow, name) or CameraRow(edited={}, status={}, revision=0)
        stored = [rule for rule in camera_rules(session, name) if rule.enabled]
    # The row may not have this start's config yet.
    settings = effective_settings(CameraRow(configured=writes.configured(configured), edited=row.edited))
    rules = [_rule(f"config/{rule.name}", rule, settings) for rule in settings.rules]
    setup = CameraSetup(settings, row.revision, row.live_version, rules, stored_status=CameraStatus(**row.status))
    for rule_row in stored:
        rules.append(rule := stored_rule(rule_row, settings))
        if not (rule.settings.label or rule.settings.when):
            try:
                setup.appearances[rule.key] = read_appearance(store, rule_row, settings.crop, embedder)
            except (OSError, ValueError):
                setup.unusable[rule.key] = "the frame that it was made from cannot be read"
    for rule in rules:
        if rule.settings.zone is not None and rule.outline is None:
            setup.unusable[rule.key] = f"its zone {rule.settings.zone} no longer exists"
        elif rule.outline and not covered_cells([rule.outline], (64, 64), settings.crop).any():
            setup.unusable[rule.key] = "its zone lies outside the camera's crop"
    return setup


def stored_rule(row: RuleRow, camera: CameraSettings) -> Rule:
    rule = _rule(row.id, RuleSettings.model_validate(row.settings), camera)
    return Rule(rule.key, rule.settings, rule.outline, row.snoozed_until)


def read_appearance(store: Store, rule: RuleRow, crop: Box, embedder: Embedder) -> Appearance:
    with store.reading() as session:
        frame = session.get_one(FrameRow, rule.frame_id)
    picture = cropped(store.pictures.picture(frame.image), crop)
    size_wh = embedder.input_size(picture.size_wh)
    ordinary = None
    if frame.ordinary_image:
        ordinary = cells_of(cropped(store.pictures.picture(frame.ordinary_image), crop), embedder, size_wh)
    box = tuple(into_crop(rule.example_xyxy or WHOLE_FRAME, crop)[0].tolist())
    return Appearance.of(cells_of(picture, embedder, size_wh), box, ordinary)


def cells_of(picture: Picture, embedder: Embedder, size_wh: Size | None = None) -> Floats:
    (maps,) = embedder.embed([picture.bgr(size_wh or embedder.input_size(picture.size_wh))])
    return describe(maps, embedder.novelty_maps)


def _rule(key: str, settings: RuleSettings, camera: CameraSettings) -> Rule:
    return Rule(key, settings, camera.zones.get(settings.zone) if isinstance(settings.zone, str) else settings.zone)
