"""YOLO pose: a row for each object, with class, box and points as fractions of the image's size."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import MARGIN, BoxCells, Edges
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style, flag_states
from landmark_studio.formats.source import Change, Plan, SchemeChanged
from landmark_studio.formats.syntax.text import Patch, Patches, Span, Text
from landmark_studio.formats.syntax.yaml_config import config_data, read_config, strings
from landmark_studio.labels import Points, State
from landmark_studio.labels.scheme import earlier_places
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Folder, Listing
from landmark_studio.media.search import likeness
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek

_BOX = 5  # the class and four numbers precede the points
_FRACTION = r"[ \t]+-?(?:[0-2](?:[.,]\d*)?|\.\d+)(?:[eE][-+]\d+)?"
_ROW = re.compile(rf"(?m)^[ \t]*\d{{1,5}}(?:\.0*)?(?:{_FRACTION}){{6,}}(?![\d.])")
_CONFIG = re.compile(r"(?m)^kpt_shape\s*:")


class Yolo(FilePerImage):
    format, title, suffixes = "yolo", "YOLO pose", (".txt",)
    image_folder, label_folder = "images/", "labels/"
    origin, style, blank = 0.5, Style(6), "0"
    exif = holds_missing = holds_occluded = holds_empty = holds_names = holds_several = True
    extras = "boxes and classes"
    range_rule = "a point outside the image, for which training would skip the image"
    _width = 3  # numbers for each point
    _classes: Sequence[int] | None = None  # those shown, unless all are
    _usual_class = 0
    _flag_decimals = ""
    _config_file: Path | None = None
    _naming: list[object] | None = None  # what the YAML files said of the points when it was opened

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_ROW.search(sample) or _CONFIG.search(sample))

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        """A set that is yet to be labelled has only its description and a folder for labels."""
        is_described = any(_CONFIG.search(peek(path)) for path in _yaml_files(listing.folders[0]))
        is_ready = is_described and any(f.path.name == "labels" for f in listing.folders)
        return [listing.path] if is_ready else super().find(listing)

    def load(self, listing: Listing | None) -> None:
        if self.path.suffix.lower() in (".yaml", ".yml"):
            self._config_file, folder = self.path, self.path.parent
            stated = folder / str(read_config(self.path).get("path", ""))
            has_labels = self.find(listing := Listing(folder, most_folders=1000))
            self.path, listing = (folder, listing) if has_labels else (stated, None)
        super().load(listing)

    def rank_of(self, labels: Folder) -> int:
        named = likeness(labels.path, Path(self._config_file.stem)) if self._config_file else 0
        return super().rank_of(labels) - 2 * named - (labels.path.name == "labels")

    def survey(self) -> None:
        files = self.sample(lambda text: [[text[w] for w in row] for _, row in _rows(text)], 24)
        rows = [row for file in files for row in file if len(row) > _BOX]
        configs = list(self._configs())
        self._naming = _naming(configs)
        numbers = mode(map(len, rows)) - _BOX if rows else self._numbers_without_rows(configs)
        flags = [flag for row in rows if len(row) == numbers + _BOX for flag in row[_BOX + 2 :: 3]]
        has_flags = numbers % 3 == 0 and all(re.fullmatch(r"[012]([.,]0*)?", f) for f in flags)
        shapes = {(str(numbers // w), str(w)): w for w in (2, 3) if numbers % w == 0}
        stated = [c for c in configs if tuple(strings(c.get("kpt_shape"))) in shapes]
        if stated:
            self._width = int(stated[0]["kpt_shape"][1])
        elif not shapes or not (has_flags or len(set(map(len, rows))) == 1):
            cause = "look like outlines, not keypoints; a data.yaml with kpt_shape would settle it"
            raise StudioError(f"{self.path}: its YOLO rows {cause}")
        else:
            self._width = 3 if has_flags or numbers % 2 else 2
        if self._width == 2:
            self.holds_occluded, self.blank = False, "-0.001"  # below -0.01 the image is skipped
        elif has_flags and flags:
            self._flag_decimals = flags[0][1:]
        classes = Counter(row[0].partition(".")[0] for row in rows).most_common()
        self._usual_class = next((int(c) for c, _ in classes if c.isdecimal() and len(c) < 9), 0)
        described = stated or [c for c in configs if isinstance(c.get("classes"), dict)]
        self._use_config(described[0] if described else {}, numbers // self._width)

    def refresh(self) -> None:
        if self._naming is not None and self._naming != _naming(self._configs()):
            raise SchemeChanged(self.path)
        super().refresh()

    def _numbers_without_rows(self, configs: list[dict[str, Any]]) -> int:
        for config in configs:
            shape = " ".join(strings(config.get("kpt_shape")))
            if match := re.fullmatch(r"([1-9]\d{0,3}) ([23])", shape):
                return int(match[1]) * int(match[2])
        if not self.scheme:
            raise StudioError(f"{self.path}: holds no YOLO rows with keypoints")
        return 3 * len(self.scheme)

    def _configs(self) -> Iterator[dict[str, Any]]:
        if self._config_file:
            yield read_config(self._config_file)
        for folder in map(Folder.read, [self.path, *self.path.parents[:3]]):
            for path in _yaml_files(folder):
                with suppress(StudioError):
                    yield read_config(path)

    def _use_config(self, config: Mapping[str, Any], size: int) -> None:
        classes = _classes(config)
        schemes = {name: points[:size] for name, points in classes.values()}
        shown = self.use_alike(schemes) if schemes else []
        if len(shown) < len(schemes):
            self._classes = [number for number, (name, _) in classes.items() if name in shown]
            self._usual_class = self._classes[0]
        if shown and len(schemes[shown[0]]) == size:
            self.use_names(schemes[shown[0]])
        else:
            self.use_count(size)
        flipped = [int(word) for word in strings(config.get("flip_idx")) if word.isdecimal()]
        if sorted(flipped) == list(range(size)):
            mirror = tuple((a, b) for a, b in enumerate(flipped) if a < b and flipped[b] == a)
            self.scheme = replace(self.scheme, mirror=mirror)

    def parse(self, text: Text) -> list[Record]:
        records, wanted = [], _BOX + self._width * len(self.scheme)
        for line, words in _rows(text):
            if len(words) == _BOX:  # an object without points
                continue
            if len(words) != wanted:
                raise text.error(line[0], f"has {len(words)} numbers where {wanted} are expected")
            kind, *_ = [text.number(word) for word in words[:_BOX]]
            if self._classes is None or kind in self._classes:
                cells = [words[i : i + self._width] for i in range(_BOX, wanted, self._width)]
                record = Record.of(text, line, cells)
                if self._width == 3:
                    states = flag_states([text.number(cell[2]) for cell in cells])
                else:
                    states = np.where(record.values.points.min(axis=1) < 0, 0, State.VISIBLE)
                records.append(record.with_states(states))
        return records

    def frame(self, image: str) -> Frame:
        return Frame((-self.origin, -self.origin), self.reference(image).size())

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        lowest = -0.01 if self._width == 3 else 0
        return (values.min(axis=1) < lowest) | (values.max(axis=1) > 1.01)

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        super().write_point(patch, record, index, point)
        if self._width == 3 and point.state != record.values.states[index]:
            record.write_flag(patch, index, point.state)

    def box_cells(self, record: Record) -> BoxCells | None:
        spans = record.text.words(record.span)[1:_BOX]
        return BoxCells(record.text, spans[::2], spans[1::2], "centre")

    def write_box(self, patch: Patch, record: Record, box: BoxCells, edges: Edges) -> None:
        old = box.edges()
        super().write_box(
            patch, record, box, np.where(np.isclose(edges, old), old, edges.clip(0, 1))
        )

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        order = earlier_places(excerpt.names, self.scheme.names)
        if order == list(range(len(excerpt.names))):
            return excerpt
        words, width = excerpt.pieces[""].text.split(), self._width
        points = [words[at : at + width] for at in range(_BOX, len(words), width)]
        points.append([self.blank, self.blank, "0"][:width])
        row = " ".join([*words[:_BOX], *(word for at in order for word in points[at])])
        return excerpt.with_texts([row], names=self.scheme.names)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        patch.append_lines(map(self._row, shapes))

    def render(self, image: str, shapes: list[Shape]) -> str:
        return "".join(self._row(shape) + "\n" for shape in shapes)

    def _row(self, shape: Shape) -> str:
        left, top, right, bottom = np.clip(shape.bounds(MARGIN), 0, 1).tolist()
        box = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        words = [str(self._usual_class), *map(self.style.spell, box)]
        for x, y, state in shape.points:
            words += [x, y, f"{state.value}{self._flag_decimals}"][: self._width]
        return " ".join(words)

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        # Ultralytics may take its cache for fresh after an edit, and train on the old labels.
        caches = {folder.with_suffix(".cache") for folder in self.label_folders() if folder.name}
        plan = super().finish(patches, changes)
        return Plan(plan.files | dict.fromkeys(sorted(filter(Path.is_file, caches))))

    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        names, plan = super().begin(images, most)
        config = {
            "train": "images",
            "val": "images",
            "names": {0: "object"},
            "kpt_shape": [len(self.scheme), 3],
            "kpt_names": {0: list(self.scheme.names)},
        }
        if self.scheme.mirror:
            config["flip_idx"] = self.scheme.mirrored_order().tolist()
        return names, replace(plan, files={self.path / "data.yaml": config_data(config)})


def _naming(configs: Iterable[Mapping[str, Any]]) -> list[object]:
    keys = "kpt_shape", "kpt_names", "classes"
    return [config[key] for config in configs for key in keys if key in config]


def _yaml_files(folder: Folder) -> list[Path]:
    names = [*folder.by_suffix.get(".yaml", []), *folder.by_suffix.get(".yml", [])]
    return [folder.path / name for name in sorted(names)[:20]]


def _rows(text: Text) -> Iterator[tuple[Span, list[Span]]]:
    return ((line, text.words(line)) for line in text.lines("#"))


def _classes(config: Mapping[str, Any]) -> dict[int, tuple[str, list[str]]]:
    """Each class's name and point names, by number, as Ultralytics or X-AnyLabeling lists them."""
    if isinstance(listed := config.get("classes"), dict):
        return dict(enumerate((name, strings(points)) for name, points in listed.items()))
    names, points = config.get("names"), config.get("kpt_names")
    if not isinstance(names, dict):
        names = {str(number): name for number, name in enumerate(strings(names))}
    points = points if isinstance(points, dict) else {}
    return {
        int(key): (name, strings(points.get(key) or points.get(name)))
        for key, name in islice(names.items(), 10_000)
        if key.isdecimal() and len(key) < 9 and isinstance(name, str)
    }
