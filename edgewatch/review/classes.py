"""The names of a camera's classes, each in one spelling."""

from collections.abc import Callable, Sequence

from edgewatch.inference.coco import COCO_CLASSES
from edgewatch.storage.database.cameras import effective_settings
from edgewatch.storage.database.tables.watching import CameraRow

MOST_CLASSES = 200


def stock_classes(camera: CameraRow) -> Sequence[str]:
    """Those of the camera's detector, or the built-in one's until a runner has said."""
    return camera.status.get("stock_classes") or COCO_CLASSES


def speller(camera: CameraRow) -> Callable[[str], str]:
    """Gives a name as the camera or its detector spells it, so that "Snowplough" is not a class beside "snowplough".

    A new name keeps the spelling in which it first comes.
    """
    known = [*effective_settings(camera).look_for, *stock_classes(camera)]
    spellings = {name.casefold(): name for name in reversed(known)}
    return lambda name: name if name in known else spellings.setdefault(name.casefold(), name)
