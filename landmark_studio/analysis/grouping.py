"""Grouping images by their names: by folder, by a pattern, or by a table."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from landmark_studio.formats.syntax.text import Text
from landmark_studio.media.video.names import video_frame_named
from landmark_studio.support.errors import StudioError

_BY_FOLDER = ("folder", "video")
_TABLE_RULE = re.compile(r"(?P<path>.+\.(?:csv|tsv|txt))(?::(?P<column>.+))?", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-z]\w{1,3}$")

_LARGEST_TABLE = 2**28  # bytes
_MOST_TITLE_LINES = 20  # the header must be among so many first lines
_DELIMITERS = ",;\t"
_IMAGE_COLUMNS = ("image", "file", "filename", "path")


def group_images(images: Sequence[str], rule: str) -> list[str | None]:
    """Return the name of each image's group, or None where the user's rule does not cover it.

    The rule is one of these:

    - "folder" or "video", which group the images of each folder and the frames of each video.
    - A CSV file with the columns `image` and `subject`. `table.csv:column` takes another column.
    - A regular expression. Its first bracket in the image's name, or else its match, is the group.
    """
    if rule.lower() in _BY_FOLDER:
        return list(map(_folder_or_video, images))
    table = _TABLE_RULE.fullmatch(rule)
    if table:
        try:
            groups = _group_by_table(images, Path(table["path"]), table["column"])
        except csv.Error as error:
            raise StudioError(f"{rule}: is not a table ({error})") from error
    else:
        groups = _group_by_pattern(images, rule)
    if images and not any(groups):
        raise StudioError(f"{rule}: this covers none of the images, such as {images[0]}")
    return groups


def _folder_or_video(image: str) -> str:
    frame = video_frame_named(image)
    return frame.video if frame else str(PurePosixPath(image).parent)


def match_names(images: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Return each image's index among the `names` that another tool wrote, or None.

    Those names may have other folders, letter case or extensions. The end of a path decides, unless
    several images or several names share it.
    """
    index_of_name = {name: index for index, name in enumerate(names)}
    matches = [index_of_name.get(image) for image in images]
    if None not in matches:
        return matches
    taken = set(matches)
    index_of_ending = _unique_endings(names)
    for ending, image in _unique_endings(images).items():
        index = index_of_ending.get(ending)
        if matches[image] is None and index is not None and index not in taken:
            matches[image] = index
    return matches


def _unique_endings(names: Sequence[str]) -> dict[str, int]:
    """Map each end of a path that only one name has to that name's index, longest ends first."""
    owners = defaultdict(set)
    for index, name in enumerate(names):
        parts = name.replace("\\", "/").casefold().split("/")
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            owners[ending].add(index)
            owners[_EXTENSION.sub("", ending)].add(index)
    return {ending: min(indices) for ending, indices in owners.items() if len(indices) == 1}


def _group_by_pattern(images: Sequence[str], rule: str) -> list[str | None]:
    try:
        pattern = re.compile(rule)
    except re.error as error:
        raise StudioError(f"{rule}: not a regular expression ({error})") from error
    bracket = 1 if pattern.groups else 0
    groups = []
    for image in images:
        match = pattern.search(PurePosixPath(image).name) or pattern.search(image)
        groups.append(match[bracket] if match else None)
    return groups


def _group_by_table(images: Sequence[str], path: Path, column: str | None) -> list[str | None]:
    header, rows = _read_table(path)
    image_column = next(name for name in _IMAGE_COLUMNS if name in header)
    if column:
        group_column = column.strip().lower()
    elif len(header) == 2:  # the other column, whatever it is called
        group_column = header[1 - header.index(image_column)]
    else:
        group_column = "subject"
    if group_column not in header:
        raise StudioError(
            f"{path}: has no column {group_column!r}; choose one as {path.name}:COLUMN"
        )

    group_of = {}
    for row in rows:
        cells = dict(zip(header, (cell.strip() for cell in row), strict=False))
        if cells.get(image_column) and cells.get(group_column):
            group_of[cells[image_column]] = cells[group_column]
    groups = list(group_of.values())
    matches = match_names(images, list(group_of))
    return [None if index is None else groups[index] for index in matches]


def _read_table(path: Path) -> tuple[list[str], Iterator[list[str]]]:
    """Find the header, past any title, and return its names in lower case and the rows below it."""
    lines = Text.read(path, _LARGEST_TABLE).string.lstrip("\ufeff").splitlines()
    for first_line in range(min(len(lines), _MOST_TITLE_LINES)):
        for delimiter in _DELIMITERS:
            rows = csv.reader(lines[first_line:], delimiter=delimiter)
            header = [name.strip().lower() for name in next(rows)]
            if len(header) > 1 and any(name in header for name in _IMAGE_COLUMNS):
                return header, rows
    raise StudioError(f"{path}: has no header with the columns image and subject")
