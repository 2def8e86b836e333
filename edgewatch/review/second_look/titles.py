"""An item's title, from what is known of it."""

from datetime import timedelta

from edgewatch.core.types import Change
from edgewatch.review.second_look.vocabulary import PORTABLE

_WEATHER_TITLES = {
    "flare": "Sun or lens flare",
    "glare": "Glare",
    "shadow": "Shadow",
    "cloud": "Cloud or sky",
    "fog": "Fog or haze",
    "rain": "Rain or drops",
    "insect": "Insect or web on the glass",
    "recurring": "Light that returns with the sun",
}
_VERBS = {Change.APPEARED: "appeared", Change.REMOVED: "removed", Change.MOTION: "moving unusually"}


def weather_title(weather: str) -> str:
    return _WEATHER_TITLES.get(weather, "Change of light")


def title(change: Change | None, noun: str | None, lasted: timedelta) -> str:
    if noun == "snow":
        return "Snow gone" if change is Change.REMOVED else "Snow"
    if change is None:
        return "Something unusual"
    if change is Change.SCENE:
        return "The scene changed"
    if change is Change.APPEARED and noun in PORTABLE and lasted >= timedelta(minutes=1):
        return f"{noun} left for {_spoken(lasted)}".capitalize()
    if change is Change.REMOVED and noun == "person":
        return "Person gone"
    return f"{noun or 'something'} {_VERBS[change]}".capitalize()


def _spoken(length: timedelta) -> str:
    minutes = length // timedelta(minutes=1)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{length.days} days"
