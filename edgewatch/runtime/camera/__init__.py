"""One camera's path from sample to item."""
