"""Where each annotation of a COCO file stands. The file may be too large to hold as objects."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import Any

import numpy as np

from landmark_studio.formats.syntax.json_text import (
    Node,
    decode,
    expect_end,
    skip_space,
    walk_list,
    walk_object,
)
from landmark_studio.formats.syntax.text import Patch, Span, Text

FLAGS_KEY = "keypoint_visibility"  # in "info" of an export whose flags could be misread
_ID = re.compile(r'"id"\s*:\s*"?([^",}\s]*)')
_PLAIN = (int, str, float, type(None))


class CocoIndex:
    """`earlier` is the index of the text that `patch` made this one from. What the patch left
    alone is taken from there, so that catching up with a save takes no second reading."""

    def __init__(self, text: Text, earlier: CocoIndex | None = None, patch: Patch | None = None):
        self.text = text
        self.images: list[tuple[Any, str, tuple[Any, Any]]] = []  # id, file name, size
        self.categories: Node | None = None
        self.span: Span | None = None  # of the annotations
        self.starts, self.ends = array("q"), array("q")
        self.image_ids: list[Any] = []
        self.category_ids: list[Any] = []  # None for an annotation that is not about keypoints
        self.says_flags: bool = earlier.says_flags if earlier else False  # see `FLAGS_KEY`
        self.sizes: dict[Any, int] = dict(earlier.sizes) if earlier else {}  # points, by category
        self.last_id: int = earlier.last_id if earlier else 0
        self.has_twos: bool = earlier.has_twos if earlier else False
        self._mentions: dict[str, list[int]] | None = None
        self._earlier, self._runs = earlier, _untouched_runs(earlier, patch)
        if earlier and earlier.span:
            self.images, self.categories = earlier.images, earlier.categories
            self._read_member("annotations", earlier.span[0])
        else:
            expect_end(text, walk_object(text, skip_space(text, 0), self._read_member))
        self._earlier = None

    def numbers_with_id(self, key: Any) -> list[int]:
        """The annotations that have this id. A search, which is quicker than reading them all."""
        if self._mentions is None:
            self._mentions = defaultdict(list)
            for match in _ID.finditer(self.text.string, *self.span or (0, 0)):
                self._mentions[match[1]].append(bisect_right(self.starts, match.start()) - 1)
        numbers = self._mentions.get(str(key), [])
        return [at for at in numbers if decode(self.text, self.starts[at])[0].get("id") == key]

    def _read_member(self, key: str, start: int) -> int:
        if key == "images":
            return walk_list(self.text, start, self._read_image)
        if key == "annotations":
            if self.span:
                raise self.text.error(start, '"annotations" comes twice')
            self.span = start, walk_list(self.text, start, self._read_annotation)
            return self.span[1]
        node = Node(self.text, start)
        if key == "categories":
            self.categories = node.expect(list, "categories")
        if key == "info" and isinstance(node.value, dict):
            self.says_flags = FLAGS_KEY in node.value
        return node.span[1]

    def _read_image(self, start: int) -> int:
        image, end = decode(self.text, start)
        match image:
            case {"id": int() | float() | str() as key, "file_name": str(name)}:
                self.images.append((key, name, (image.get("width"), image.get("height"))))
                return end
        raise self.text.error(start, "an image needs an id and a file_name")

    def _read_annotation(self, start: int) -> int:
        if start in self._runs and self._earlier:
            return self._take_over(self._earlier, start, self._runs[start])
        annotation, end = decode(self.text, start)
        if type(annotation) is not dict:
            raise self.text.error(start, "an annotation is not an object")
        image, category = annotation.get("image_id"), annotation.get("category_id", 1)
        if type(image) not in _PLAIN or type(category) not in _PLAIN:
            raise self.text.error(start, "image_id and category_id must be numbers or names")
        points, key = annotation.get("keypoints"), annotation.get("id")
        if points and annotation.get("iscrowd") not in (1, "1"):
            if type(points) is not list:
                raise self.text.error(start, "keypoints is not a list")
            if category not in self.sizes:
                self.sizes[category] = self.text.within_limit(len(points) // 3, start)
            self.has_twos = self.has_twos or 2 in points[2::3]
        else:
            category = None
        if isinstance(key, int | float) and self.last_id < key < 2**63:
            self.last_id = int(key)
        self.starts.append(start)
        self.ends.append(end)
        self.image_ids.append(image)
        self.category_ids.append(category)
        return end

    def _take_over(self, earlier: CocoIndex, start: int, run: slice) -> int:
        shift = start - earlier.starts[run.start]
        for mine, theirs in ((self.starts, earlier.starts), (self.ends, earlier.ends)):
            mine.frombytes((np.frombuffer(theirs, np.int64)[run] + shift).tobytes())
        self.image_ids += earlier.image_ids[run]
        self.category_ids += earlier.category_ids[run]
        return self.ends[-1]


def _untouched_runs(index: CocoIndex | None, patch: Patch | None) -> dict[int, slice]:
    """The stretches of annotations between a patch's splices, by where they now start."""
    if index is None or patch is None:
        return {}
    runs, done, shift = {}, 0, 0
    for start, end, new in [*patch.splices, (len(patch.text.string), 0, "")]:
        run = slice(bisect_left(index.starts, done), bisect_right(index.ends, start))
        if run.start < run.stop:
            runs[index.starts[run.start] + shift] = run
        done, shift = end, shift + len(new) - (end - start)
    return runs
