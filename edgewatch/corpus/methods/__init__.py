"""Arrays in, arrays out: nothing here reads a file or loads a model."""
