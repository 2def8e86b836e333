"""Setting cameras up: finding them, trying a source, and adding, changing and removing them."""
