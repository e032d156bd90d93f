"""What all tasks share: taking a path or an open data set."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike

from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.workspace.options import Mode
from landmark_studio.workspace.workspace import Workspace

AnyPath = str | PathLike[str]
Openable = AnyPath | Workspace


def opened(
    dataset: Openable, options: OpenOptions, mode: Mode = Mode.LOOK
) -> AbstractContextManager[Workspace]:
    """A workspace that was passed in stays open."""
    if isinstance(dataset, Workspace):
        return nullcontext(dataset)
    return Workspace.open(dataset, options, mode)


def images_meant(dataset: Openable, source: Source) -> Sequence[str]:
    """The path of one image, or of its label file, means that image alone."""
    if source.asked_image and not isinstance(dataset, Workspace):
        return [source.asked_image]
    return source.images
