"""The peers' side of the corpus benchmarks. `corpus_peers` runs it in their environment, which has no edgewatch."""

import sys
import time

import numpy as np


def timed(work):
    """What `work` returns, and its wall and CPU seconds."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = work()
    return result, np.array([time.perf_counter(), time.process_time()]) - start


def fiftyone_scores(vectors, distance):
    """Building the data set and reading the fields back are not timed."""
    import fiftyone
    import fiftyone.brain as brain

    samples = fiftyone.Dataset()
    samples.add_samples([fiftyone.Sample(filepath=f"{row}.jpg") for row in range(len(vectors))], progress=False)
    answer = {}
    for field in ("uniqueness", "representativeness"):
        compute = getattr(brain, f"compute_{field}")
        answer[f"{field}_seconds"] = timed(lambda run=compute: run(samples, embeddings=vectors, progress=False))[1]
        answer[field] = np.array(samples.values(field))
    # The threshold is the cosine distance that edgewatch chose. Its own, 0.2, would call most of a cluster duplicates.
    index, answer["duplicate_of_seconds"] = timed(
        lambda: brain.compute_near_duplicates(samples, threshold=float(distance), embeddings=vectors, progress=False)
    )
    return answer | {"duplicate_of": np.isin(samples.values("id"), index.duplicate_ids)}


def cleanlab_classes(vectors, labels, probabilities):
    """`labels` and `probabilities` have one entry a seed. Higher scores are more suspect."""
    from cleanlab.count import estimate_cv_predicted_probabilities
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    def ranked(method, tables):
        return -np.array([get_label_quality_scores(y, p, method=method) for y, p in zip(labels, tables, strict=True)])

    def own_probabilities():
        model = LogisticRegression(C=4 / vectors.shape[1], max_iter=200)
        tables = [estimate_cv_predicted_probabilities(scale(vectors.astype(float)), y, model, seed=0) for y in labels]
        for y, table in zip(labels, tables, strict=True):
            find_label_issues(y, table, n_jobs=1)
        return tables

    own, seconds = timed(own_probabilities)
    methods = ("self_confidence", "normalized_margin")
    given = {f"given {method}": ranked(method, probabilities) for method in methods}
    return given | {f"own {method}": ranked(method, own) for method in methods} | {"seconds": seconds}


def cleanlab_boxes(labels, predictions, counts):
    """Rows of seed, image, class and pixel edges; predictions have no seed, and end in their confidence."""
    from cleanlab.object_detection.rank import get_label_quality_scores

    seeds, images, classes = counts
    found = []
    for image in range(images):
        own = predictions[predictions[:, 0] == image]
        found.append(np.array([*(own[own[:, 1] == number, 2:] for number in range(classes)), None], object)[:-1])
    truths = []
    for seed in range(seeds):
        rows = labels[labels[:, 0] == seed]
        boxes = (rows[rows[:, 1] == image] for image in range(images))
        truths.append([{"bboxes": own[:, 3:], "labels": own[:, 2].astype(int)} for own in boxes])
    scores, seconds = timed(lambda: [get_label_quality_scores(truth, found, verbose=False) for truth in truths])
    return {"scores": -np.array(scores), "seconds": seconds}


if __name__ == "__main__":
    job, given, answer = sys.argv[1:]
    np.savez(answer, **globals()[job](**np.load(given)))
