import cv2
import pytest

from edgewatch.corpus.api import duplicates, search_image, search_region
from edgewatch.errors import EdgewatchError
from tests.support import needs
from tests.support.corpus import names, opened, write_image


@pytest.fixture(scope="module")
def photos():
    return [
        cv2.resize(cv2.imread(str(path)), (400, 300)) for path in sorted(needs.footage("coco-50").glob("*.jpg"))[:6]
    ]


def test_dinov2_knows_a_smaller_recompressed_copy(photos, tmp_path):
    for number, photo in enumerate(photos[:4]):
        write_image(tmp_path / "set" / f"{number}.png", photo)
    write_image(tmp_path / "set" / "copy.jpg", cv2.resize(photos[2], (240, 180), interpolation=cv2.INTER_AREA))
    corpus = opened(tmp_path / "set", tmp_path / "data", embedder="dinov2-small")
    assert names(duplicates(corpus)) == ["2.png", "copy.jpg"]
    assert names(search_image(corpus, write_image(tmp_path / "query.png", photos[1][20:, 30:]), 1)) == ["1.png"]


def test_a_region_is_found_in_another_place_of_another_image(photos, tmp_path):
    thing, query, target = cv2.resize(photos[5], (200, 150)), photos[0].copy(), photos[1].copy()
    query[:150, :200] = target[150:, 200:] = thing
    for name, image in {"same-scene": photos[0], "other": photos[2], "target": target}.items():
        write_image(tmp_path / "set" / f"{name}.png", image)
    corpus, file = (
        opened(tmp_path / "set", tmp_path / "data", embedder="resnet18"),
        write_image(tmp_path / "q.png", query),
    )
    assert names(search_image(corpus, file, 1)) == ["same-scene.png"]
    [found] = search_region(corpus, file, (0, 0, 200, 150), 1).records()
    assert found["source"].endswith("target.png")
    assert [found[edge] for edge in ("x1", "y1", "x2", "y2")] == [200, 150, 400, 300]
    with pytest.raises(EdgewatchError, match="400x300"):
        search_region(corpus, file, (500, 0, 600, 50))
