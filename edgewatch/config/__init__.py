"""Settings: YAML, environment and flags."""

from edgewatch.config.camera import CameraSettings
from edgewatch.config.inference import InferenceSettings
from edgewatch.config.learning import LearningSettings
from edgewatch.config.loading import load_settings
from edgewatch.config.mqtt import MqttSettings
from edgewatch.config.rules import RuleSettings
from edgewatch.config.site import Location, Settings
from edgewatch.config.web import WebSettings

__all__ = [
    "CameraSettings",
    "InferenceSettings",
    "LearningSettings",
    "Location",
    "MqttSettings",
    "RuleSettings",
    "Settings",
    "WebSettings",
    "load_settings",
]
