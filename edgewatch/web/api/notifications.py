"""Notification targets and the MQTT broker. Their secrets can be written, but never read."""

from datetime import time
from enum import Enum
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from pydantic import Field, SecretStr
from sqlalchemy.orm import Session

from edgewatch.config import MqttSettings
from edgewatch.config.base import Name
from edgewatch.config.notifications import Kind, NotificationSettings
from edgewatch.config.rules import Hours, TimeOfDay
from edgewatch.core.types import new_id
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.broker import address, check_broker, tls_context
from edgewatch.integrations.notifications.channels import open_channel
from edgewatch.integrations.notifications.messages import trial_message
from edgewatch.integrations.saved import Broker, SavedSettings, Target, read_rows
from edgewatch.integrations.service import Integrations
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Context, Site

router = APIRouter(tags=["Notifications"])

_CONNECTS_OUT: list[str | Enum] = ["Connects out"]
_MOST_TARGETS = 50
_DEFAULTS = NotificationSettings.model_construct()


async def _running(request: Request) -> Integrations | None:
    return getattr(request.app.state, "integrations", None)


Running = Annotated[Integrations | None, Depends(_running)]
"""The daemon's senders. `edgewatch web` has none."""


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


class TargetEdit(TargetForm):
    revision: int
    """As it was read. If somebody else has changed the target since, the answer is 409."""


class Delivery(Shape):
    revision: int | None
    """None where the config file sets it, so that it cannot be changed here."""
    waiting: int | None
    """Events that wait for it. None where this server watches no cameras."""
    problem: str | None


class ShownTarget(TargetChoices, Delivery):
    id: str
    service: str | None
    is_webhook: bool


class BrokerChoices(Shape):
    host: str = Field(max_length=253)
    port: int | None = None
    username: str | None = Field(None, max_length=500)
    tls: bool = False
    ca_certificate: str | None = None
    """As PEM text."""
    topic_prefix: str = "edgewatch"
    home_assistant: bool = False


class BrokerForm(BrokerChoices):
    password: SecretStr | None = Field(None, max_length=1000)
    """Without it the saved one stays, as long as the address and the user do."""
    revision: int | None = None
    """As it was read, or None for the first broker. If somebody else has changed it since, the answer is 409."""


class ShownBroker(BrokerChoices, Delivery):
    has_password: bool
    connected: bool | None


class Tried(Shape):
    detail: str


@router.get("/notifications")
def list_notification_targets(site: Site, running: Running, _: Admin) -> list[ShownTarget]:
    """Admins only."""
    with site.store.reading() as session:
        targets = _targets(site, session)
    return [_shown_target(target, running) for target in targets]


@router.post("/notifications", status_code=201, tags=_CONNECTS_OUT)
def add_notification_target(form: TargetForm, site: Site, running: Running, _: Admin) -> ShownTarget:
    """Admins only."""
    return _save_target(site, running, Target(new_id(), form.name, _target_settings(form, None)))


@router.put("/notifications/{target_id}", tags=_CONNECTS_OUT)
def change_notification_target(target_id: str, form: TargetEdit, site: Site, running: Running, _: Admin) -> ShownTarget:
    """Admins only. What waits for the target goes to its new address."""
    settings = _target_settings(form, _target(site, target_id, to_change=True))
    return _save_target(site, running, Target(target_id, form.name, settings, form.revision))


@router.delete("/notifications/{target_id}", status_code=204)
def remove_notification_target(target_id: str, site: Site, running: Running, _: Admin) -> None:
    """Admins only. What waits for the target is not sent."""
    target = _target(site, target_id, to_change=True)
    with site.store.writing() as session:
        SavedSettings(site.settings).remove_target(session, target)
    if running:
        running.refresh()


