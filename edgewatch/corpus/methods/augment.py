"""This is the documented address of `edgewatch.datasets.augment`, which training shares."""

from edgewatch.datasets.augment import *  # noqa: F403
