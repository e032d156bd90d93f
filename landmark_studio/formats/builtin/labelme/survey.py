"""What some of the files of a labelme set show about the whole, since no file describes the set."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.builtin.labelme.image import named_image
from landmark_studio.formats.builtin.labelme.shapes import read_shapes, unread_point_types
from landmark_studio.formats.patching.assembling import ImageShapes
from landmark_studio.formats.syntax.json_text import JsonNode
from landmark_studio.formats.syntax.text import Text
from landmark_studio.labels.scheme import joined_names
from landmark_studio.media.listing import folded
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_IMAGE_FILE_BYTES

_SKIMMED_BYTES = 2**16
_LABEL_OR_TYPE = re.compile(rb'"(?:label|shape_type)"\s*+:\s*+"((?:[^"\\]++|\\.)*+)')


class SurveyedFile(NamedTuple):
    """What one label file shows."""

    shapes: ImageShapes
    marks_difficult: bool  # whether it has X-AnyLabeling's way to say occluded
    unread_types: set[str]  # see `unread_point_types`
    other_image: Path | None  # its `imagePath`, if that has another stem than the file itself


def survey_file(text: Text) -> SurveyedFile:
    root = JsonNode.root(text)
    shapes = read_shapes(root)
    listed = (shape for shape in root.value["shapes"] if isinstance(shape, dict))
    marks_difficult = any("difficult" in shape for shape in listed)
    named = None if root.value.get("imageData") else named_image(text.path, root.value)
    other_image = named if named and folded(named.stem) != folded(text.path.stem) else None
    return SurveyedFile(shapes, marks_difficult, unread_point_types(root), other_image)


def files_with_new_labels(paths: Iterable[str]) -> Iterator[SurveyedFile]:
    """Skim every file, and yield the few that show something not seen before."""
    seen: set[tuple[bytes, bytes]] = set()
    for path in paths:
        with suppress(OSError, StudioError):  # a broken file is reported with its image
            # Pairs of neighbours tell a point with some label from a polygon with that label.
            found = set(pairwise(_LABEL_OR_TYPE.findall(_read_without_image(path))))
            if not found <= seen:
                yield survey_file(Text.read(Path(path), MAX_IMAGE_FILE_BYTES))
                seen |= found


def landmark_names(files: Sequence[SurveyedFile]) -> list[str]:
    """Return the labels of all points, in the order of the file that has most of them."""
    return joined_names(dict.fromkeys(one.name for one in file.shapes.shapes) for file in files)


def _read_without_image(label_file: str) -> bytes:
    """Read a label file, or just its start if an embedded image follows the shapes."""
    with open(label_file, "rb") as file:
        start = file.read(_SKIMMED_BYTES)
        if len(start) < _SKIMMED_BYTES or 0 <= start.find(b'"shapes"') < start.find(b'"imageData"'):
            return start
        return start + file.read(MAX_IMAGE_FILE_BYTES)
