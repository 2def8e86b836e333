"""The database, its migrations, and image and model files."""
