"""Handing freed memory back to the system."""

import ctypes

_M_ARENA_MAX, _HEAPS = -8, 2


def share_heaps() -> None:
    """glibc spreads threads over eight heaps a core, and each keeps the gaps that its largest work left."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_ARENA_MAX, _HEAPS)


def release_free_memory() -> None:
    """glibc keeps the most that each thread ever used, so the process would creep up for days. Others need nothing."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
