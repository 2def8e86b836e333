import pytest

from edgewatch.core.pictures import decode_image
from edgewatch.web.api.shapes import MOST_BOXES
from tests.support.review import add_item, client_of, detection


def correct(client, item_id, *edges):
    boxes = [{"label": "car", "xyxy": xyxy} for xyxy in edges]
    return client.post(f"/api/items/{item_id}/verdict", json={"kind": "corrected", "boxes": boxes})


def test_an_item_is_described_in_the_sources_pixels(store, client):
    found = [detection("car", (0.5, 0.5, 1, 1)), detection("car", (0, 0, 0.1, 0.1), 0.3)]
    item_id = add_item(store, detections=found, heat={"area": [0, 0.5, 1, 1], "cells": [[0.2, 1.4]]})
    (frame,) = client.get(f"/api/items/{item_id}").json()["frames"]
    boxes = [(box["xyxy"], box["confident"]) for box in frame["detections"]]
    assert boxes == [([200, 100, 400, 200], True), ([0, 0, 40, 20], False)]
    assert (frame["regions"][0]["xyxy"], frame["heat"]["area"]) == ([40, 20, 120, 100], [0, 100, 400, 200])
    assert decode_image(client.get(f"/api/frames/{frame['id']}/image?size=100").content).shape == (50, 100, 3)
    assert client.get(f"/api/frames/{frame['id']}/ordinary").status_code == 404


def test_boxes_come_back_as_drawn_and_cut_to_the_frame(store, client):
    item_id = add_item(store)
    correct(client, item_id, [10.5, 20, 33.25, 47], [390, -5, 420, 30]).raise_for_status()
    boxes = client.get(f"/api/items/{item_id}").json()["frames"][0]["label"]["boxes"]
    assert [box["xyxy"] for box in boxes] == [[10.5, 20, 33.25, 47], [390, 0, 400, 30]]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([[]], "boxes.0.xyxy"),
        ([[50, 50, 10, 10]], "covers none of the 400x200 frame"),
        ([[500, 0, 600, 10]], "covers none of the 400x200 frame"),
        ([[0, 0, 1e30, 10]], "less than or equal"),
        ([[0, 0, 9, 9]] * (MOST_BOXES + 1), "at most 2000"),
    ],
)
def test_bad_boxes_are_refused_and_the_item_stays_open(store, client, edges, message):
    answer = correct(client, add_item(store), *edges)
    assert answer.is_client_error and message in answer.json()["detail"]
    assert client.get("/api/items").json()["total"] == 1


def test_a_colleagues_verdict_is_undone_only_by_naming_them(store, client):
    undo = f"/api/verdicts/{correct(client_of(store, 'bo'), add_item(store)).json()['id']}/undo"
    assert [client.post(undo, json=body).status_code for body in (None, {"given_by": "cy"})] == [403, 403]
    assert client.post(undo, json={"given_by": "bo"}).json()["undone_by"] == "admin"


def test_a_bulk_right_labels_only_the_frame_and_the_boxes_that_were_shown(store, client):
    shown, unseen = (add_item(store, frames=2, detections=[detection("car", (0, 0, 1, 1))]) for _ in range(2))
    boxes = [{"label": "car", "xyxy": [0, 0, 400, 200]}]
    second = {"frame_id": client.get(f"/api/items/{shown}").json()["frames"][1]["id"], "boxes": boxes}
    client.post("/api/verdicts", json={"kind": "right", "item_ids": [shown, unseen], "shown": {shown: second}})
    frames = [frame for item in (shown, unseen) for frame in client.get(f"/api/items/{item}").json()["frames"]]
    assert [frame["label"] and frame["label"]["boxes"] for frame in frames] == [None, boxes, None, None]
    assert client.get("/api/items").json()["total"] == 0


def test_a_bulk_verdict_leaves_alone_what_is_reviewed(store, client):
    done, *others = (add_item(store) for _ in range(3))
    correct(client, done)
    outcome = client.post("/api/verdicts", json={"kind": "nothing", "item_ids": [done, *others, "gone"]}).json()
    assert [verdict["item_id"] for verdict in outcome["verdicts"]] == others
    assert list(outcome["skipped"]) == [done, "gone"]
    assert client.get(f"/api/items/{done}").json()["verdict"]["kind"] == "corrected"
