"""These names have moved to `edgewatch.storage.runner_privacy`."""

from edgewatch.storage.runner_privacy import erase_on_runner, follow_masks, follow_masks_at_start

__all__ = ["erase_on_runner", "follow_masks", "follow_masks_at_start"]
