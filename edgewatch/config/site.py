"""The whole of the settings."""

from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, SecretStr, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict
from tzlocal import get_localzone

from edgewatch.config.base import Name, Section
from edgewatch.config.bucket import BucketSettings
from edgewatch.config.camera import CameraSettings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.config.inference import InferenceSettings
from edgewatch.config.learning import LearningSettings
from edgewatch.config.mqtt import MqttSettings
from edgewatch.config.notifications import NotificationSettings
from edgewatch.config.retention import RetentionSettings
from edgewatch.config.rules import Weekdays
from edgewatch.config.web import WebSettings
from edgewatch.errors import EdgewatchError


class Location(Section):
    latitude: float = Field(ge=-90, le=90)
    """Degrees north."""
    longitude: float = Field(ge=-180, le=180)
    """Degrees east."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        env_prefix="EDGEWATCH_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
    )

    cameras: dict[Name, CameraSettings] = Field({}, max_length=500)
    """The cameras, by name."""
    data_dir: Path = Path("edgewatch-data")
    """Where the database, frames, references and model versions are kept."""
    database_url: SecretStr | None = None
    """A PostgreSQL URL. Default: SQLite in `data_dir`."""
    bucket: BucketSettings | None = None
    """S3-compatible storage for frames and model versions. Default: they are files in `data_dir`."""
    secret_key: SecretStr | None = Field(None, min_length=32)
    """Encrypts the passwords that are entered in the pages. Machines that share a database need the same one.

    Default: `secret.key`, made in `data_dir`.
    """
    source_folders: list[Path] = []
    """Folders whose files an admin may choose as a source in the pages. Default: none, so only URLs."""
    runner_name: Name | None = None
    """What this machine's runner is called among several. Default: the first 8 characters of its id."""
    timezone: ZoneInfo = Field(default_factory=get_localzone)
    """Defines days, rule hours, and times in file names that have no offset. Default: this machine's."""
    location: Location | None = None
    """With it, samples are compared by the sun's position instead of the time of day."""
    working_days: Weekdays = ["mon", "tue", "wed", "thu", "fri"]
    """Indoor cameras compare these days with each other, and the other days with each other."""
    second_look: bool = True
    """Run the model that knows words. It names unusual items, sets weather and light aside, and indexes history."""
    inference: InferenceSettings = InferenceSettings()
    """Which models run, and on what."""
    learning: LearningSettings = LearningSettings()
    """When a camera's model is retrained and replaced."""
    retention: RetentionSettings = RetentionSettings()
    """When old frames are deleted."""
    mqtt: MqttSettings | None = None
    """The broker for alerts. Default: none."""
    notifications: dict[Name, NotificationSettings] = Field({}, max_length=50)
    """Where alerts and the daily digest are sent, by name."""
    frigate: FrigateSettings = FrigateSettings()
    """The Frigate recorder: its topics and its timeline."""
    web: WebSettings = WebSettings()
    """The pages, the API and the metrics."""

    def name_of(self, runner_id: str) -> str:
        return self.runner_name or runner_id[:8]

    @model_validator(mode="after")
    def _events_have_a_broker(self) -> Self:
        if not self.mqtt and any(camera.frigate_events for camera in self.cameras.values()):
            raise EdgewatchError("`frigate_events` needs an `mqtt` section, with the broker that Frigate publishes to.")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # `load_settings` merges the environment in itself, so that it can say where a mistake was made.
        return (init_settings,)
