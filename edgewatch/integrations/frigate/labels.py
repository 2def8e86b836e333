"""The classes that Frigate can report as objects."""

from edgewatch.inference.coco import COCO_CLASSES

ATTRIBUTES = frozenset(
    {"face", "license_plate", "amazon", "an_post", "canada_post", "dhl", "dpd", "fedex", "gls", "nzpost"}
    | {"postnl", "postnord", "purolator", "royal_mail", "ups", "usps"}
)
"""Frigate attaches these to a person or a vehicle, and never tracks one by itself."""
STOCK_LABELS = frozenset(COCO_CLASSES) - {"truck"}
"""What its bundled models find. Their label map calls a truck a car."""
