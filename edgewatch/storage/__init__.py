"""Every stored format: the database, the journal, media and references, with retention and backup."""
