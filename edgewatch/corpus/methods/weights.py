"""This is the documented address of `edgewatch.datasets.weights`, which training shares."""

from edgewatch.datasets.weights import *  # noqa: F403
