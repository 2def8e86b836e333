"""Per-camera loops, the shared inference queue and supervision."""
