"""Typed phrases: which the word detector takes, how it reads them, and which it cannot be trusted with."""

import re
import unicodedata
from collections.abc import Callable

from edgewatch.inference.synonyms import plain
from edgewatch.inference.vocabulary import COMMON_THINGS

MOST_WORDS = 20
"""How many words and phrases one camera or command may give the word detector."""

_LONGEST_CHARACTERS, _LONGEST_WORDS = 60, 6
_MOST_TOKENS = 3
"""The tokenizer has few pieces for an English word, and more for a foreign or misspelt one."""
_LEAST_AGREEMENT = 0.895
"""A word with a weak meaning is swayed by the words around it. Names of solid things mostly reach 0.92."""
_COLOURS = ("black", "white", "grey", "red", "orange", "yellow", "green", "blue", "brown")
_AMERICAN = {"plough": "plow", "aeroplane": "airplane", "aluminium": "aluminum", "storey": "story", "mould": "mold"}
"""The model has met the American spellings far more often."""
_NEGATIONS = frozenset({"no", "not", "non", "without", "missing", "except", "lacking"})
_RELATIONS = frozenset({"near", "next", "beside", "behind", "under", "above", "inside", "outside", "between", "or"})


def word_problem(word: str) -> str | None:
    """Why the word detector cannot look for the word. A class of that name can still be taught."""
    if not (text := plain(word)):
        return "Type the name of a thing to look for, such as “forklift” or “traffic cone”."
    if len(text) > _LONGEST_CHARACTERS or len(text.split()) > _LONGEST_WORDS:
        return (
            f"{_quoted(word)} is too long to look for. Name one thing in at most {_LONGEST_WORDS} words and "
            f"{_LONGEST_CHARACTERS} characters, such as “red car”."
        )
    letters = [letter for letter in text if letter.isalpha()]
    if not letters or not all(unicodedata.name(letter, "").startswith("LATIN") for letter in letters):
        return f"{_quoted(word)} cannot be looked for, because only English words are understood. Type it in English."
    return None


def too_many_words(word: str) -> str:
    return (
        f"{_quoted(word)} is not looked for, because the limit is {MOST_WORDS} words besides those that the stock "
        "detector knows. Remove one, or teach it to the camera."
    )


def singular(word: str) -> str:
    """The word in plain spelling, without a regular plural ending."""
    word = re.sub("|".join(_AMERICAN), lambda british: _AMERICAN[british[0]], word.lower())
    if (text := plain(word)) in COMMON_THINGS:
        return text
    return re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|(?<=..[^sui])s$", "", re.sub(r"(?<=..)ies$", "y", text))


def is_kind_of(name: str, other: str) -> bool:
    """Whether the names alone say so, as of a traffic cone and a cone."""
    return f" {name}".endswith(f" {other}")


def in_other_colours(name: str) -> list[str]:
    """For `red car`, `blue car` and so on. Without these rivals, any car would pass for a red one."""
    colour = re.search(rf"\b({'|'.join(_COLOURS)})(?= )", name)
    return (
        [name[: colour.start()] + other + name[colour.end() :] for other in _COLOURS if other != colour[0]]
        if colour
        else []
    )


def unreliability(word: str, count_tokens: Callable[[str], int], agreement: float) -> str | None:
    """Why boxes for the word may well be wrong. `agreement` is how alike the model finds its phrasings, up to 1."""
    parts = singular(word).split()
    if unknown := next((part for part in parts if not part.isascii() or count_tokens(part) > _MOST_TOKENS), None):
        why = f"{_quoted(unknown)} is not an English word that the model knows well. Try a more common English word"
    elif ignored := next((part for part in parts if part in _NEGATIONS | _RELATIONS), None):
        why = f"the model does not understand {_quoted(ignored)}, and may box any thing in the phrase. Name one thing"
    elif agreement < _LEAST_AGREEMENT:
        why = "the model has no clear idea what it looks like. Check the spelling, name a solid thing in English"
    else:
        return None
    return f"{_quoted(word)} is unreliable: {why}, or teach it to the camera."


def _quoted(word: str) -> str:
    return f"“{word[:40]}{'…' * (len(word) > 40)}”"
