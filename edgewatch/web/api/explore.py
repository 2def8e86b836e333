"""The sets that `edgewatch corpus` has stored. A caller names a set and a row, never a file."""

from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response

from edgewatch.corpus.inputs.entries import read_picture
from edgewatch.corpus.stored import Manifest, SetFolder, StoredSet
from edgewatch.corpus.table import categories, is_text, plain_values
from edgewatch.datasets.arrays import top_rows
from edgewatch.errors import EdgewatchError
from edgewatch.storage.errors import NotFoundError
from edgewatch.web.api.frames import JPEG, scaled_jpeg
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Context, Site

router = APIRouter(tags=["Explore"])

_MOST_CATEGORIES = 100
_loading = Lock()


class ImageSet(Shape):
    id: str
    name: str
    rows: int
    content: str
    """Changes whenever the rows do."""
    key_fields: list[str]
    """The fields that say which sample a row is."""
    fields: list[str]
    """A set that has been mapped has `map_x` and `map_y`."""


class FieldValues(Shape):
    categories: list[str] | None
    """For a field of text, its 100 commonest values."""
    values: list[float | None]
    """One a row: the number, or the position in `categories`. Null for no value or a rarer one."""


class Neighbour(Shape):
    row: int
    similarity: float


class SetRow(Shape):
    fields: dict[str, Any]
    neighbours: list[Neighbour]
    """The most similar first. Empty until the set has been mapped."""


@router.get("/sets")
def list_sets(site: Site) -> list[ImageSet]:
    """The most recently changed first. One that cannot be read is left out."""
    found = []
    for folder in SetFolder.every(site.store.data_dir):
        try:
            found.append(_describe(folder, folder.manifest()))
        except EdgewatchError:
            continue
    return found


@router.get("/sets/{set_id}/field")
def get_set_field(set_id: str, name: str, site: Site) -> FieldValues:
    """One field, for every row."""
    column = _stored(site, set_id).table[name]
    if not is_text(column):
        return FieldValues(categories=None, values=plain_values(column))
    names, codes = categories(column, _MOST_CATEGORIES)
    return FieldValues(categories=names, values=plain_values(codes))


@router.get("/sets/{set_id}/rows/{row}")
def get_set_row(set_id: str, row: int, site: Site, neighbours: Annotated[int, Query(ge=0, le=200)] = 12) -> SetRow:
    """Every field of one row, and the rows most like it."""
    [fields] = _stored(site, set_id, row).table.take([row]).records()
    try:
        vectors = np.load(SetFolder(site.store.data_dir, set_id).vectors_file, mmap_mode="r")
    except FileNotFoundError:
        return SetRow(fields=fields, neighbours=[])
    # Not a matrix product, whose thread pool would spin against the cameras' models.
    similarity = np.einsum("ij,j->i", vectors, vectors[row]).clip(-1, 1)
    similarity[row] = np.nan
    nearest = [
        Neighbour(row=other, similarity=similarity[other]) for other in top_rows(similarity, neighbours).tolist()
    ]
    return SetRow(fields=fields, neighbours=nearest)


@router.get("/sets/{set_id}/rows/{row}/image", **JPEG)
def get_set_image(set_id: str, row: int, site: Site, size: Annotated[int, Query(ge=16, le=2048)] = 320) -> Response:
    """The row's picture, with its longer side at most `size`."""
    if not (places := _stored(site, set_id, row).pictures):
        raise NotFoundError("This set has only embeddings, and no pictures.")
    try:
        picture = read_picture(places[row], site.store.files, size)
    except EdgewatchError:
        raise NotFoundError("That picture has been moved, deleted or damaged since the set was read.") from None
    # Encoding it afresh means that nothing but pixels ever leaves.
    jpeg = scaled_jpeg(picture, size)
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})


def _describe(folder: SetFolder, manifest: Manifest) -> ImageSet:
    return ImageSet(id=folder.id, **manifest.model_dump(include=set(ImageSet.model_fields)))


def _stored(site: Context, set_id: str, row: int = 0) -> StoredSet:
    if not (file := SetFolder(site.store.data_dir, set_id).file).exists():
        raise NotFoundError("There is no such set.")
    with _loading:
        stored = _load(site.store.data_dir, set_id, file.stat().st_mtime_ns)
    if not 0 <= row < stored.manifest.rows:
        raise NotFoundError(f"That set's rows count from 0 to {stored.manifest.rows - 1}.")
    return stored


@lru_cache(maxsize=2)
def _load(data_dir: Path, set_id: str, modified: int) -> StoredSet:
    return SetFolder(data_dir, set_id).load()
