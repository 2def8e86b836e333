import pytest

from edgewatch.core.pictures import decode_image
from edgewatch.corpus.api import make_map, score
from tests.support.corpus import digit_folder, opened
from tests.support.review import anonymous_client


@pytest.fixture
def corpus(store, tmp_path):
    make_map(corpus := opened(digit_folder(tmp_path / "set", each=5), store.data_dir), "pca")
    return corpus


def test_no_sets(client):
    assert client.get("/api/sets").json() == []


def test_fields_rows_and_pictures(client, corpus):
    [listed] = client.get("/api/sets").json()
    assert (listed["rows"], listed["fields"]) == (15, ["source", "label", "map_x", "map_y"])
    base = f"/api/sets/{listed['id']}"
    labels = client.get(f"{base}/field", params={"name": "label"}).json()
    assert labels == {"categories": ["0", "1", "4"], "values": [0] * 5 + [1] * 5 + [2] * 5}

    score(corpus, ["uniqueness"])
    row = client.get(f"{base}/rows/0", params={"neighbours": 4}).json()
    assert row["fields"]["uniqueness"] == pytest.approx(corpus.table["uniqueness"][0])
    assert sorted(other["row"] for other in row["neighbours"]) == [1, 2, 3, 4]
    assert decode_image(client.get(f"{base}/rows/0/image").content).shape == (8, 8, 3)


def test_thumbnails_come_in_the_order_asked_and_a_damaged_one_is_grey(client, corpus, store, tmp_path):
    address = f"/api/sets/{corpus.folder.id}/thumbnails"

    def cells(*rows):
        return decode_image(client.get(address, params={"rows": rows}).content).reshape(len(rows), 192, 240, 3)

    (tmp_path / "set" / "0" / "0-0.png").write_text("no picture")
    last, damaged, second = cells(14, 0, 1).astype(int)
    assert abs(last - cells(14)).mean() < 2 > abs(second - cells(1)).mean()
    assert abs(last - second).mean() > 10 > damaged.std()
    assert client.get(address, params={"rows": [1, 15]}).status_code == 404
    assert client.get(address, params={"rows": [1] * 101}).status_code == 422
    assert anonymous_client(store).get(address, params={"rows": [1]}).status_code == 401


def test_only_a_sets_own_images_can_be_read(client, corpus, store, tmp_path):
    base = f"/api/sets/{corpus.folder.id}"
    assert anonymous_client(store).get(f"{base}/rows/0/image").status_code == 401
    (tmp_path / "set" / "0" / "0-0.png").write_text("a private note")
    elsewhere = ["/api/sets/%2e%2e/rows/0", f"/api/sets/{'0' * 16}/rows/0", f"{base}/rows/-1", f"{base}/rows/15/image"]
    for address in (f"{base}/rows/0/image", *elsewhere):
        answer = client.get(address)
        assert answer.status_code == 404
        assert "private" not in answer.text
        assert str(tmp_path) not in answer.text
