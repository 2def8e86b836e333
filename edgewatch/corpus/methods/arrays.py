"""This is the documented address of `edgewatch.datasets.arrays`, which training shares."""

from edgewatch.datasets.arrays import *  # noqa: F403
