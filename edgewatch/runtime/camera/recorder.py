"""This name is on its way out."""

from edgewatch.runtime.camera.items import forget_items as forget_items
