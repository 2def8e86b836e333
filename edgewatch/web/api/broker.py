"""The MQTT broker. Its password can be written, but never read."""

from fastapi import APIRouter
from pydantic import Field, SecretStr

from edgewatch.config import MqttSettings
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.broker import address, check_broker, tls_context
from edgewatch.integrations.saved import Broker, SavedSettings, read_rows
from edgewatch.integrations.service import Integrations
from edgewatch.web.api.delivery import CONNECTS_OUT, Delivery, Running, Tried
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Context, Site

router = APIRouter()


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


@router.put("/broker", status_code=204, tags=CONNECTS_OUT)
def set_broker(form: BrokerForm, site: Site, running: Running, _: Admin) -> None:
    """Admins only. It takes effect within two seconds."""
    _save_broker(site, running, _broker_settings(form, _broker(site)), form.revision)


@router.delete("/broker", status_code=204)
def remove_broker(site: Site, running: Running, _: Admin) -> None:
    """Admins only."""
    if broker := _broker(site):
        _save_broker(site, running, None, broker.revision)


@router.post("/broker/test", tags=CONNECTS_OUT)
def try_broker(site: Site, _: Admin, form: BrokerForm | None = None) -> Tried:
    """Admins only. Tries these settings, or else the saved ones. If that fails, the answer is 400 and says why."""
    saved = _broker(site)
    if form:
        return Tried(detail=check_broker(_broker_settings(form, saved)))
    if saved is None or saved.problem:
        raise EdgewatchError(saved.problem if saved else "No broker is set.")
    return Tried(detail=check_broker(saved.settings))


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
