"""The two exceptions that are expected in normal use. Any other is a bug."""


class StudioError(Exception):
    """A failure that the user can act on. Its message is one line naming file, place and cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
