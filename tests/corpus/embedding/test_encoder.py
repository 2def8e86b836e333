import shutil
from dataclasses import replace
from itertools import count
from threading import Event

import pytest

from edgewatch.config import InferenceSettings
from tests.support.corpus import opened, texture, texture_folder, write_image


def counting(encoder, seen, stop_at_call=None):
    calls = count(1)

    def encode(images):
        if next(calls) == stop_at_call:
            raise KeyboardInterrupt
        seen.extend(images)
        return encoder.encode(images)

    return replace(encoder, encode=encode)


def test_batches_that_finish_behind_an_interrupted_one_are_kept(tmp_path):
    corpus = opened(texture_folder(tmp_path / "set", [f"{n}.png" for n in range(40)]), tmp_path / "data")
    calls, others_done, seen = count(1), Event(), []

    def encode(images):
        call = next(calls)
        if call == 1:
            assert others_done.wait(60)
            raise KeyboardInterrupt
        if call == 5:
            others_done.set()
        return corpus.encoder.encode(images)

    with pytest.raises(KeyboardInterrupt):
        corpus.embed(range(40), replace(corpus.encoder, encode=encode, settings=InferenceSettings(threads=2)))
    corpus.embed(range(40), counting(corpus.encoder, seen))
    assert len(seen) == 8


def test_each_content_is_embedded_once_for_each_model_across_interruptions(tmp_path):
    folder, seen = texture_folder(tmp_path / "set", [f"{n}.png" for n in range(40)]), []

    def embed(source, stop_at_call=None, **options):
        corpus = opened(source, tmp_path / "data", **options)
        return corpus.embed(range(len(corpus)), counting(corpus.encoder, seen, stop_at_call))

    with pytest.raises(KeyboardInterrupt):
        embed(folder, stop_at_call=3)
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
