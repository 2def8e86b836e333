"""How long the Explore page takes to redraw while zooming: `python -m benchmarks.corpus_explore`."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpus_sets import clustered
from edgewatch.config import Settings
from edgewatch.corpus.api import make_map, open_corpus
from edgewatch.storage.database.store import Store
from tests.support.browser import add_login, chromium, log_in, served, tab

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


def main() -> None:
    with TemporaryDirectory() as scratch, closing(Store(Path(scratch))) as store:
        np.save(file := Path(scratch, "set.npy"), clustered(100_000))
        make_map(open_corpus(file, settings=Settings(data_dir=store.data_dir)), "pca")
        add_login(store)
        with served(store) as url, chromium() as browser, tab(browser) as page:
            log_in(page, url)
            page.get_by_role("link", name="Explore").click()
            page.wait_for_selector(".explore-tile")
            median, slow = np.percentile(page.evaluate(_ZOOM_IN_AND_OUT), [50, 95])
    print(
        f"| Points | Redraw, median | 95th percentile |\n|---|---|---|\n| 100,000 | {median:.1f} ms | {slow:.1f} ms |"
    )


if __name__ == "__main__":
    main()
