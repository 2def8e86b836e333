import pytest

from edgewatch.config import InferenceSettings
from edgewatch.errors import EdgewatchError
from edgewatch.inference.phrases import MOST_WORDS, in_other_colours, singular, word_problem
from edgewatch.inference.words import detector_for_words, refused_words, word_detector


@pytest.mark.parametrize(
    ("word", "problem"),
    [
        ("", "Type the name of a thing"),
        (" \N{NO-BREAK SPACE}- ", "Type the name of a thing"),
        ("x" * 100_000, "too long"),
        ("a man who is carrying a very large box", "too long"),
        ("叉车", "only English"),
        ("погрузчик", "only English"),
        ("🚜", "only English"),
        ("42", "only English"),
    ],
    ids=lambda text: text[:20],
)
def test_a_phrase_that_cannot_be_looked_for_is_refused_briefly_with_no_download(word, problem, tmp_path):
    assert problem in word_problem(word)
    assert len(word_problem(word)) < 200
    with pytest.raises(EdgewatchError, match=problem):
        detector_for_words(InferenceSettings(models_dir=tmp_path), ["car", word])
    camera = word_detector(InferenceSettings(models_dir=tmp_path), [word])
    assert (camera.classes, camera.notes, len(camera.detect(None))) == ((), {word: word_problem(word)}, 0)


def test_words_past_the_limit_are_named_and_stock_words_do_not_count(tmp_path):
    words = [f"thing {number}" for number in range(MOST_WORDS + 1)]
    assert list(refused_words(words)) == words[-1:]
    with pytest.raises(EdgewatchError, match=f"“{words[-1]}” is not looked for, because the limit is {MOST_WORDS}"):
        detector_for_words(InferenceSettings(models_dir=tmp_path), ["people", *words])


@pytest.mark.parametrize(
    ("word", "name"),
    [("Traffic_Cones", "traffic cone"), ("boxes", "box"), ("batteries", "battery"), ("the trolleys", "trolley")]
    + [(word, word) for word in ("glasses", "harness", "gas", "minibus", "stairs")],
)
def test_a_plural_is_looked_for_as_one_thing(word, name):
    assert singular(word) == name


def test_a_colour_competes_with_the_other_colours():
    assert "big blue car" in in_other_colours("big red car")
    assert "big red car" not in in_other_colours("big red car")
    assert in_other_colours("shredder") == in_other_colours("orange") == []
