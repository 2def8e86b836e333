"""The rules made in the pages."""

from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from edgewatch.config import RuleSettings
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.cameras import add_classes, effective_settings, get_camera, tell_runner
from edgewatch.storage.database.commands import Command, send
from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import CommandRow, RuleRow
from edgewatch.storage.errors import ConflictError, NotFoundError

MOST_RULES = 100


def get_rule(session: Session, rule_id: str) -> RuleRow:
    if rule := session.get(RuleRow, rule_id):
        return rule
    raise NotFoundError("There is no such rule. One from the config file can be changed only there.")


def camera_rules(session: Session, camera: str) -> list[RuleRow]:
    return list(session.scalars(select(RuleRow).where(RuleRow.camera == camera).order_by(RuleRow.created_at)))


def save_rule(session: Session, rule: RuleRow, settings: RuleSettings) -> None:
    """Stores a new or changed rule, turns its class on, and has it tried on the frame it was made from."""
    camera = get_camera(session, rule.camera)
    configured = effective_settings(camera)
    others = [other.settings["name"] for other in camera_rules(session, camera.name) if other is not rule]
    if settings.name in others + [other.name for other in configured.rules]:
        raise ConflictError(f"{camera.name} already has a rule named {settings.name!r}. Choose another name.")
    if len(others) >= MOST_RULES:
        raise EdgewatchError(f"A camera can have {MOST_RULES} rules. Delete one first.")
    if isinstance(settings.zone, str) and settings.zone not in configured.zones:
        raise EdgewatchError(f"{camera.name} has no zone named {settings.zone!r}.")
    if settings.label is None and settings.when is None and rule.example_xyxy is None:
        raise EdgewatchError("A rule needs a class, or a box around the thing to match by appearance.")
    rule.settings = settings.model_dump(mode="json")
    rule.view_id = camera.view_id
    session.add(rule)
    session.flush()
    if settings.label:
        add_classes(session, camera, [settings.label])
    tell_runner(session, camera.name)
    if rule.frame_id and settings.when is None:
        send(session, camera.name, Command.TRY_RULE, rule_id=rule.id)


def delete_rule(session: Session, rule: RuleRow) -> None:
    session.execute(update(VerdictRow).where(VerdictRow.rule_id == rule.id).values(rule_id=None))
    session.delete(rule)
    tell_runner(session, rule.camera)


def last_tries(session: Session) -> dict[str, dict[str, Any] | None]:
    """What each rule's latest try said, by the rule's id. None while the runner has not answered."""
    tries = session.scalars(select(CommandRow).where(CommandRow.kind == Command.TRY_RULE).order_by(CommandRow.id))
    return {command.payload["rule_id"]: command.result for command in tries}
