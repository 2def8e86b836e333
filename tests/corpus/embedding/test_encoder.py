import shutil
from dataclasses import replace

import pytest

from tests.support.corpus import opened, texture, texture_folder, write_image


def counting(encoder, seen, stop_after=None):
    def encode(images):
        if len(seen) == stop_after:
            raise KeyboardInterrupt
        seen.extend(images)
        return encoder.encode(images)

    return replace(encoder, encode=encode)


def test_each_content_is_embedded_once_for_each_model_across_interruptions(tmp_path):
    folder, seen = texture_folder(tmp_path / "set", [f"{n}.png" for n in range(40)]), []

    def embed(source, stop_after=None, **options):
        corpus = opened(source, tmp_path / "data", **options)
        return corpus.embed(range(len(corpus)), counting(corpus.encoder, seen, stop_after))

    with pytest.raises(KeyboardInterrupt):
        embed(folder, stop_after=32)
    first = embed(folder)
    assert len(seen) == 40

    moved = shutil.copytree(folder, tmp_path / "moved")
    write_image(moved / "0.png", texture(99))
    shutil.copy(moved / "1.png", moved / "copy.png")
    second = embed(moved)
    assert len(seen) == 41
    assert (second[1:40] == first[1:]).all()
    assert (second[0] != first[0]).any()

    embed(folder, embedder="fourier")
    assert len(seen) == 81
