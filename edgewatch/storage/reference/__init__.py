"""A camera's reference as it is stored on the runner's disk."""
