"""Edits to a mislabelled copy of scikit-learn's digits, over 20 seeds: `python -m benchmarks.corpus_digits`."""

from functools import partial

import numpy as np
from sklearn.datasets import load_digits

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.classifiers import Labelled, fit_knn
from edgewatch.corpus.methods.improvement import Trial, compare_edits
from edgewatch.datasets.arrays import Rows
from edgewatch.datasets.augment import shift

LOOK_ALIKES = {4: 9, 9: 4, 1: 8, 8: 1}
SWAPPED_SHARE = 0.12
PROTOCOL, LIGHTER, SCATTERED = "12% of rows", "12% of the four digits", "12% of rows, scattered"
PUBLISHED = {
    "baseline": "91.4 (one seed)",
    "relabel": "94.45",
    "relabel, shift": "94.52",
    "relabel, prune": "93.61",
    "collect": "baseline + 0.25",
    "collect, relabel": "94.60",
}


def swap_look_alikes(pixels: Floats, digits: Rows, noise: str, rng: np.random.Generator) -> Rows:
    """Swaps the rows that lie nearest their look-alike's mean image, compared with their own digit's."""
    rows = np.flatnonzero(np.isin(digits, list(LOOK_ALIKES)))
    partners = np.array([LOOK_ALIKES[digit] for digit in digits[rows]])
    means = np.array([pixels[digits == digit].mean(axis=0) for digit in range(10)])
    to_partner, to_own = (np.linalg.norm(pixels[rows] - means[of], axis=1) for of in (partners, digits[rows]))
    order = rng.permutation(len(rows)) if noise == SCATTERED else np.argsort(to_partner - to_own)
    chosen = order[: round(SWAPPED_SHARE * len(rows if noise == LIGHTER else digits))]
    swapped = digits.copy()
    swapped[rows[chosen]] = partners[chosen]
    return swapped


def draw_trial(seed: int, noise: str) -> Trial:
    rng, (pixels, digits) = np.random.default_rng(seed), load_digits(return_X_y=True)
    known, test = np.split(rng.permutation(len(digits)), [1297])
    noisy = Labelled.of(pixels[known], swap_look_alikes(pixels[known], digits[known], noise, rng), 10)

    def shifted(rows: Rows) -> list[Floats]:
        images = noisy.vectors[rows].reshape(-1, 8, 8).astype(np.uint8)
        moves = ((1, 0), (-1, 0), (0, 1), (0, -1))
        return [np.array([shift(image, *move).ravel() for image in images], float) for move in moves]

    return Trial(noisy[:800], noisy[800:], Labelled.of(pixels[test], digits[test], 10), {"shift": shifted})


def main() -> None:
    noises, fit = (PROTOCOL, LIGHTER, SCATTERED), partial(fit_knn, k=10)
    runs = [compare_edits((draw_trial(seed, noise) for seed in range(20)), fit) for noise in noises]
    print(f"| Edit | {' | '.join(f'{noise} | Gain' for noise in noises)} | Published |\n{'|---' * 8}|")
    for results in zip(*runs, strict=True):
        cells = [
            f"{100 * r.accuracy:.2f} ± {100 * r.spread:.2f} | {100 * r.gain:+.2f} ± {100 * r.gain_spread:.2f}"
            for r in results
        ]
        print(f"| {results[0].edit} | {' | '.join(cells)} | {PUBLISHED.get(results[0].edit, '')} |")


if __name__ == "__main__":
    main()
