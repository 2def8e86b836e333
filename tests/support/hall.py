"""Real footage of a hall in which a bag is left."""

import av

from tests.support import needs

SIZE_WH = (360, 240)
BAG = [228, 184, 248, 204]


def hall_frames():
    """Four seconds of an empty hall, and four with a bag left in it."""
    empty, with_bag = [], []
    with av.open(needs.footage("clips/left-bag.avi")) as video:
        for number, frame in enumerate(video.decode(video=0)):
            if number % 3 == 0 and (3 <= frame.time < 7 or 24 <= frame.time < 28):
                (empty if frame.time < 7 else with_bag).append(frame.reformat(*SIZE_WH, "bgr24").to_ndarray())
    return empty, with_bag
