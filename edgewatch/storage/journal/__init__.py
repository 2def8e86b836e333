"""What a runner keeps on its own disk until the database and the broker have taken it."""
