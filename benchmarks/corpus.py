"""Every corpus benchmark in one run: `python -m benchmarks.corpus`."""

from benchmarks import (
    corpus_boxes,
    corpus_classes,
    corpus_digits,
    corpus_explore,
    corpus_growth,
    corpus_speed,
    corpus_text,
)

if __name__ == "__main__":
    for benchmark in (
        corpus_speed,
        corpus_growth,
        corpus_classes,
        corpus_boxes,
        corpus_digits,
        corpus_text,
        corpus_explore,
    ):
        benchmark.main()
        print(flush=True)
