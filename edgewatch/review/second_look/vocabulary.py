"""The phrases that a region is compared with, in groups that mean one thing to a person."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray


class Meaning(Enum):
    """What it means for an item when a phrase fits its region."""

    THING = auto()
    """It may be named in a title."""
    UNNAMED = auto()
    """A thing too rare for a title. It keeps a near miss from being given a wrong name."""
    WEATHER = auto()
    HAZARD = auto()
    """It looks like weather, and must be listed."""
    PLACE = auto()
    """What is there when nothing is."""


@dataclass(frozen=True)
class Concept:
    """Phrases that say the same thing, under the name that a title would use."""

    name: str
    meaning: Meaning
    phrases: tuple[str, ...]
    family: str | None = None
    """The wider name that is used when the model cannot tell it from its kin."""


def _group(meaning: Meaning, table: dict[str, str], family: str | None = None) -> list[Concept]:
    return [Concept(name, meaning, tuple(phrases.split("|")), family) for name, phrases in table.items()]


_VEHICLES = {
    "car": "a car|a parked car|an SUV|a car seen from above",
    "van": "a van",
    "truck": "a truck|a pickup truck|a dump truck|a semi truck|a cement mixer truck",
    "bus": "a bus",
    "cart": "a golf cart|a utility cart",
    "motorcycle": "a motorcycle",
    "excavator": "an excavator",
    "bulldozer": "a bulldozer",
    "loader": "a wheel loader",
    "tractor": "a tractor",
    "forklift": "a forklift",
    "snowplough": "a snowplow",
}
_ANIMALS = {
    "dog": "a dog",
    "cat": "a cat",
    "bird": "a bird",
    "horse": "a horse",
    "cow": "a cow",
    "sheep": "a sheep",
    "deer": "a deer",
    "fox": "a fox",
    "bear": "a bear",
}
_THINGS = {
    "person": "a person|a man walking|a woman walking|a worker|a group of people",
    "bicycle": "a bicycle|a person riding a bicycle",
    "bag": "a bag|a backpack|a suitcase|a duffel bag|a handbag",
    "box": "a cardboard box|a parcel",
    "container": "a shipping container|a portable site cabin|a trailer|a dumpster",
    "crane": "a construction crane",
    "boat": "a boat|a ship",
    "pallet": "a wooden pallet",
    "traffic cone": "a traffic cone",
    "ladder": "a ladder",
    "tent": "a tent",
    "umbrella": "an umbrella",
    "bottle": "a bottle",
    "chair": "a chair",
    "plant": "a potted plant",
}
PORTABLE = frozenset({"bag", "box", "bicycle", "bottle", "umbrella", "ladder", "pallet"})
"""What people leave behind."""

_UNNAMED = (
    "an object|a dark object|a white object|a piece of furniture|a table|a bench|a sofa|a cabinet|a kitchen appliance|"
    "a refrigerator|a toilet|a sink|a bowl|a cup|a vase|a bucket|a barrel|a trash can|a computer|a keyboard|a screen|"
    "books|a toy|a teddy bear|clothes|a shoe|a tool|a machine|a pipe|a pole|a rope|cables|a sign|a flag|a barrier|"
    "a tarpaulin|a pile of building materials|rubbish|a fallen tree|a tyre|a pram|a drone|an aircraft|a train|food|"
    "a balloon|a kite|a scooter|a skateboard|a wheelchair"
)
_WEATHER = {
    "flare": "lens flare|a green lens flare spot|sun glare|the sun|sun rays",
    "glare": "glare from a bright light|blurry lights at night|the moon|a reflection of light|headlight glare|"
    "an overexposed light|a smear of light on the camera lens|out-of-focus blobs of light",
    "shadow": "a shadow on the ground|shadows of trees|patches of sunlight and shade",
    "cloud": "clouds|a cloud in the sky|an overcast sky|a clear blue sky|the night sky|a contrail",
    "fog": "fog|haze|a misty landscape",
    "rain": "raindrops on a window|water drops on the camera lens|heavy rain|wet ground after rain|"
    "a blurry water drop on the lens",
    "insect": "an insect on the camera lens|a spider web on the camera lens",
    "twilight": "a sunset|dusk|dawn|morning sunlight",
}
_HAZARDS = {
    "snow": "snow on the ground|a snowy landscape|snow-covered roofs",
    "flood": "a flood|a flooded street|a spill on the floor",
    "smoke": "smoke|a plume of smoke|black smoke rising",
    "fire": "a fire|flames",
}
_PLACES = (
    "bare ground|a dirt field|asphalt|a road|a pavement|road markings|an empty parking lot|grass|trees|a hedge|"
    "a wall|a floor|a fence|a door|a window|a roof|buildings|a city skyline|a city at night|a construction site|water|"
    "a harbour|a bridge|mountains|an empty room|a warehouse|a corridor|a blurry texture|darkness"
)

CONCEPTS = (
    *_group(Meaning.THING, _VEHICLES, "vehicle"),
    *_group(Meaning.THING, _ANIMALS, "animal"),
    *_group(Meaning.THING, _THINGS),
    *_group(Meaning.UNNAMED, {phrase: phrase for phrase in _UNNAMED.split("|")}),
    *_group(Meaning.WEATHER, _WEATHER),
    *_group(Meaning.HAZARD, _HAZARDS),
    *_group(Meaning.PLACE, {phrase: phrase for phrase in _PLACES.split("|")}),
)
PHRASES = tuple(f"a photo of {phrase}." for concept in CONCEPTS for phrase in concept.phrases)
CONCEPT_OF_PHRASE = np.array([number for number, concept in enumerate(CONCEPTS) for _ in concept.phrases])


def phrases_of(*meanings: Meaning) -> NDArray[np.bool_]:
    """A mask over `PHRASES`."""
    return np.array([concept.meaning in meanings for concept in CONCEPTS])[CONCEPT_OF_PHRASE]
