"""From pictures to vectors, each computed once."""
