"""Images that belong together: one subject, one folder, one part of their names."""

import csv
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path, PurePosixPath

from landmark_studio.formats.syntax.text import Text
from landmark_studio.support.errors import StudioError

LARGEST_TABLE = 2**28  # bytes
IMAGE_COLUMNS = ("image", "file", "filename", "path")


def group_images(images: Sequence[str], rule: str) -> list[str | None]:
    """The name of each image's group, or None where the rule does not cover it.

    `rule` is "folder"; a CSV file with the columns `image` and `subject` (another column is
    chosen as `table.csv:column`); or a regular expression, whose first bracket, or else whole
    match, in the image's name is the group.
    """
    if rule.lower() == "folder":
        return [str(PurePosixPath(image).parent) for image in images]
    table = re.fullmatch(r"(.+\.(?:csv|tsv|txt))(?::(.+))?", rule, re.IGNORECASE)
    try:
        groups = _by_table(images, Path(table[1]), table[2]) if table else _by_pattern(images, rule)
    except csv.Error as error:
        raise StudioError(f"{rule}: is not a table ({error})") from error
    if images and not any(groups):
        raise StudioError(f"{rule}: this covers none of the images, such as {images[0]}")
    return groups


def images_like(images: Sequence[str], patterns: Iterable[str]) -> set[str]:
    """The images whose path or file name is one of `patterns`, in which `*` and `?` are wild."""
    chosen: set[str] = set()
    for pattern in patterns:
        wanted = pattern.replace("\\", "/").replace("[", "[[]").casefold()
        forms = (wanted, f"*/{wanted}", f"{wanted}.*", f"*/{wanted}.*")
        found = {i for i in images if any(fnmatchcase(i.casefold(), form) for form in forms)}
        if not found:
            raise StudioError(f"{pattern}: no labelled image has such a name")
        chosen |= found
    return chosen


def match_names(images: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """For each image, its index among names that another tool wrote, perhaps with other folders,
    letter case or extension. An ending that several images or names share decides nothing."""
    exact = {name: index for index, name in enumerate(names)}
    matches = [exact.get(image) for image in images]
    if None in matches:
        taken, theirs = set(matches), _by_unique_ending(names)
        for ending, index in _by_unique_ending(images).items():
            if matches[index] is None and ending in theirs and theirs[ending] not in taken:
                matches[index] = theirs[ending]
    return matches


def _by_unique_ending(names: Sequence[str]) -> dict[str, int]:
    """Each path's ends, longest first, with and without the extension."""
    owners: dict[str, set[int]] = {}
    for index, name in enumerate(names):
        parts = name.replace("\\", "/").casefold().split("/")
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            for form in (ending, re.sub(r"\.[a-z]\w{1,3}$", "", ending)):
                owners.setdefault(form, set()).add(index)
    return {ending: min(indices) for ending, indices in owners.items() if len(indices) == 1}


def _by_pattern(images: Sequence[str], rule: str) -> list[str | None]:
    try:
        pattern = re.compile(rule)
    except re.error as error:
        raise StudioError(f"{rule}: not a regular expression ({error})") from error
    matches = (pattern.search(PurePosixPath(name).name) or pattern.search(name) for name in images)
    return [match[min(1, pattern.groups)] if match else None for match in matches]


def _by_table(images: Sequence[str], path: Path, column: str | None) -> list[str | None]:
    lines = Text.read(path, LARGEST_TABLE).string.lstrip("\ufeff").splitlines()
    for number, delimiter in product(range(min(len(lines), 20)), ",;\t"):  # past any title
        rows = (
            [cell.strip() for cell in row]
            for row in csv.reader(lines[number:], delimiter=delimiter)
        )
        header = [name.lower() for name in next(rows)]
        if len(header) > 1 and (key := next((n for n in IMAGE_COLUMNS if n in header), None)):
            break
    else:
        raise StudioError(f"{path}: has no header with the columns image and subject")
    wanted = (column or "subject").strip().lower()
    if not column and len(header) == 2:
        wanted = header[1 - header.index(key)]
    if wanted not in header:
        raise StudioError(f"{path}: has no column {wanted!r}; choose one as {path.name}:COLUMN")
    cells = (dict(zip(header, row, strict=False)) for row in rows)
    table = {cell[key]: cell[wanted] for cell in cells if cell.get(key) and cell.get(wanted)}
    groups = list(table.values())
    return [None if at is None else groups[at] for at in match_names(images, list(table))]
