"""The LJSON of menpo and landmarker.io, versions 1 to 3. Points are row, column."""

import json
import re
from collections import Counter
from itertools import chain
from typing import Any

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Record, Shape, Style
from landmark_studio.formats.source import Change, Rewrite
from landmark_studio.formats.syntax.items import Items, Lines
from landmark_studio.formats.syntax.json_text import Node
from landmark_studio.formats.syntax.text import Patch, Patches, Span, Text
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import readable


class Ljson(FilePerImage):
    """A file of nulls is how landmarker.io says that an image has no labels yet."""

    format, title, suffixes = "ljson", "LJSON", (".ljson", ".json")
    style, blank = Style(whole=".0"), "null"
    holds_missing = holds_several = True
    extras = "named subsets of points"
    _group = ""  # of a version 3 file; others have one list, whatever its name here

    @classmethod
    def recognises(cls, sample: str) -> bool:
        is_ljson = (
            r'"(connectivity|mask)"\s*:\s*\[|"landmarks"\s*:\s*(\{\s*"points"|\[\s*\{\s*"point")'
        )
        return bool(re.search(is_ljson, sample))

    def survey(self) -> None:
        def groups(text: Text) -> dict[str, tuple[int, Any]]:
            found = _groups(Node.root(text))
            return {name or str(len(p)): (len(p), edges) for name, (p, edges) in found.items()}

        files = self.sample(groups)
        found = {
            name: group for file in reversed(files) for name, group in file.items() if group[0]
        }
        counts = Counter(name for file in files for name in file if name in found)
        if found:
            ranked = sorted(counts, key=lambda name: (-counts[name], -found[name][0]))
            self._group = self.use_category(ranked)
            size, edges = found[self._group]
            self.use_count(size)
            self.use_edges(edges)

    def _record(self, root: Node) -> Record | None:
        groups = _groups(root)
        points, _ = groups.get("") or groups.get(self._group) or ([], None)
        cells = [[point.items[1].span, point.items[0].span] for point in points]
        return Record.of(root.text, root.span, cells) if cells else None

    def parse(self, text: Text) -> list[Record]:
        record = self._record(Node.root(text))
        is_unused = record and len(record.cells) == len(self.scheme) and not record.words()
        return [record] if record and not is_unused else []

    def capacity(self, image: str) -> int | None:
        return 1

    def remove(self, patch: Patch, record: Record) -> None:
        for index in range(len(record.cells)):
            for span in record.cells[index]:
                patch.replace(span, self.blank)

    def id_of(self, image: str, record: Record) -> str | None:
        return ""

    def pieces(self, record: Record) -> dict[str, Span]:
        cells = (record.cells[index] for index in range(len(record.cells)))
        return {str(at): span for at, span in enumerate(chain.from_iterable(cells))}

    def items(self, image: str) -> Items:
        return Lines(Text(self.path, ""), [])  # its numbers are only ever overwritten

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        nulls = self._record(Node.root(self.text_to_add_to(rewrite.image)))
        if nulls is None or self.staying(rewrite) or len(self.pieces(nulls)) != len(excerpt.pieces):
            raise StudioError(f"{self.path}: {rewrite.image} has no place for its points")
        for name, span in self.pieces(nulls).items():
            patches.of(nulls.text).replace(span, excerpt.pieces[name].text)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        root = Node.root(patch.text)
        if record := self._record(root):
            self.write_points(patch, record, dict(enumerate(shapes[0].points)))
        elif isinstance(root.value.get("groups"), dict):
            root["groups"].set(patch, self._group, self._content(shapes[0]))
        else:
            raise root.error("it has no points to fill in; delete the file")

    def render(self, image: str, shapes: list[Shape]) -> str:
        content = self._content(shapes[0] if shapes else None)
        if self._group and not self._group.isdecimal():
            return json.dumps({"groups": {self._group: content}, "version": 3}, indent=4) + "\n"
        return json.dumps(content | {"version": 2}, indent=4) + "\n"

    def _content(self, shape: Shape | None) -> dict[str, Any]:
        points = [[None, None]] * len(self.scheme)
        if shape is not None:
            points = [[json.loads(y), json.loads(x)] for x, y, _ in shape.points]
        return {
            "labels": [{"label": "all", "mask": list(range(len(points)))}],
            "landmarks": {"connectivity": self.scheme.edges, "points": points},
        }


def _checked(points: list[Node]) -> list[Node]:
    for point in points:
        if len(point.expect(list, "a point").value) != 2:
            raise point.error("a point needs two coordinates; three make a mesh")
        for value in point.value:
            point.number(value)
    return points


def _groups(root: Node) -> dict[str, tuple[list[Node], Any]]:
    """The points and edges of each group. A file without named groups has one, named ""."""

    def listed(owner: Node) -> tuple[list[Node], Any]:
        landmarks = owner["landmarks"]
        root.text.within_limit(len(landmarks["points"].expect(list, "points").value), owner.span[0])
        return _checked(landmarks["points"].items), landmarks.value.get("connectivity")

    match root.value.get("groups"):
        case dict():
            return {readable(name): listed(group) for name, group in root["groups"].members.items()}
        case list():
            groups = root["groups"].items
            points = [mark["point"] for group in groups for mark in group["landmarks"].items]
            return {"": (_checked(points), None)}
    return {"": listed(root)}
