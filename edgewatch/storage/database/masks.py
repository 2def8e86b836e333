"""The privacy masks that apply to a camera's pictures, also after the camera has moved."""

from typing import Any

import numpy as np

from edgewatch.core.geometry import Outline


def camera_masks(configured: dict[str, Any], edited: dict[str, Any], view_id: str | None = None) -> list[Outline]:
    """The config's masks and those made in the pages. For an earlier view, also where those areas lay in it."""
    masks = configured.get("privacy_masks", []) + edited.get("privacy_masks", [])
    if back := edited.get("earlier_views", {}).get(view_id):
        masks = masks + [moved_outline(mask, back) for mask in masks]
    return masks


def moved_outline(outline: Outline, matrix: Any) -> list[list[float]]:
    """`matrix` is 2x3, in fractions of the frame. What reached the frame's edge still does."""
    matrix = np.asarray(matrix)
    moved = (np.asarray(outline) @ matrix[:, :2].T + matrix[:, 2]).clip(0, 1).round(5)
    return np.where(np.isin(outline, (0, 1)), outline, moved).tolist()


def earlier_views(edited: dict[str, Any], view_id: str, matrix: Any) -> dict[str, list[list[float]]]:
    """A camera's `earlier_views` once it has left `view_id` by `matrix`. With no matrix, none can be matched."""
    if not matrix:
        return {}
    back = np.linalg.inv([*matrix, (0, 0, 1)])
    views = edited.get("earlier_views", {}) | {view_id: np.eye(2, 3)}
    return {name: (np.asarray(to_it) @ back).round(6).tolist() for name, to_it in views.items()}
