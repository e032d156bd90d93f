"""The ways to open a data set, and the kinds of note that its journal keeps."""

from enum import StrEnum
from typing import Self

from landmark_studio.support.errors import StudioError


class Mode(StrEnum):
    """Which unsaved edits a `Workspace` starts with, and whether it may change anything."""

    EDIT = "edit"  # those that no other window has; the options given are remembered
    LOOK = "look"  # those of all windows; nothing can be changed
    FRESH = "fresh"  # none, so that a save writes only this workspace's own edits
    APPLY = "apply"  # those that an earlier `apply` could not save

    @classmethod
    def named(cls, name: str) -> Self:
        """Return the mode that a user has named, or raise a `StudioError` that lists the modes."""
        try:
            return cls(name)
        except ValueError:
            raise StudioError(f"There is no mode {name!r}; choose from {', '.join(cls)}") from None


class MarkKind(StrEnum):
    """The kinds of mark. A mark is a JSON value that the journal keeps under a kind and a key."""

    EXCLUDED = "excluded"  # by image: it is left out of training
    KEPT = "kept"  # by image: the shapes that the user found right, though the audit raised them
    DISMISSED = "dismissed"  # by image: the centres of unlabelled objects that need no label
    NOTES = "notes"  # by image: the notes and flags on it and on its instances
    MERGED = "merged"  # by image: the state in which each merge left a hand-over's copy of it
    HAND_OVER = "hand-over"  # by its id: that this journal was made with a hand-over
    REJECTED = "rejected"  # by image: the centres of machine labels that the user did not want
    CARRIED = "carried"  # by image: the confidences of proposals that came from another frame
    TRACKS = "tracks"  # by image: those that the user wants the label file's predictions to have
    TRACKS_IN_FILE = "tracks in file"  # by image: those that they had when last read or saved
    SETTINGS = "settings"  # by name: the landmarker's settings that were adopted for the set
    APPLIED = "applied"  # which draft the last `apply` left its unsaved edits in
    COLOURS = "colours"  # by individual: the colour that the user gave it, which no file holds
    UNIT = "unit"  # the name of the unit of length that the scales are in, which no file holds
    FLAGS = "flags"  # that the files' visibility flags tell occluded from visible


UNIT_MARK = MarkKind.UNIT, "length"  # the kind and key of the only such mark

# The kinds of mark whose keys are images.
IMAGE_MARKS = (
    MarkKind.EXCLUDED,
    MarkKind.KEPT,
    MarkKind.DISMISSED,
    MarkKind.NOTES,
    MarkKind.MERGED,
    MarkKind.REJECTED,
    MarkKind.CARRIED,
    MarkKind.TRACKS,
    MarkKind.TRACKS_IN_FILE,
)