@router.post("/notifications/{target_id}/test", tags=_CONNECTS_OUT)
def send_test_notification(target_id: str, site: Site, running: Running, _: Admin) -> Tried:
    """Admins only. Sends at once, also in quiet hours. If that fails, the answer is 400 and says why."""
    target = _target(site, target_id)
    open_channel(target).send(trial_message(target.name, running.base_url if running else site.settings.web.base_url()))
    if notifier := running and running.notifiers.get(target_id):
        notifier.retry_now()
    return Tried(detail=f"A test was sent to {target.name}.")


@router.get("/broker")
def get_broker(site: Site, running: Running, _: Admin) -> ShownBroker | None:
    """Admins only. Null if there is none."""
    if not (broker := _broker(site)):
        return None
    publisher = running.publisher if running else None
    is_in_use = publisher is not None and publisher.settings == broker.settings
    return ShownBroker(
        **broker.settings.model_dump(include=set(BrokerChoices.model_fields)),
        revision=broker.revision,
        has_password=broker.settings.password is not None,
        connected=publisher.connected and is_in_use if publisher else None,
        waiting=publisher.waiting if publisher else None,
        problem=broker.problem or (publisher.problem if publisher and is_in_use else None),
    )


@router.put("/broker", status_code=204, tags=_CONNECTS_OUT)
def set_broker(form: BrokerForm, site: Site, running: Running, _: Admin) -> None:
    """Admins only. It takes effect within two seconds."""
    _save_broker(site, running, _broker_settings(form, _broker(site)), form.revision)


@router.delete("/broker", status_code=204)
def remove_broker(site: Site, running: Running, _: Admin) -> None:
    """Admins only."""
    if broker := _broker(site):
        _save_broker(site, running, None, broker.revision)


@router.post("/broker/test", tags=_CONNECTS_OUT)
def try_broker(site: Site, _: Admin, form: BrokerForm | None = None) -> Tried:
    """Admins only. Tries these settings, or else the saved ones. If that fails, the answer is 400 and says why."""
    saved = _broker(site)
    if form:
        return Tried(detail=check_broker(_broker_settings(form, saved)))
    if saved is None or saved.problem:
        raise EdgewatchError(saved.problem if saved else "No broker is set.")
    return Tried(detail=check_broker(saved.settings))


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


def _target_settings(form: TargetForm, saved: Target | None) -> NotificationSettings:
    if not form.kinds:
        raise EdgewatchError("Choose at least one thing to send.")
    values: dict[str, Any] = {key: value for key, value in form if key in NotificationSettings.model_fields}
    values |= {key: (values[key] and values[key].get_secret_value()) or None for key in ("url", "webhook", "secret")}
    if saved and saved.problem and not (values["url"] or (values["webhook"] and values["secret"])):
        raise EdgewatchError(saved.problem)
    if saved and not values["url"]:
        kept = ("secret",) if values["webhook"] else ("url", "webhook", "secret")
        values |= {key: getattr(saved.settings, key) for key in kept if not values[key]}
    return NotificationSettings.model_validate(values)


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


def _broker(site: Context) -> Broker | None:
    with site.store.reading() as session:
        return SavedSettings(site.settings).broker(read_rows(session))


def _broker_settings(form: BrokerForm, saved: Broker | None) -> MqttSettings:
    given = {key: value for key, value in form if key != "revision" and value}
    settings = MqttSettings.model_validate(given | {"host": form.host.strip()})
    tls_context(settings)
    if settings.username and not settings.password and saved and saved.settings.password:
        # Otherwise an admin could read the password by having it sent to a server of their own.
        if saved.problem or _login_place(settings) != _login_place(saved.settings):
            raise EdgewatchError(saved.problem or "Enter the password again, since the address or the user is new.")
        return settings.model_copy(update={"password": saved.settings.password})
    return settings


def _login_place(settings: MqttSettings) -> tuple[object, ...]:
    return *address(settings), settings.username, settings.tls


def _save_broker(
    site: Context, running: Integrations | None, broker: MqttSettings | None, revision: int | None
) -> None:
    with site.store.writing() as session:
        SavedSettings(site.settings).save_broker(session, broker, revision)
    if running:
        running.refresh()
