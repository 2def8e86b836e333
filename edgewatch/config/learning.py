"""When a camera's model is retrained and replaced."""

from typing import Literal

from edgewatch.config.base import Section


class LearningSettings(Section):
    promotion: Literal["automatic", "approval"] = "automatic"
    """Whether a version that passes the gate goes live by itself or waits for an admin."""
