"""Numbers in the sentences that people read."""


def counted(number: int, noun: str) -> str:
    """The number with its noun, which must form its plural with an s: "1 frame", "2 frames"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
