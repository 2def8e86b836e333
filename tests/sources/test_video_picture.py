import av
import numpy as np
import pytest

from edgewatch.sources.video_picture import VideoPicture

BGR = (40, 180, 220)


@pytest.mark.parametrize(
    ("pixel_format", "colorspace", "color_range", "width", "tagged"),
    [
        ("yuv420p", "ITU601", "MPEG", 640, False),
        ("yuv420p", "ITU709", "MPEG", 1920, False),
        ("yuv420p", "ITU601", "MPEG", 1920, True),
        ("yuv420p", "ITU709", "MPEG", 640, True),
        ("yuv420p", "ITU709", "JPEG", 640, True),
        ("yuvj422p", "ITU601", "JPEG", 1920, True),
        ("yuv420p10le", "ITU709", "MPEG", 640, True),
        ("nv12", "ITU709", "MPEG", 640, True),
    ],
)
def test_colours_survive(pixel_format, colorspace, color_range, width, tagged):
    image = np.full((64, width, 3), BGR, np.uint8)
    image[:16], image[16:32] = 0, 255
    frame = av.VideoFrame.from_ndarray(image, "bgr24")
    frame = frame.reformat(format=pixel_format, dst_colorspace=colorspace, dst_color_range=color_range)
    if not tagged:
        frame.colorspace, frame.color_range = 2, 0
    picture = VideoPicture(frame)
    for size_wh in (None, (101, 33)):
        assert picture.bgr(size_wh)[-1, 50].tolist() == pytest.approx(BGR, abs=4)
    assert picture.luma((101, 16))[[1, 6, 14], 50].tolist() == pytest.approx([0, 255, 177], abs=3)


@pytest.mark.parametrize("size_wh", [(640, 360), (640, 352), (448, 256)])
def test_fine_stripes_average_out(size_wh):
    image = np.zeros((1080, 1920, 3), np.uint8)
    image[::2, ::2] = image[1::2, 1::2] = 255
    picture = VideoPicture(av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p"))
    assert picture.luma(size_wh).shape == size_wh[::-1]
    assert picture.luma(size_wh).std() < 16
    assert picture.bgr(size_wh).std() < 16
