"""The random draw of ordinary, confident samples: the only way to see a detector's confident mistakes."""

from datetime import datetime
from hashlib import blake2b

_OVERDRAW = 2
"""More are drawn than the share holds, and the budget keeps a random few, so that few days fall short."""
_LONGEST_GAP_SECONDS = 3600


def draw_audit(camera: str, time: datetime, gap_seconds: float, share: int) -> float | None:
    """A random merit if this sample, `gap_seconds` after the last, is drawn. The picture plays no part."""
    chance = min(1.0, _OVERDRAW * share * min(gap_seconds, _LONGEST_GAP_SECONDS) / 86400)
    digest = blake2b(f"{camera} {time.timestamp()}".encode(), digest_size=8).digest()
    ticket = int.from_bytes(digest) / 2**64
    return 1 - ticket / chance if ticket < chance else None
