"""Handing freed memory back to the system."""

import ctypes


def release_free_memory() -> None:
    """glibc keeps the most that each thread ever used, so the process would creep up for days. Others need nothing."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
