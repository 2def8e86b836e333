"""The privacy masks that apply to a camera's pictures, also after the camera has moved.

A mask stays where it was drawn, and once the camera has moved, the place where its area went is covered as well.
Redrawing or removing the mask ends that copy too.
"""

from datetime import datetime
from typing import Any

import numpy as np

from edgewatch.core.geometry import Outline

_SAME_CORNER = 0.005
"""A share of the frame. The editor sends an untouched mask back in whole pixels."""


def camera_masks(configured: dict[str, Any], edited: dict[str, Any]) -> list[Outline]:
    """The masks for the pictures that the camera takes now."""
    places = _places(configured, edited)
    return [mask for mask, _ in places] + [now for mask, now in places if now != mask]


def stored_masks(configured: dict[str, Any], edited: dict[str, Any], view_id: str) -> list[Outline]:
    """The masks for a picture of that view. In an earlier one, their areas are also covered where they lay then."""
    if not (back := edited.get("earlier_views", {}).get(view_id)):
        return camera_masks(configured, edited)
    return [outline for mask, now in _places(configured, edited) for outline in (mask, moved_outline(now, back))]


def after_move(configured: dict[str, Any], edited: dict[str, Any], matrix: Any, time: datetime) -> dict[str, Any]:
    """The camera's `edited` once it has moved by `matrix`. Giving the same move again changes nothing."""
    if edited.get("moved_at") == time.isoformat():
        return edited
    pairs = [[mask, moved_outline(now, matrix)] for mask, now in _places(configured, edited)]
    return edited | {"moved_masks": pairs, "moved_at": time.isoformat()}


def earlier_views(edited: dict[str, Any], view_id: str, matrix: Any) -> dict[str, list[list[float]]]:
    """A camera's `earlier_views` once it has left `view_id` by `matrix`. With no matrix, none can be matched."""
    if not matrix:
        return {}
    back = np.linalg.inv([*matrix, (0, 0, 1)])
    views = edited.get("earlier_views", {}) | {view_id: np.eye(2, 3)}
    return {name: (np.asarray(to_it) @ back).round(6).tolist() for name, to_it in views.items()}


def moved_outline(outline: Outline, matrix: Any) -> list[list[float]]:
    """Where an outline lies after a move.

    `matrix` is 2x3, in fractions of the frame. What reached the frame's edge still does.
    """
    matrix = np.asarray(matrix)
    moved = (np.asarray(outline) @ matrix[:, :2].T + matrix[:, 2]).clip(0, 1).round(5)
    return np.where(np.isin(outline, (0, 1)), outline, moved).tolist()


def _places(configured: dict[str, Any], edited: dict[str, Any]) -> list[tuple[Outline, Outline]]:
    """Each mask, and where its area lies now."""
    moved = edited.get("moved_masks", [])
    return [
        (mask, next((now for drawn, now in moved if _is_same(drawn, mask)), mask))
        for mask in configured.get("privacy_masks", []) + edited.get("privacy_masks", [])
    ]


def _is_same(first: Outline, second: Outline) -> bool:
    return len(first) == len(second) and np.allclose(first, second, atol=_SAME_CORNER)
