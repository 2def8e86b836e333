"""Frames of campus.mp4, and its four traffic cones, which are model-labelled and never move."""

import cv2

from edgewatch.core.geometry import to_fractions
from edgewatch.core.pictures import ArrayPicture
from tests.support import needs

CONES = to_fractions([[37, 173, 48, 192], [164, 186, 178, 206], [292, 186, 307, 209], [440, 177, 454, 200]], (768, 576))


def campus_picture(number):
    video = cv2.VideoCapture(str(needs.footage("campus/campus.mp4")))
    video.set(cv2.CAP_PROP_POS_FRAMES, number)
    return ArrayPicture(video.read()[1])
