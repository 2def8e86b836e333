"""Importing and exporting a camera's labels as .zip files."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from edgewatch.errors import EdgewatchError
from edgewatch.review.exporting import Format, export_labels
from edgewatch.review.importing import import_labels
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Site

router = APIRouter(tags=["Labels"])
LARGEST_UPLOAD = 2 * 2**30
_ZIP = {"content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}}}


class ImportedLabels(Shape):
    added: int
    changed: int
    unchanged: int
    unlabelled: int
    """Images with no label file, which were left out."""
    classes: list[str]
    message: str


def _archive(site: Site) -> Iterator[Path]:
    (scratch := site.store.data_dir / "scratch").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        yield Path(folder, "labels.zip")


Archive = Annotated[Path, Depends(_archive)]


@router.put("/cameras/{name:path}/labels", openapi_extra={"requestBody": _ZIP})
async def upload_labels(name: str, request: Request, site: Site, _: Admin, archive: Archive) -> ImportedLabels:
    """Admins only. Adds the checked labels in a COCO or YOLO .zip of up to 2 GB that also holds the images."""
    with archive.open("wb") as file:
        async for chunk in request.stream():
            if file.tell() + len(chunk) > LARGEST_UPLOAD:
                raise HTTPException(413, "An upload can hold 2 GB. For more, use `edgewatch labels import`.")
            await run_in_threadpool(file.write, chunk)
    try:
        imported = await run_in_threadpool(import_labels, site.store, site.settings, name, archive)
    except EdgewatchError as error:
        raise EdgewatchError(str(error).replace(str(archive), archive.name)) from None
    return ImportedLabels.model_validate(imported)


@router.get("/cameras/{name:path}/labels", response_class=FileResponse, responses={200: _ZIP})
def download_labels(
    name: str,
    site: Site,
    archive: Archive,
    form: Annotated[Format, Query(alias="format")] = "coco",
    classes: Annotated[list[str] | None, Query(alias="class")] = None,
) -> FileResponse:
    """The checked frames and their labels. Areas that nobody checked are painted grey."""
    export_labels(site.store, name, archive, form, classes or ())
    return FileResponse(archive, filename=f"labels-{form}.zip")
