"""Errors that are meant for the user's eyes."""


class StudioError(Exception):
    """A failure that the user can act on: one line that names file, place and cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
