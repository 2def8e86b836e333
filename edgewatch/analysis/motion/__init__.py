"""How things move in a camera's picture, and how they usually move in each place."""
