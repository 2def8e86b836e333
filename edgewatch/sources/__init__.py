"""Streams, snapshots, video files and image folders as samples."""

from edgewatch.sources.opening import count_samples, open_camera, open_source, read_samples
from edgewatch.sources.source import Source, SourceEnded, SourceError
from edgewatch.sources.urls import is_url, redact

__all__ = [
    "Source",
    "SourceEnded",
    "SourceError",
    "count_samples",
    "is_url",
    "open_camera",
    "open_source",
    "read_samples",
    "redact",
]
