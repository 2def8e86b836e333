"""How quickly the Explore page answers on 100,000 samples: `python -m benchmarks.corpus_explore`.

The rows have made-up embeddings, and take their pictures and boxes from the forklift photos in turn.
"""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from benchmarks.corpus_sets import clustered
from edgewatch.config import Settings
from edgewatch.corpus.api import Corpus, make_map, open_corpus, score
from edgewatch.corpus.inputs.entries import Entries
from edgewatch.corpus.stored import SetFolder
from edgewatch.corpus.table import text_column
from edgewatch.storage.database.store import Store
from tests.support import needs
from tests.support.browser import add_login, chromium, log_in, served, tab
from tests.support.review import api_token

_ROWS, _PAGE = 100_000, 24
_ZOOM_IN_AND_OUT = """async () => {
  const [nextFrame, times] = [requestAnimationFrame, []];
  window.requestAnimationFrame = (draw) => nextFrame(() => {
    const start = performance.now();
    draw();
    times.push(performance.now() - start);
  });
  for (let step = 0; step < 100; step++) {
    const turn = { deltaY: step < 50 ? -25 : 25, clientX: 560, clientY: 400 };
    document.querySelector("canvas").dispatchEvent(new WheelEvent("wheel", turn));
    await new Promise(nextFrame);
  }
  return times;
}"""


def large_set(settings: Settings, scratch: Path) -> Corpus:
    photos = open_corpus(needs.footage("forklifts"), settings=settings).entries
    rng, which = np.random.default_rng(0), np.arange(_ROWS) % len(photos)
    keys = [f"{row}-{photos.keys[n].rpartition('/')[2]}" for row, n in enumerate(which)]
    entries = Entries(
        "large",
        "large",
        {"source": text_column(keys), "split": photos.columns["split"][which]},
        ["source"],
        pictures=[photos.pictures[n] for n in which],
        keys=keys,
        digests=keys,
        sizes_wh=[photos.sizes_wh[n] for n in which],
        boxes=[photos.boxes[n] for n in which],
        predicted_boxes=[photos.boxes[n if rng.random() > 0.05 else 0] for n in which],
    )
    corpus = Corpus(entries, settings, SetFolder.of(settings.data_dir, scratch, None))
    corpus.vectors = clustered(_ROWS)
    corpus.keep({"uniqueness": rng.random(_ROWS, np.float32)})
    score(corpus, ["mistakenness"])
    make_map(corpus, "pca")
    return corpus


def milliseconds(work: Callable[[], object]) -> tuple[float, float]:
    """The medians of wall and CPU time. The client is in this process too, and so counts."""
    times = []
    for _ in range(9):
        start = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return tuple(1000 * np.median(times, axis=0))


def requests(client: httpx.Client, corpus: Corpus) -> dict[str, Callable[[], object]]:
    def get(route: str, **query: object) -> httpx.Response:
        return client.get(route, params=query).raise_for_status()

    def samples(**query: object) -> Callable[[], object]:
        return lambda: get("samples", sort="uniqueness", field="uniqueness", limit=_PAGE, **query)

    def thumbnails() -> None:
        page = get("samples", offset=next(offsets), limit=_PAGE, sort="uniqueness").json()["samples"]
        get("thumbnails", rows=[sample["row"] for sample in page])

    def decide() -> None:
        key = get("suspects", check="labels").json()["suspect"]["key"]
        client.post("suspects", json={"check": "labels", "key": key, "action": "accept"}).raise_for_status()
        client.get(str(client.base_url).rstrip("/")).raise_for_status()

    offsets, turns = iter(range(0, _ROWS, _PAGE)), np.linspace(0, 2 * np.pi, 80)
    circle = np.column_stack([np.cos(turns), np.sin(turns)]) * 1.5 * corpus.table["map_x"].std()
    return {
        "Filter by class, split and a number": samples(where=["class=person", "split=val", "mistakenness<0.5"]),
        "Filter by part of the file's name": samples(where="source~a1"),
        "Lasso with 80 corners": samples(lasso=circle.round(4).ravel().tolist()),
        f"A page of {_PAGE} thumbnails with their boxes": thumbnails,
        "More like a selection": samples(where="uniqueness>0.99", like=True),
        "Accepting a suspect, and getting the next": decide,
    }


def main() -> None:
    with TemporaryDirectory() as scratch, closing(Store(Path(scratch))) as store:
        corpus = large_set(Settings(data_dir=store.data_dir), Path(scratch))
        add_login(store)
        print(f"| {_ROWS:,} samples | Wall time | CPU time |\n|---|---|---|")
        with served(store) as url:
            login = {"Authorization": f"Bearer {api_token(store, 'bench')}"}
            with httpx.Client(base_url=f"{url}/api/sets/{corpus.folder.id}", headers=login, timeout=60) as client:
                for name, work in requests(client, corpus).items():
                    print("| {} | {:.0f} ms | {:.0f} ms |".format(name, *milliseconds(work)), flush=True)
            with chromium() as browser, tab(browser) as page:
                log_in(page, f"{url}/#/explore")
                page.wait_for_selector(".explore-tile")
                print(f"| Redrawing the map while zooming | {np.median(page.evaluate(_ZOOM_IN_AND_OUT)):.0f} ms | |")


if __name__ == "__main__":
    main()
