"""Offline jobs over a whole image set."""
