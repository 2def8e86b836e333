"""Novelty, motion, tracking, health and rules. Nothing here does I/O, reads a clock or starts a thread."""
