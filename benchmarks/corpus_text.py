"""Text search with the real SigLIP, on `coco-50` in $FOOTAGE_DIR: `python -m benchmarks.corpus_text`."""

import tempfile

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.corpus_peer_jobs import timed
from benchmarks.corpus_peers import run_peer
from edgewatch.config import Settings
from edgewatch.corpus.api import open_corpus
from edgewatch.corpus.embedding.clip import ClipEncoders
from edgewatch.inference.builtin import BUILT_INS
from edgewatch.inference.text_image import SIGLIP
from tests.support import needs

_COMPARED = 6


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        corpus = open_corpus(needs.footage("coco-50"), settings=Settings(data_dir=scratch))
        model = ClipEncoders(SIGLIP, corpus.settings.inference)
        images, seconds = timed(lambda: corpus.embed(range(len(corpus)), model.image_encoder()))
    shown = [set(boxes.labels) for boxes in corpus.entries.boxes]
    classes = sorted(set().union(*shown))
    texts = np.array([model.text_vector(name) for name in classes])
    truth, similarity = np.array([[name in labels for labels in shown] for name in classes]), texts @ images.T
    first = truth[np.arange(len(classes)), similarity.argmax(axis=1)].mean()
    precision = np.mean(list(map(average_precision_score, truth, similarity)))

    phrases = ["Red truck at night!", *classes[: _COMPARED - 1]]
    given = {"files": corpus.entries.pictures[:_COMPARED], "phrases": phrases}
    published = BUILT_INS[SIGLIP]
    theirs = run_peer("siglip_vectors", repository=published.repository, revision=published.revision, **given)
    same_images = (images[:_COMPARED] * theirs["images"]).sum(axis=1).min()
    same_texts = (np.array([model.text_vector(text) for text in phrases]) * theirs["texts"]).sum(axis=1).min()
    print(f"| {len(classes)} class names over {len(corpus)} COCO images | |\n|---|---|")
    print(f"| The first image shows the class | {first:.0%}; by chance {truth.mean():.0%} |")
    print(f"| Mean average precision | {precision:.2f} |")
    print(f"| Least cosine with the publisher's code | images {same_images:.4f}, texts {same_texts:.4f} |")
    print(f"| Embedding an image | {seconds[0] / len(corpus):.2f} s ({seconds[1] / len(corpus):.2f} CPU) |")


if __name__ == "__main__":
    main()
