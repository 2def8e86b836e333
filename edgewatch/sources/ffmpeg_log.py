"""FFmpeg's warnings, which are the only place where it tells of some kinds of damage."""

import logging

import av.logging

Log = list[tuple[int, str, str]]

# The messages may hold passwords, so none is ever printed.
logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(logging.NullHandler())
av.logging.set_skip_repeated(False)
av.logging.set_level(av.logging.WARNING)


def captured_log() -> av.logging.Capture:
    """A context that gives the list to which this thread's messages are added."""
    return av.logging.Capture(local=True)


def messages(log: Log) -> str:
    return "".join(message for _, _, message in log)
