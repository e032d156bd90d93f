"""The `dataset` argument that the tasks share, which is either a path or an open workspace."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike

from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.media.patterns import images_like
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.options import Mode
from landmark_studio.workspace.workspace import Workspace

type AnyPath = str | PathLike[str]
type PathOrWorkspace = AnyPath | Workspace


def as_workspace(
    dataset: PathOrWorkspace, options: OpenOptions, mode: Mode = Mode.LOOK
) -> AbstractContextManager[Workspace]:
    """Open a path for a `with` block. A workspace is passed through, and stays open afterwards."""
    if isinstance(dataset, Workspace):
        return nullcontext(dataset)
    return Workspace.open(dataset, options, mode)


def for_editing(
    dataset: PathOrWorkspace, options: OpenOptions
) -> AbstractContextManager[Workspace]:
    """As `as_workspace`, but going on from closed windows' edits, and remembering no option."""
    if isinstance(dataset, Workspace):
        return nullcontext(dataset)
    return Workspace.open(dataset, options, remembers=False)


def images_named(images: Sequence[str], patterns: Iterable[str]) -> list[str]:
    """Return, in their order, the images whose names match any of these patterns."""
    patterns = list(patterns)
    chosen = set(images).intersection(patterns)  # so that a long list of exact names is quick
    chosen |= images_like(images, (each for each in patterns if each not in chosen), "image")
    return [image for image in images if image in chosen]


def image_named(images: Sequence[str], name: str) -> str:
    """Return the image with this name, or with a part such as its file name that fits no other."""
    first, *others = images_named(images, [name])
    if others:
        raise StudioError(f"{name}: fits {1 + len(others):,} images, such as {first}")
    return first


def requested_images(dataset: PathOrWorkspace, source: Source) -> Sequence[str]:
    """List the images to work on: all, unless the path named one image, its labels or a video."""
    if isinstance(dataset, Workspace):
        return source.images
    if source.asked_image:
        return [source.asked_image]
    if source.asked_video:
        return [image for image in source.images if image.startswith(f"{source.asked_video}#")]
    return source.images


def chosen_images(dataset: PathOrWorkspace, source: Source, only: Iterable[str]) -> Sequence[str]:
    """As `requested_images`, but `only` those that match one of these patterns, if any is given."""
    images = requested_images(dataset, source)
    patterns = [only] if isinstance(only, str) else list(only)
    return images_named(images, patterns) if patterns else images
