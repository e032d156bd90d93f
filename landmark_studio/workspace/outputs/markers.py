"""Marking an output in a data set's folder, so that it is never read as a part of that set."""

from collections.abc import Iterable
from pathlib import Path

from landmark_studio.formats.source import Source
from landmark_studio.media.export_marker import MARKER, marker_content

_LEVELS_TO_IMAGES = 2  # images that lie further from their labels are no part of one folder


def markers_for(
    source: Source, out: Path, kind: str, images: Iterable[Path], opened: Path | None
) -> dict[Path, bytes]:
    """Return a marker file for each new folder of images at or below `out` that needs one."""
    markers: dict[Path, bytes] = {}
    for inner in {image.parent for image in images}:
        from_top = (*reversed(inner.parents), inner)
        within_out = [folder for folder in from_top if folder.is_relative_to(out)]
        if folder := next(filter(_is_new_or_marked, within_out), None):
            markers |= marker_for(source, folder, kind, opened)
    return markers


def marker_for(source: Source, folder: Path, kind: str, opened: Path | None) -> dict[Path, bytes]:
    """Return the marker file for `folder`, or nothing if it lies outside the set's folder."""
    top = set_folder_around(source, folder.resolve().parent, opened)
    return {folder / MARKER: marker_content(folder.resolve(), kind, top)} if top else {}


def set_folder_around(source: Source, path: Path, opened: Path | None) -> Path | None:
    """Return the set's folder if `path` is within it.

    That is the folder of the labels, the one around both them and their images, or the one
    that was `opened`.
    """
    tops = [source.root.resolve(), _around_images(source), opened and opened.resolve()]
    return next((top for top in tops if top and path.resolve().is_relative_to(top)), None)


def _around_images(source: Source) -> Path | None:
    """Return the folder that holds both annotations/ and images/, or the like."""
    if not source.images:
        return None
    images = source.image_path(source.images[0]).parent.resolve()
    root = source.root.resolve()
    return next(filter(images.is_relative_to, [root, *root.parents[:_LEVELS_TO_IMAGES]]), None)


def _is_new_or_marked(folder: Path) -> bool:
    return (folder / MARKER).is_file() or not any(folder.glob("[!.]*"))
