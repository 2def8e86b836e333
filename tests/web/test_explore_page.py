import json
import zipfile
from urllib.parse import urljoin

import numpy as np
import pytest
from playwright.sync_api import expect

from edgewatch.core.pictures import decode_image
from edgewatch.corpus.api import make_map, score
from tests.support.browser import PHONE, add_login, drag, log_in, served, tab
from tests.support.corpus import CAR, clusters, digit_folder, flawed_coco, opened, prepared, texture, write_image

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(browser, store):
    add_login(store)
    with served(store) as url, tab(browser) as page:
        log_in(page, url)
        yield page


def mapped(source, store, tmp_path, places):
    np.save(tmp_path / "places.npy", places)
    make_map(corpus := opened(source, store.data_dir), coordinates=tmp_path / "places.npy")
    return corpus


def on_map(page, across, down):
    box = page.get_by_role("img", name="Map of the set").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def lasso(page, left, right):
    page.mouse.move(*on_map(page, left, 0.99))
    page.mouse.down()
    for corner in ((right, 0.99), (right, 0.01), (left, 0.01)):
        page.mouse.move(*on_map(page, *corner), steps=2)
    page.mouse.up()


def shown_rows(page):
    return sorted(page.locator(".explore-tile").evaluate_all("tiles => tiles.map((tile) => +tile.dataset.row)"))


def test_colour_lasso_and_pick(page, store, tmp_path):
    page.get_by_role("link", name="Explore").click()
    expect(page.get_by_text("No set has been opened yet")).to_be_visible()

    folder = digit_folder(tmp_path / "set", each=5)
    (folder / "4").rename(folder / MARKUP)
    score(mapped(folder, store, tmp_path, [(row, 0) for row in range(15)]), ["uniqueness"])
    page.reload()
    page.get_by_role("button", name=f"{MARKUP} 5").click()
    expect(page.get_by_text("5 samples selected")).to_be_visible()
    assert shown_rows(page) == [10, 11, 12, 13, 14]
    page.get_by_role("button", name="Clear").click()

    lasso(page, 0.01, 0.2)
    expect(page.get_by_text("3 samples selected")).to_be_visible()
    assert shown_rows(page) == [0, 1, 2]
    page.mouse.click(*on_map(page, 0.7, 0.9))
    page.reload()
    expect(page.get_by_text("3 samples selected")).to_be_visible()
    third = page.get_by_role("img", name="0-2.png")
    expect(third.locator("svg svg")).to_have_attribute("viewBox", "0 2 1 1")
    strip = page.request.get(urljoin(page.url, third.locator("image").get_attribute("href")))
    assert decode_image(strip.body()).shape == (3 * 192, 240, 3)

    before = page.locator("canvas").screenshot()
    third.click()
    expect(page.get_by_role("heading", name="0-2.png")).to_be_visible()
    expect(page.locator(".explore-tile")).to_have_count(12)
    assert page.locator("canvas").screenshot() != before

    page.mouse.click(*on_map(page, 0.5, 0.5))
    expect(page.get_by_role("heading", name="1-2.png")).to_be_visible()
    page.get_by_label("Colour by").select_option("uniqueness")
    expect(page.get_by_text("Highest uniqueness first.")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="1-2.png")).to_be_visible()
    expect(page.get_by_label("Colour by")).to_have_value("label")


def test_a_lasso_among_100_000_points_follows_zoom_and_panning(page, store, tmp_path):
    np.save(tmp_path / "big.npy", clusters(100_000, dims=4)[0])
    places = np.random.default_rng(0).uniform(0, 1, (100_000, 2))
    places[:30_000, 0] -= 9
    mapped(tmp_path / "big.npy", store, tmp_path, places)
    page.get_by_role("link", name="Explore").click()
    lasso(page, 0.01, 0.5)
    expect(page.get_by_text("30,000 samples selected")).to_be_visible()

    page.get_by_role("button", name="Zoom out").click()
    page.get_by_role("button", name="Move", exact=True).click()
    page.mouse.move(*on_map(page, 0.9, 0.8))
    page.mouse.down()
    page.mouse.move(*on_map(page, 0.4, 0.8), steps=3)
    page.mouse.up()
    page.get_by_role("button", name="Lasso", exact=True).click()
    lasso(page, 0.01, 0.35)
    expect(page.get_by_text("70,000 samples selected")).to_be_visible()


