"""Every corpus benchmark in one run: `python -m benchmarks.corpus`."""

from benchmarks import corpus_boxes, corpus_classes, corpus_digits, corpus_explore, corpus_speed

if __name__ == "__main__":
    for benchmark in (corpus_speed, corpus_classes, corpus_boxes, corpus_digits, corpus_explore):
        benchmark.main()
        print(flush=True)
