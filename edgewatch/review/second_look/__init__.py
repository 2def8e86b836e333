"""The second look compares a far region with the same region of an ordinary frame, and says what changed.

Nothing here loads a model, reads a clock or starts a thread.
"""
