"""Nearest-neighbour search over embeddings, behind the one interface `VectorIndex`."""
