"""Listing, making, changing, snoozing and deleting rules."""

from datetime import datetime, timedelta
from typing import Any

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy.orm import Session

from edgewatch.config import RuleSettings
from edgewatch.core.wall_clock import utc_now
from edgewatch.review.verdicts import drop_unused_classes
from edgewatch.storage.database import registry, rules
from edgewatch.storage.database.cameras import effective_settings, get_camera, tell_runner
from edgewatch.storage.database.tables.watching import CameraRow, RuleRow
from edgewatch.web.api.cameras import size_of
from edgewatch.web.api.shapes import RuleTerms, Shape, Xyxy, box_in_pixels, refuse_if_changed, revision_of
from edgewatch.web.context import Site, User

router = APIRouter(tags=["Rules"])


class RuleDetail(Shape):
    id: str | None = None
    """Null for a rule of the config file, which can be changed only there."""
    camera: str
    terms: RuleTerms
    revision: str | None = None
    """Changes whenever `terms` do."""
    enabled: bool = True
    snoozed_until: datetime | None = None
    frame_id: str | None = None
    """The frame that it was made from."""
    example: Xyxy | None = None
    trial: dict[str, Any] | None = None
    """What trying it on that frame showed: `would_fire` and `message`, or `error`. Null until the runner has tried."""
    created_by: str | None = None
    created_at: datetime | None = None


class RuleChange(Shape):
    terms: RuleTerms | None = None
    revision: str | None = None
    """The rule's, as you read it. If its terms have changed since, the answer is 412."""
    enabled: bool | None = None
    snooze_for: float | None = Field(None, ge=0, le=366 * 86400)
    """Seconds from now during which it raises no alert. 0 wakes it."""


@router.get("/rules")
def list_rules(site: Site, camera: str | None = None) -> list[RuleDetail]:
    """The rules of the config file and those made in the pages."""
    listed = []
    with site.store.reading() as session:
        tries = rules.last_tries(session)
        for row in registry.list_cameras(session) if camera is None else [get_camera(session, camera)]:
            listed += [_describe(session, rule, tries.get(rule.id)) for rule in rules.camera_rules(session, row.name)]
            for settings in effective_settings(row).rules:
                listed.append(RuleDetail(camera=row.name, terms=RuleTerms.of(settings, size_of(session, row))))
    return listed


@router.post("/cameras/{name:path}/rules", status_code=201)
def add_rule(name: str, terms: RuleTerms, site: Site, user: User) -> RuleDetail:
    """A rule with no item behind it. To make one from an item, give the verdict `rule`."""
    with site.store.writing() as session:
        rule = RuleRow(camera=name, created_by=user.name)
        _save(session, rule, terms)
        return _describe(session, rule, None)


@router.get("/rules/{rule_id}")
def get_rule(rule_id: str, site: Site) -> RuleDetail:
    """One rule, with what its try said."""
    with site.store.reading() as session:
        return _describe(session, rules.get_rule(session, rule_id), rules.last_tries(session).get(rule_id))


@router.patch("/rules/{rule_id}")
def change_rule(rule_id: str, change: RuleChange, site: Site) -> RuleDetail:
    """Changes what is sent. New terms are tried on the rule's frame again."""
    with site.store.writing() as session:
        rule = rules.get_rule(session, rule_id)
        session.refresh(rule, with_for_update=True)
        refuse_if_changed(change.revision, revision_of(rule.settings), "this rule")
        if change.terms:
            _save(session, rule, change.terms)
        if change.enabled is not None:
            rule.enabled = change.enabled
        if change.snooze_for is not None:
            rule.snoozed_until = utc_now() + timedelta(seconds=change.snooze_for) if change.snooze_for else None
        tell_runner(session, rule.camera)
    return get_rule(rule_id, site)


@router.delete("/rules/{rule_id}", status_code=204)
def delete_rule(rule_id: str, site: Site) -> None:
    """The verdict that made it, and that verdict's label, stay. A class that only this rule used goes."""
    with site.store.writing() as session:
        rule = rules.get_rule(session, rule_id)
        camera = _locked_camera(session, rule)
        rules.delete_rule(session, rule)
        _follow_classes(session, camera, [])


def _save(session: Session, rule: RuleRow, terms: RuleTerms) -> None:
    camera = _locked_camera(session, rule)
    known = effective_settings(camera).look_for
    rules.save_rule(session, rule, terms.in_fractions(size_of(session, camera)))
    _follow_classes(session, camera, [name for name in effective_settings(camera).look_for if name not in known])


def _locked_camera(session: Session, rule: RuleRow) -> CameraRow:
    session.refresh(camera := get_camera(session, rule.camera), with_for_update={"key_share": True})
    return camera


def _follow_classes(session: Session, camera: CameraRow, brought: list[str]) -> None:
    """A class that a rule brought goes again once no rule and no label uses it, so that no detector runs in vain."""
    if of_rules := camera.edited.get("classes_of_rules", []) + brought:
        drop_unused_classes(session, camera, of_rules)
        kept = [name for name in of_rules if name in camera.edited["look_for"]]
        camera.edited = camera.edited | {"classes_of_rules": kept}


def _describe(session: Session, rule: RuleRow, trial: dict[str, Any] | None) -> RuleDetail:
    size_wh = size_of(session, get_camera(session, rule.camera))
    return RuleDetail(
        id=rule.id,
        camera=rule.camera,
        terms=RuleTerms.of(RuleSettings(**rule.settings), size_wh),
        revision=revision_of(rule.settings),
        enabled=rule.enabled,
        snoozed_until=rule.snoozed_until if rule.snoozed_until and rule.snoozed_until > utc_now() else None,
        frame_id=rule.frame_id,
        example=box_in_pixels(rule.example_xyxy, size_wh) if rule.example_xyxy else None,
        trial=trial,
        created_by=rule.created_by,
        created_at=rule.created_at,
    )
