"""The API, the pages and live view."""
