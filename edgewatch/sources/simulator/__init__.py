"""Simulated cameras, drawn from nothing, for the demo and for tests."""

from edgewatch.sources.simulator.bottling_line import BottlingLine
from edgewatch.sources.simulator.car_park import CarPark
from edgewatch.sources.simulator.demo import SimulatedSource, demo_source

__all__ = ["BottlingLine", "CarPark", "SimulatedSource", "demo_source"]
