"""Whether a camera's picture is sound, judged against its own reference."""
