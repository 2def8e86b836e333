import numpy as np
import pytest
from playwright.sync_api import expect

from edgewatch.corpus.api import make_map, score
from tests.support.browser import add_login, log_in, served, tab
from tests.support.corpus import clusters, digit_folder, opened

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
    expect(page.get_by_text("No set has been mapped yet")).to_be_visible()

    folder = digit_folder(tmp_path / "set", each=5)
    (folder / "4").rename(folder / MARKUP)
    score(mapped(folder, store, tmp_path, [(row, 0) for row in range(15)]), ["uniqueness"])
    page.reload()
    page.get_by_role("button", name=f"{MARKUP} 5").click()
    assert shown_rows(page) == [10, 11, 12, 13, 14]

    lasso(page, 0.01, 0.2)
    expect(page.get_by_text("3 samples selected")).to_be_visible()
    assert shown_rows(page) == [0, 1, 2]
    expect(page.get_by_alt_text("Row 2")).to_have_js_property("naturalWidth", 8)

    before = page.locator("canvas").screenshot()
    page.get_by_alt_text("Row 2").click()
    expect(page.get_by_text("0-2.png")).to_be_visible()
    expect(page.locator(".explore-tile")).to_have_count(12)
    assert page.locator("canvas").screenshot() != before

    page.mouse.click(*on_map(page, 0.5, 0.5))
    expect(page.get_by_text("1-2.png")).to_be_visible()
    page.get_by_label("Colour by").select_option("uniqueness")
    expect(page.get_by_text("Highest uniqueness first.")).to_be_visible()


def test_a_lasso_among_100_000_points_follows_zoom_and_panning(page, store, tmp_path):
    np.save(tmp_path / "big.npy", clusters(100_000, dims=4)[0])
    places = np.random.default_rng(0).uniform(0, 1, (100_000, 2))
    places[:30_000, 0] -= 9
    mapped(tmp_path / "big.npy", store, tmp_path, places)
    page.get_by_role("link", name="Explore").click()
    lasso(page, 0.01, 0.5)
    expect(page.get_by_text("30,000 samples selected")).to_be_visible()

    page.get_by_role("button", name="Zoom out").click()
    page.get_by_role("button", name="Move").click()
    page.mouse.move(*on_map(page, 0.9, 0.8))
    page.mouse.down()
    page.mouse.move(*on_map(page, 0.4, 0.8), steps=3)
    page.mouse.up()
    page.get_by_role("button", name="Lasso").click()
    lasso(page, 0.01, 0.35)
    expect(page.get_by_text("70,000 samples selected")).to_be_visible()