def press(page, key, then):
    """Waits until the suspect on show takes keys."""
    expect(page.locator(".explore-suspect:not([aria-busy])")).to_be_visible()
    page.keyboard.press(key)
    expect(page.get_by_text(then)).to_be_visible()


def test_suspects_are_settled_by_keyboard_and_the_export_has_the_result(page, store, tmp_path):
    prepared(flawed_coco(tmp_path / "set"), store.data_dir, predictions=tmp_path / "found.json")
    page.get_by_role("link", name="Explore").click()
    expect(page.locator(".explore-tile[data-row='6'] .mark")).to_have_count(4)
    page.get_by_role("link", name="Suspect labels 4").click()
    press(page, "d", "3 to decide")
    press(page, "u", "4 to decide")
    for left in range(3, -1, -1):
        expect(page.locator(".explore-suspect:not([aria-busy])")).to_be_visible()
        if page.get_by_text("a car with no box").is_visible():
            page.keyboard.press("e")
            drag(page, (2, 30), (20, 44))
            page.keyboard.press("Enter")
        else:
            # The second tap must not decide about the next, unseen suspect.
            page.keyboard.type("aa")
        expect(page.get_by_text(f"{left} to decide")).to_be_visible()
    page.go_back()
    page.get_by_role("link", name="Leaks 1").click()
    press(page, "2", "Nothing is left")
    page.go_back()
    page.get_by_role("link", name="Duplicates 2").click()
    press(page, "2", "1 to decide")
    page.go_back()

    page.get_by_role("button", name="Export", exact=True).click()
    expect(page.get_by_text("23 samples (train 19, val 4), with 6 changes")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    archive = zipfile.ZipFile(download.value.path())
    rows = json.loads(archive.read("annotations/instances_train.json"))["annotations"]
    cars = {row["image_id"]: row["bbox"] for row in rows if row["category_id"] == 3}
    assert [cars[100], cars[101], cars[103], np.round(cars[102]).tolist()] == [CAR, CAR, CAR, [2, 30, 18, 14]]
    assert {"images/train/4.png", "images/train/copy.png"} & set(archive.namelist()) == {"images/train/copy.png"}


def test_filtering_tagging_groups_and_a_job_on_a_phone(browser, store, tmp_path):
    prepared(flawed_coco(tmp_path / "set"), store.data_dir, predictions=tmp_path / "found.json")
    add_login(store)
    with served(store) as url, tab(browser, **PHONE) as page:
        log_in(page, f"{url}/#/explore")
        page.get_by_role("button", name="Filter", exact=True).click()
        page.get_by_label("Condition").select_option("is not")
        page.get_by_role("combobox", name="Value").fill("car")
        page.keyboard.press("Enter")
        expect(page.get_by_text("2 samples selected")).to_be_visible()
        page.get_by_role("button", name="Tag", exact=True).click()
        page.get_by_role("combobox", name="Tag").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"Tagged 2 samples as {MARKUP}")).to_be_visible()
        page.get_by_role("button", name="More like this").click()
        expect(page.get_by_text("22 samples selected")).to_be_visible()

        page.get_by_role("button", name="List the leaks as groups").click()
        page.get_by_role("button", name="Leak 0").click()
        expect(page.get_by_text("2 samples selected")).to_be_visible()
        assert shown_rows(page) == [5, 23]

        write_image(tmp_path / "set" / "added.png", texture(99))
        page.get_by_role("button", name="Run").click()
        page.get_by_label("Job").select_option("Read the set again")
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("heading", name="25 samples")).to_be_visible()
        expect(page.get_by_role("button", name="1 decision")).to_be_visible()
        assert page.evaluate("document.querySelector('main').scrollWidth") <= PHONE["viewport"]["width"]
