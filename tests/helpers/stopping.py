"""Stopping work part of the way through."""


class Killed(BaseException):
    """Nothing catches this, so the program stops where it is."""


def stop_at(stage, count, error):
    """Return a progress callback that raises `error` when this stage has come so far."""

    def progress(name, done, total):
        if (name, done) == (stage, count):
            raise error

    return progress
