"""The corpus's methods: arrays in, arrays out. Those that `edgewatch.datasets` holds can be imported from here too."""

import sys

from edgewatch.datasets import arrays, augment, box_mistakes, weights

__all__ = ["arrays", "augment", "box_mistakes", "weights"]

sys.modules.update({f"{__name__}.{name}": globals()[name] for name in __all__})
