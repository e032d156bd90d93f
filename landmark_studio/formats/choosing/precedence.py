"""The rules that rank a folder's label sources, and the error for when they leave a tie."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.source import Alternative, Source
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import listed

_MOST_NAMED = 8  # candidates in one message


class AmbiguousLabels(StudioError):
    """A folder holds several label sources, and nothing tells which of `candidates` is meant."""

    def __init__(self, folder: Path, candidates: Sequence[Alternative]) -> None:
        super().__init__(folder, candidates)
        self.folder = folder
        self.candidates = candidates

    def __str__(self) -> str:
        titles = [candidate.title for candidate in self.candidates]
        named = listed(titles, _MOST_NAMED)
        advice = "name the label file in place of the folder"
        formats = [str(candidate.options.format) for candidate in self.candidates]
        if len(set(formats)) == len(formats):
            advice += f", or choose with --format {'|'.join(formats)} (export: --from)"
        return f"{self.folder}: holds several sets of labels: {named}; {advice}"


class Usage:
    """Answers what the user has done with label sources, which their files do not tell.

    This base class answers that nothing was done. The workspace has a subclass that keeps track.
    """

    def recognise(self, label_file: Path) -> None:
        """Take up what is known of this file from before it was moved or copied here."""

    def last_used(self, format: str, path: Path) -> float:
        """Return when the labels at or below `path` were last worked on or picked; 0 for never."""
        return 0.0

    def is_output(self, label_file: Path) -> bool:
        """Whether this program wrote the file from another data set."""
        return False

    def is_unsaved_table_in_use(self, table: Path, label_files: Sequence[Path]) -> bool:
        """Whether a plain folder's table, though never saved, is in use.

        It is if it has unsaved edits, or if one of `label_files` was exported from it.
        """
        return False


class UsageRank(NamedTuple):
    """The part of a source's rank that is known without reading its files."""

    last_used: float
    is_original: bool  # and not an export or other output of this program


class SourceRank(NamedTuple):
    """The rank of a source. The highest is opened, and earlier fields count first."""

    has_image: bool  # it lists the image that was asked for, or none was
    usage: UsageRank
    is_labelled: bool
    points: int
    is_native: bool  # it has some tool's own format, and is not a general table


def rank_of(source: PatchingSource, usage: Usage, image: Path | None) -> SourceRank:
    return SourceRank(
        has_image=image is None or source.image_named(image) is not None,
        usage=UsageRank(
            last_used=usage.last_used(source.format, source.path),
            is_original=not usage.is_output(first_label_file(source)),
        ),
        is_labelled=source.first_labelled() is not None,
        points=len(source.scheme),
        is_native=not source.is_table,
    )


def first_label_file(source: Source) -> Path:
    """Return a label file that stands for the source, or its own path if it has no labels."""
    image = None if source.path.is_file() else source.first_labelled()
    return source.path if image is None else source.label_files(image)[0]
