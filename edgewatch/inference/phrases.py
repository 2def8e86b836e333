"""Which typed words the word detector takes, and which of them it cannot be trusted with."""

import unicodedata

from edgewatch.inference.synonyms import plain

MOST_WORDS = 20
"""How many words and phrases one camera or command may give the word detector."""

_LONGEST_CHARACTERS, _LONGEST_WORDS = 60, 6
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


def unreliability(word: str, unknown: list[str]) -> str | None:
    """Why boxes for the word may well be wrong. `unknown` are its parts that the model hardly met in training."""
    parts = plain(word).split()
    if unknown:
        why = f"{_quoted(unknown[0])} is not an English word that the model knows well. Try a more common English word"
    elif ignored := next((part for part in parts if part in _NEGATIONS | _RELATIONS), None):
        why = f"the model does not understand {_quoted(ignored)}, and may box any thing that the phrase names. Name one"
    else:
        return None
    return f"{_quoted(word)} is unreliable: {why}, or teach it to the camera."


def _quoted(word: str) -> str:
    return f"“{word[:40]}{'…' * (len(word) > 40)}”"
