"""A camera's past: its kept pictures, timeline, counts, changes and search."""
