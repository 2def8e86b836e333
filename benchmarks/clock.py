"""Finding a burnt-in clock: clocks drawn onto real footage, and the same footage without one."""

from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import cv2

from edgewatch.geometry import box_areas, intersections, to_fractions
from edgewatch.pictures import ArrayPicture, decode_image, encode_jpeg
from edgewatch.sources import read_samples
from edgewatch.types import Box, Picture
from edgewatch.watch.clock import ClockFinder
from tests.support import needs

SCENES = ("building-site", "harbour-year", "car-park-empty", "campus/campus.mp4")
SIZE = (1280, 720)
START = datetime(2026, 3, 2, 23, 59, 10, tzinfo=UTC)
CLOCKS = {
    "Top left, outlined": ((25, 43), 1.0, True, "%Y-%m-%d %a %H:%M:%S"),
    "Top centre, time first": ((450, 36), 1.0, True, "%H:%M:%S  %d.%m.%Y"),
    "Top right, small": ((1020, 29), 0.52, True, "%Y-%m-%d %H:%M:%S"),
    "Bottom, plain white": ((790, 690), 0.72, False, "%m/%d/%Y %H:%M:%S %A"),
}


def with_clock(picture: Picture, time: datetime, clock: str) -> tuple[Picture, Box]:
    (x, y), scale, outlined, form = CLOCKS[clock]
    image, text, thickness = picture.bgr(SIZE).copy(), time.strftime(form), max(1, round(2 * scale))
    for shift, grey in [*[(by, 0) for by in (-1, 1) if outlined], (0, 255)]:
        cv2.putText(image, text, (x + shift, y + shift), 0, scale, [grey] * 3, thickness, cv2.LINE_AA)
    width = cv2.getTextSize(text, 0, scale, thickness)[0][0]
    box = to_fractions([x, y - 18 * scale, x + width, y], SIZE)[0]
    return ArrayPicture(decode_image(encode_jpeg(image, 70))), tuple(box)


def find(pictures: list[Picture]) -> Box | None:
    finder = ClockFinder()
    return [finder.look(START + timedelta(seconds=2 * n), picture) for n, picture in enumerate(pictures)][-1]


def main() -> None:
    tries = []
    for source in (*map(needs.footage, SCENES), *sorted(needs.footage("clips").glob("*.[am][vp][i4]"))):
        pictures = [s.picture for s in islice(read_samples(str(source), interval=1, timezone=ZoneInfo("UTC")), 60)]
        tries += [pictures[first : first + 10] for first in range(0, len(pictures) - 9, 10)]
    print("| Clock | Tries of 10 samples that find it |\n|---|---|")
    print(f"| None | {sum(find(pictures) is not None for pictures in tries)} of {len(tries)} |")
    for clock in CLOCKS:
        found = 0
        for pictures in tries:
            drawn = [with_clock(one, START + timedelta(seconds=2 * n), clock) for n, one in enumerate(pictures)]
            box, truth = find([picture for picture, _ in drawn]), drawn[0][1]
            found += box is not None and intersections(box, truth)[0, 0] >= 0.95 * box_areas(truth)[0]
        print(f"| {clock} | {found} of {len(tries)} |")


if __name__ == "__main__":
    main()
