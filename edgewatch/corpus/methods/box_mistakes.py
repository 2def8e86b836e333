"""This is the documented address of `edgewatch.datasets.box_mistakes`, which training shares."""

from edgewatch.datasets.box_mistakes import *  # noqa: F403
