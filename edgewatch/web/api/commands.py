"""Asking a camera's runner for something, and reading its answer."""

from typing import Annotated, Any

from fastapi import APIRouter, Path

from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.commands import Command, send
from edgewatch.storage.database.review import get_frame
from edgewatch.storage.database.tables.watching import CommandRow
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.web.api.cameras import is_watched
from edgewatch.web.api.shapes import Shape, Xyxy, box_in_fractions, box_in_pixels
from edgewatch.web.context import Context, Site

router = APIRouter(tags=["Requests to a runner"])


class ExampleBox(Shape):
    xyxy: Xyxy


class Progress(Shape):
    id: int
    """Ask `/api/commands/{id}` until it is done."""
    done: bool = False
    result: dict[str, Any] | None = None
    """Holds `error` if it failed."""


@router.post("/cameras/{name:path}/teach", status_code=202)
def teach(name: str, site: Site) -> Progress:
    """Queues about 30 diverse frames, outside the budget. Result: `queued`."""
    return ask_runner(site, name, Command.TEACH)


@router.post("/cameras/{name:path}/capture", status_code=202)
def send_frame_to_review(name: str, site: Site) -> Progress:
    """Queues the camera's newest frame. Result: `item_id`."""
    return ask_runner(site, name, Command.CAPTURE)


@router.post("/frames/{frame_id}/look-alikes", status_code=202)
def find_look_alikes(frame_id: str, example: ExampleBox, site: Site) -> Progress:
    """Finds things in the frame that resemble the box. Result: `boxes`."""
    with site.store.reading() as session:
        frame = get_frame(session, frame_id)
    xyxy = box_in_fractions(example.xyxy, (frame.width, frame.height))
    return ask_runner(site, frame.camera, Command.LOOK_ALIKES, frame_id=frame.id, xyxy=xyxy)


@router.get("/commands/{command_id}")
def get_progress(command_id: Annotated[int, Path(ge=0, lt=2**31)], site: Site) -> Progress:
    """Whether the runner has answered, and what."""
    with site.store.reading() as session:
        command = session.get(CommandRow, command_id)
        if command is None:
            raise NotFoundError("There is no such command.")
        result = command.result
        if command.kind == Command.LOOK_ALIKES and result and "boxes" in result:
            frame = get_frame(session, command.payload["frame_id"])
            result = {"boxes": [box_in_pixels(box, (frame.width, frame.height)) for box in result["boxes"]]}
    return Progress(id=command.id, done=command.done_at is not None, result=result)


def ask_runner(site: Context, name: str, command: Command, **payload: Any) -> Progress:
    with site.store.writing() as session:
        camera = get_camera(session, name)
        if not (name in site.live or is_watched(camera)):
            raise ConflictError(f"This needs `edgewatch run` to be watching {name}, and nothing is.")
        return Progress(id=send(session, name, command, **payload))
