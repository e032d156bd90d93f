"""Which of a folder's label sources is opened."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.patching.source import PatchedSource
from landmark_studio.formats.source import Alternative
from landmark_studio.support.errors import StudioError

_MOST_NAMED = 8


class AmbiguousLabels(StudioError):
    """A folder holds several label sources, and nothing tells which is meant."""

    def __init__(self, folder: Path, candidates: Sequence[Alternative]) -> None:
        super().__init__(folder, candidates)
        self.folder, self.candidates = folder, candidates

    def __str__(self) -> str:
        titles = [title for title, _, _ in self.candidates]
        named = ", ".join(titles[:_MOST_NAMED])
        if len(titles) > _MOST_NAMED:
            named += f" and {len(titles) - _MOST_NAMED} more"
        advice = "name the label file in place of the folder"
        formats = [options.format for _, _, options in self.candidates]
        if len(set(formats)) == len(formats):
            advice += f", or choose with --format {'|'.join(map(str, formats))} (export: --from)"
        return f"{self.folder}: holds several sets of labels: {named}; {advice}"


class Usage:
    """What the user has done with label sources, which their files do not tell.

    This class knows of nothing. The workspace has a subclass that does.
    """

    def last_used(self, format: str, path: Path) -> float:
        """When the labels at or below `path` were last worked on or picked, or 0 for never."""
        return 0.0

    def is_output(self, label_file: Path) -> bool:
        """Whether this program wrote the file from another data set."""
        return False

    def is_awaited(self, table: Path, label_files: Sequence[Path]) -> bool:
        """Whether a plain folder's table, though never saved, is in use.

        It is if it has unsaved edits, or if one of `label_files` was exported from it.
        """
        return False


class Rank(NamedTuple):
    """Of several sources the highest is opened. Earlier fields count first."""

    has_image: bool  # the one that was asked for, if any
    last_used: float
    is_original: bool
    is_labelled: bool
    points: int
    is_native: bool


def rank_of(source: PatchedSource, usage: Usage, image: Path | None) -> Rank:
    return Rank(
        has_image=image is None or source.image_named(image) is not None,
        last_used=usage.last_used(source.format, source.path),
        is_original=not usage.is_output(first_label_file(source)),
        is_labelled=source.first_labelled() is not None,
        points=len(source.scheme),
        is_native=not source.is_table,
    )


def first_label_file(source: PatchedSource) -> Path:
    """A file that stands for the source, or its path if it has no labels."""
    image = None if source.path.is_file() else source.first_labelled()
    return source.path if image is None else source.label_files(image)[0]
