"""Finding a camera's source, and trying it before it is saved. Only an admin may, and no answer holds a password."""

import base64
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter
from pydantic import BaseModel, Field, SecretStr, ValidationError

from edgewatch.cameras import discovery, editing, onvif
from edgewatch.cameras.trial import try_source
from edgewatch.config import CameraSettings
from edgewatch.core.masks import masked
from edgewatch.core.types import Size
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.addresses import Addresses, bare_host
from edgewatch.integrations.frigate.config_file import FrigateCamera, FrigateConfig, read_frigate_config
from edgewatch.integrations.frigate.variables import Variables
from edgewatch.sources import redact
from edgewatch.storage.encryption import SecretBox, WrongKeyError
from edgewatch.web.api.frames import scaled_jpeg
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Context, Site

router = APIRouter(tags=["Finding cameras"])

Text = Annotated[str, Field(max_length=2000)]


class Offered(BaseModel):
    """A source with what belongs to it. It travels to the page and back encrypted, because it holds the login."""

    source: str
    ptz: bool = False
    zones: dict[str, list[list[float]]] = {}


class SourceChoice(Shape):
    source: Text | None = None
    """A stream or snapshot URL, or a path within the config's `source_folders`."""
    username: Text | None = None
    password: Text | None = None
    """As the camera takes it, with nothing escaped. It cannot be read back."""
    offer: Annotated[str, Field(max_length=500_000)] | None = None
    """In place of those three: the `offer` of a stream that was found through ONVIF or Frigate's config."""

    def opened(self, site: Context) -> Offered:
        if not self.offer:
            source = editing.with_login(self.source or "", self.username, self.password)
            return Offered(source=editing.checked_source(source, site.settings.source_folders))
        try:
            return Offered.model_validate_json(SecretBox(site.settings).decrypt(self.offer))
        except (WrongKeyError, ValidationError, ValueError):
            raise EdgewatchError("That offer is not one of this server's. Look for the camera again.") from None


class TrialRequest(SourceChoice):
    interval: float = Field(2.0, ge=0.04, le=86400)
    camera: Text | None = None
    """The camera that is to get this source, whose privacy masks are painted on the picture."""


class TrialResult(Shape):
    jpeg: str
    """A picture, in Base64."""
    size_wh: Size
    codec: str | None
    fps: float | None
    key_frame_seconds: float | None
    quiet_cores: float
    """The share of a core that decoding takes, as timed on this machine."""
    busy_cores: float
    """An estimate for a scene that never stands still, without a detector."""
    warnings: list[str]


class Offer(Shape):
    name: str
    about: str
    offer: str | None = None
    """Null where it cannot be added, and `about` then says why."""
    recommended: bool = False


class OnvifLogin(Shape):
    address: Text
    username: Text = ""
    password: Text = ""


class FrigateFile(Shape):
    config: str
    """The text of Frigate's config.yml."""
    host: Text
    """Frigate's host, as this server reaches it."""
    variables: dict[Text, Text] = Field({}, max_length=500)
    """The values of its `{FRIGATE_...}` placeholders. This server's own environment is not used."""


@router.post("/sources/try")
def try_a_source(request: TrialRequest, site: Site, _: Admin) -> TrialResult:
    """Admins only. Connects to the source, and answers 400 with the cause if it gives no picture."""
    source = request.opened(site).source
    camera = CameraSettings(source=SecretStr(source), interval=request.interval)
    trial = from_thread.run(try_source, camera, site.settings.data_dir)
    with site.store.reading() as session:
        picture = masked(trial.picture, editing.masks_on(session, site.settings, source, request.camera))
    facts: dict[str, Any] = {key: value for key, value in vars(trial).items() if key != "picture"}
    return TrialResult(jpeg=base64.b64encode(scaled_jpeg(picture, 960)).decode(), size_wh=picture.size_wh, **facts)


@router.post("/sources/find")
def find_cameras(_: Admin) -> list[discovery.FoundCamera]:
    """Admins only. Sends a WS-Discovery probe on this server's networks, and listens for three seconds."""
    return discovery.find_cameras()


@router.post("/sources/onvif")
def list_onvif_streams(login: OnvifLogin, site: Site, _: Admin) -> list[Offer]:
    """Admins only. The streams of an ONVIF camera or recorder."""
    box = SecretBox(site.settings)
    return [
        Offer(
            name=stream.name,
            about="{} x {}, {}".format(*stream.size_wh, stream.encoding),
            offer=box.encrypt(Offered(source=stream.source).model_dump_json()),
            recommended=stream.recommended,
        )
        for stream in from_thread.run(onvif.list_streams, login.address, login.username, login.password)
    ]


@router.post("/sources/frigate")
def list_frigate_cameras(file: FrigateFile, site: Site, _: Admin) -> list[Offer]:
    """Admins only. The cameras of Frigate's config with their zones, each by its restream where it has one."""
    config, box = _read_pasted(file.config), SecretBox(site.settings)
    # Each unknown placeholder stands for itself, or a pasted config could send this server's secrets to any host.
    known = config.environment_vars | file.variables
    unknown = {name: name for name in re.findall(r"\{(FRIGATE_\w+)\}", config.model_dump_json()) if name not in known}
    addresses = Addresses(config, Variables(unknown | known, None, str), bare_host(file.host))
    offers = []
    for name, camera in config.cameras.items():
        url = next((stream.url for stream in addresses.streams(name)), None)
        if missing := [variable for variable in unknown if variable in (url or camera.ffmpeg.model_dump_json())]:
            offers.append(Offer(name=name, about=f"It needs the value of {' and '.join(missing)}."))
        elif url is None:
            offers.append(Offer(name=name, about="Its input is not a URL. Restream it with go2rtc."))
        else:
            # Frigate uses ONVIF only to steer a camera.
            offered = Offered(source=url, ptz=bool(camera.onvif.get("host")), zones=_zones_of(camera))
            offers.append(Offer(name=name, about=redact(url), offer=box.encrypt(offered.model_dump_json())))
    return offers


def _read_pasted(text: str) -> FrigateConfig:
    with TemporaryDirectory() as folder:
        path = Path(folder, "config.yml")
        path.write_bytes(text.encode(errors="replace"))
        try:
            return read_frigate_config(path)
        except EdgewatchError as error:
            raise EdgewatchError(str(error).replace(str(path), "Frigate's config")) from None


def _zones_of(camera: FrigateCamera) -> dict[str, list[list[float]]]:
    """A zone in pixels is left out where the config does not say how large Frigate's picture is."""
    usable = {name: area for name, area in camera.zones.items() if camera.detect_wh or not area.in_pixels}
    outlines = {name: area.outline(camera.detect_wh or (1, 1)) for name, area in usable.items() if area.enabled}
    return {name: outline for name, outline in outlines.items() if outline}
