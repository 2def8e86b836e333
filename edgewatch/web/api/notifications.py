"""Notification targets. Their secrets can be written, but never read."""

from datetime import time
from typing import Any

from fastapi import APIRouter
from pydantic import Field, SecretStr
from sqlalchemy.orm import Session

from edgewatch.config import WebSettings
from edgewatch.config.base import Name
from edgewatch.config.notifications import Kind, NotificationSettings
from edgewatch.config.rules import Hours, TimeOfDay
from edgewatch.core.types import new_id
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.notifications.channels import open_channel
from edgewatch.integrations.notifications.messages import trial_message
from edgewatch.integrations.saved import SavedSettings, Target, read_rows
from edgewatch.integrations.service import Integrations
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.web.api import broker
from edgewatch.web.api.delivery import CONNECTS_OUT, Delivery, Running, Tried
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Context, Site

router = APIRouter(tags=["Notifications"])
router.include_router(broker.router)

_MOST_TARGETS = 50
_DEFAULTS = NotificationSettings.model_construct()


class TargetChoices(Shape):
    name: Name
    cameras: list[Name] = Field([], max_length=500)
    """Empty for all."""
    kinds: list[Kind] = Field(_DEFAULTS.kinds, max_length=20)
    quiet_hours: Hours | None = None
    digest_at: TimeOfDay = time(7)


class TargetForm(TargetChoices):
    url: SecretStr | None = None
    """An Apprise URL. With neither this nor `webhook`, a saved target keeps its address."""
    webhook: SecretStr | None = None
    secret: SecretStr | None = None
    """The key that signs the webhook's requests."""
    pages_url: str | None = Field(None, max_length=2000)
    """Where links lead if `web.public_url` is not set."""


class TargetEdit(TargetForm):
    revision: int
    """As it was read. If somebody else has changed the target since, the answer is 409."""


class ShownTarget(TargetChoices, Delivery):
    id: str
    service: str | None
    is_webhook: bool


@router.get("/notifications")
def list_notification_targets(site: Site, running: Running, _: Admin) -> list[ShownTarget]:
    """Admins only."""
    with site.store.reading() as session:
        targets = _targets(site, session)
    return [_shown_target(target, running) for target in targets]


@router.post("/notifications", status_code=201, tags=CONNECTS_OUT)
def add_notification_target(form: TargetForm, site: Site, running: Running, _: Admin) -> ShownTarget:
    """Admins only."""
    return _save_target(site, running, _from_form(form, new_id(), None, None))


@router.put("/notifications/{target_id}", tags=CONNECTS_OUT)
def change_notification_target(target_id: str, form: TargetEdit, site: Site, running: Running, _: Admin) -> ShownTarget:
    """Admins only. What waits for the target goes to its new address."""
    saved = _target(site, target_id, to_change=True)
    return _save_target(site, running, _from_form(form, target_id, form.revision, saved))


@router.delete("/notifications/{target_id}", status_code=204)
def remove_notification_target(target_id: str, site: Site, running: Running, _: Admin) -> None:
    """Admins only. What waits for the target is not sent."""
    target = _target(site, target_id, to_change=True)
    with site.store.writing() as session:
        SavedSettings(site.settings).remove_target(session, target)
    if running:
        running.refresh()


@router.post("/notifications/{target_id}/test", tags=CONNECTS_OUT)
def send_test_notification(target_id: str, site: Site, running: Running, _: Admin) -> Tried:
    """Admins only. Sends at once, also in quiet hours. If that fails, the answer is 400 and says why."""
    target = _target(site, target_id)
    web = site.settings.web
    base_url = target.base_url(web, running.base_url if running else web.base_url())
    open_channel(target).send(trial_message(target.name, base_url))
    if notifier := running and running.notifiers.get(target_id):
        notifier.retry_now()
    return Tried(detail=f"A test was sent to {target.name}.")


def _targets(site: Context, session: Session) -> list[Target]:
    return SavedSettings(site.settings).targets(read_rows(session))


def _target(site: Context, target_id: str, *, to_change: bool = False) -> Target:
    with site.store.reading() as session:
        target = next((one for one in _targets(site, session) if one.id == target_id), None)
    if target is None:
        raise NotFoundError("There is no such notification. Somebody may have removed it.")
    if to_change and target.is_from_config:
        raise ConflictError(f"The config file sets {target.name}. Change it there.")
    return target


def _from_form(form: TargetForm, target_id: str, revision: int | None, saved: Target | None) -> Target:
    if not form.kinds:
        raise EdgewatchError("Choose at least one thing to send.")
    values: dict[str, Any] = {key: value for key, value in form if key in NotificationSettings.model_fields}
    values |= {key: (values[key] and values[key].get_secret_value()) or None for key in ("url", "webhook", "secret")}
    if saved and saved.problem and not (values["url"] or (values["webhook"] and values["secret"])):
        raise EdgewatchError(saved.problem)
    if saved and not values["url"]:
        kept = ("secret",) if values["webhook"] else ("url", "webhook", "secret")
        values |= {key: getattr(saved.settings, key) for key in kept if not values[key]}
    pages_url = WebSettings(public_url=form.pages_url).public_url or (saved.pages_url if saved else None)
    return Target(target_id, form.name, NotificationSettings.model_validate(values), revision, pages_url=pages_url)


def _save_target(site: Context, running: Integrations | None, target: Target) -> ShownTarget:
    open_channel(target)
    with site.store.writing() as session:
        others = [other.name.casefold() for other in _targets(site, session) if other.id != target.id]
        if target.name.casefold() in others:
            raise ConflictError(f"There is already a notification named {target.name}. Choose another name.")
        if len(others) >= _MOST_TARGETS:
            raise EdgewatchError(f"There can be {_MOST_TARGETS} notifications. Remove one first.")
        SavedSettings(site.settings).save_target(session, target)
    if running:
        running.refresh()
    return _shown_target(_target(site, target.id), running)


def _shown_target(target: Target, running: Integrations | None) -> ShownTarget:
    notifier = running.notifiers.get(target.id) if running else None
    try:
        service, problem = open_channel(target).service, notifier and notifier.problem
    except EdgewatchError as error:
        service, problem = None, str(error)
    return ShownTarget(
        **{key: value for key, value in target.settings if key in TargetChoices.model_fields},
        id=target.id,
        name=target.name,
        revision=target.revision,
        service=service,
        is_webhook=target.settings.webhook is not None,
        waiting=notifier.waiting if notifier else None,
        problem=problem,
    )
