"""The types, geometry, pictures and time that every package shares."""
