"""YOLO pose: a text file for each image, with a row for each object.

A row has the class, the centre and size of a box, and then each point as x, y and usually a
visibility flag. All positions are fractions of the image's size.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import MARGIN, BoxCells, BoxEdges, BoxLayout
from landmark_studio.formats.builtin.yolo.config import (
    CONFIG_SUFFIXES,
    KEYPOINT_SHAPE_KEY,
    YoloConfig,
    configs_near,
    keypoint_shape,
    mirror_pairs,
    new_config_data,
    read_classes,
    scheme_statements,
    yaml_files,
)
from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style, flag_states
from landmark_studio.formats.source import Change, Plan, SchemeChanged
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text, is_small_number
from landmark_studio.formats.syntax.yaml_config import read_config
from landmark_studio.labels import Points, State
from landmark_studio.labels.scheme import old_indices
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Folder, Listing
from landmark_studio.media.search import count_shared_words
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text

_FIRST_POINT = 5  # the class and the four numbers of the box come before it
# How many values a point has.
_WITH_FLAG = 3
_WITHOUT_FLAG = 2
# Training skips an image that has a value outside these.
_LOWEST = -0.01
_HIGHEST = 1.01

_FRACTION = r"[ \t]+-?(?:[0-2](?:[.,]\d*)?|\.\d+)(?:[eE][-+]\d+)?"
_POSE_ROW = re.compile(rf"(?m)^[ \t]*\d{{1,5}}(?:\.0*)?(?:{_FRACTION}){{6,}}(?![\d.])")
_FLAG = re.compile(r"[012]([.,]0*)?")
_FILES_SAMPLED = 24
_MOST_FOLDERS = 1000


class Yolo(FilePerImage):
    format = "yolo"
    title = "YOLO pose"
    suffixes = (".txt",)
    origin = 0.5
    exif = True
    style = Style(decimals=6)
    blank = "0"
    range_rule = "a point outside the image, for which training would skip the image"
    image_folder = "images/"
    label_folder = "labels/"

    holds_missing = True
    holds_occluded = True
    holds_names = True
    holds_empty = True
    holds_several = True
    extras = "boxes and classes"

    _values_per_point = _WITH_FLAG
    _flag_decimals = ""  # such as ".000000"
    _shown_classes: Sequence[int] | None = None  # None if all are shown
    _new_class = 0  # the class of an instance that is added
    _config_file: Path | None = None  # if the user opened the set by it
    _scheme_statements: list[object] | None = None  # as they were when the set was opened

    # Opening

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_POSE_ROW.search(sample) or KEYPOINT_SHAPE_KEY.search(sample))

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        # A set that is yet to be labelled has only its YAML file and a folder for labels.
        samples = map(peek_text, yaml_files(listing.folders[0]))
        has_config = any(map(KEYPOINT_SHAPE_KEY.search, samples))
        if has_config and any(folder.path.name == "labels" for folder in listing.folders):
            return [listing.path]
        return super().find(listing)

    def load(self, listing: Listing | None) -> None:
        if self.path.suffix.lower() in CONFIG_SUFFIXES:
            self._config_file = self.path
            folder = self.path.parent
            stated_folder = folder / str(read_config(self.path).get("path", ""))
            listing = Listing(folder, most_folders=_MOST_FOLDERS)
            if self.find(listing):
                self.path = folder
            else:
                self.path = stated_folder
                listing = None
        super().load(listing)

    def label_folder_rank(self, labels: Folder) -> int:
        """Prefer a folder that is named like the YAML file, and then one named `labels`."""
        rank = super().label_folder_rank(labels)
        if self._config_file:
            rank -= 2 * count_shared_words(labels.path, Path(self._config_file.stem))
        if labels.path.name == "labels":
            rank -= 1
        return rank

    def survey(self) -> None:
        files = self.sample(_words_by_row, _FILES_SAMPLED)
        rows = [row for file in files for row in file if len(row) > _FIRST_POINT]
        configs = self._read_configs()
        self._scheme_statements = scheme_statements(configs)

        # The number of values that all the points of a row have together.
        values = mode(map(len, rows)) - _FIRST_POINT if rows else self._stated_values(configs)
        fitting = [config for config in configs if keypoint_shape(config) in _shapes_of(values)]
        self._learn_point_layout(rows, values, fitting[0] if fitting else None)

        classes = Counter(row[0].partition(".")[0] for row in rows)
        numbers = [int(word) for word, _ in classes.most_common() if is_small_number(word)]
        self._new_class = numbers[0] if numbers else 0

        if not fitting:  # X-AnyLabeling's file has no kpt_shape
            fitting = [config for config in configs if isinstance(config.get("classes"), dict)]
        self._use_config(fitting[0] if fitting else {}, values // self._values_per_point)

    def _read_configs(self) -> list[YoloConfig]:
        named = [read_config(self._config_file)] if self._config_file else []
        return [*named, *configs_near(self.path)]

    def _stated_values(self, configs: list[YoloConfig]) -> int:
        """Return the number of point values in a row, for a set that has no rows yet."""
        for config in configs:
            shape = re.fullmatch(r"([1-9]\d{0,3}) ([23])", " ".join(keypoint_shape(config)))
            if shape:
                return int(shape[1]) * int(shape[2])
        if not self.scheme:
            raise StudioError(f"{self.path}: holds no YOLO rows with keypoints")
        return _WITH_FLAG * len(self.scheme)

    def _learn_point_layout(
        self, rows: list[list[str]], values: int, config: YoloConfig | None
    ) -> None:
        """Settle whether points have flags, from the YAML file or else from each third value."""
        full_rows = [row for row in rows if len(row) == _FIRST_POINT + values]
        flags = [flag for row in full_rows for flag in row[_FIRST_POINT + 2 :: _WITH_FLAG]]
        has_flags = values % _WITH_FLAG == 0 and all(map(_FLAG.fullmatch, flags))
        have_one_length = len(set(map(len, rows))) == 1
        if config:
            self._values_per_point = int(keypoint_shape(config)[1])
        elif not _shapes_of(values) or not (has_flags or have_one_length):
            cause = "look like outlines, not keypoints; a data.yaml with kpt_shape would settle it"
            raise StudioError(f"{self.path}: its YOLO rows {cause}")
        elif has_flags or values % _WITHOUT_FLAG:
            self._values_per_point = _WITH_FLAG
        else:
            self._values_per_point = _WITHOUT_FLAG

        if not self._has_flags:
            self.holds_occluded = False
            self.blank = "-0.001"  # negative means missing, and this is above `_LOWEST`
        elif has_flags and flags:
            self._flag_decimals = flags[0][1:]

    @property
    def _has_flags(self) -> bool:
        return self._values_per_point == _WITH_FLAG

    def _use_config(self, config: YoloConfig, count: int) -> None:
        """Choose the classes to show and their scheme, which has `count` points."""
        classes = read_classes(config)
        schemes = {name: point_names[:count] for name, point_names in classes.values()}
        shown = self.use_alike(schemes) if schemes else []
        if len(shown) < len(schemes):
            self._shown_classes = [number for number in classes if classes[number].name in shown]
            self._new_class = self._shown_classes[0]
        if shown and len(schemes[shown[0]]) == count:
            self.use_names(schemes[shown[0]])
        else:
            self.use_count(count)
        mirror = mirror_pairs(config, count)
        if mirror is not None:
            self.scheme = replace(self.scheme, mirror=mirror)

    def refresh(self) -> None:
        stated = self._scheme_statements
        if stated is not None and stated != scheme_statements(self._read_configs()):
            raise SchemeChanged(self.path)
        super().refresh()

    # Reading

    def parse(self, text: Text) -> list[Record]:
        records = []
        expected = _FIRST_POINT + self._values_per_point * len(self.scheme)
        for line in text.lines("#"):
            words = text.words(line)
            if len(words) == _FIRST_POINT:  # an object without points
                continue
            if len(words) != expected:
                raise text.error(line[0], f"has {len(words)} numbers where {expected} are expected")
            # The box is read too, so that a broken one is reported now.
            class_number, *_ = [text.number(word) for word in words[:_FIRST_POINT]]
            if self._shown_classes is None or class_number in self._shown_classes:
                records.append(self._record(text, line, words))
        return records

    def _record(self, text: Text, line: Span, words: list[Span]) -> Record:
        cells = self._split_into_points(words)
        record = Record.of(text, line, cells)
        if self._has_flags:
            return record.with_states(flag_states([text.number(flag) for _, _, flag in cells]))
        is_missing = record.values.points.min(axis=1) < 0
        return record.with_states(np.where(is_missing, State.MISSING, State.VISIBLE))

    def _split_into_points[T](self, row: list[T]) -> list[list[T]]:
        step = self._values_per_point
        return [row[start : start + step] for start in range(_FIRST_POINT, len(row), step)]

    def frame(self, image: str) -> Frame:
        return Frame((-self.origin, -self.origin), scale=self.reference(image).size())

    # Writing

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        lowest = _LOWEST if self._has_flags else 0
        return (values.min(axis=1) < lowest) | (values.max(axis=1) > _HIGHEST)

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        super().write_point(patch, record, index, point)
        if self._has_flags and point.state != record.values.states[index]:
            record.write_flag(patch, index, point.state)

    def box_cells(self, record: Record) -> BoxCells | None:
        x, y, width, height = record.text.words(record.span)[1:_FIRST_POINT]
        return BoxCells(record.text, [x, width], [y, height], BoxLayout.CENTRE_AND_SIZE)

    def write_box(self, patch: Patch, record: Record, box: BoxCells, edges: BoxEdges) -> None:
        """An edge that moves is kept within the image."""
        old_edges = box.edges()
        clipped = np.where(np.isclose(edges, old_edges), old_edges, edges.clip(0, 1))
        super().write_box(patch, record, box, clipped)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        patch.append_lines(map(self._new_row, shapes))

    def render(self, image: str, shapes: list[Shape]) -> str:
        return "".join(self._new_row(shape) + "\n" for shape in shapes)

    def _new_row(self, shape: Shape) -> str:
        left, top, right, bottom = np.clip(shape.bounds(MARGIN), 0, 1).tolist()
        box = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        words = [str(self._new_class), *map(self.style.spell, box)]
        for x, y, state in shape.points:
            words += [x, y]
            if self._has_flags:
                words.append(f"{state.value}{self._flag_decimals}")
        return " ".join(words)

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        # Ultralytics may take its cache for fresh after an edit, and train on the old labels.
        folders = self.file_index.label_folders()
        caches = {folder.with_suffix(".cache") for folder in folders if folder.name}
        removals = dict.fromkeys(sorted(filter(Path.is_file, caches)), None)
        return Plan(super().finish(patches, changes).files | removals)

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        order = old_indices(excerpt.names, self.scheme.names)
        if order == list(range(len(excerpt.names))):
            return excerpt
        words = excerpt.pieces[WHOLE].text.split()
        old_points = self._split_into_points(words)
        missing = [self.blank, self.blank, "0"][: self._values_per_point]
        row = words[:_FIRST_POINT]
        for index in order:
            row += old_points[index] if index >= 0 else missing
        return excerpt.with_texts([" ".join(row)], names=self.scheme.names)

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        names, plan = super().begin_export(images, most_untracked)
        return names, replace(plan, files={self.path / "data.yaml": new_config_data(self.scheme)})


def _words_by_row(text: Text) -> list[list[str]]:
    return [[text[word] for word in text.words(line)] for line in text.lines("#")]


def _shapes_of(values: int) -> list[tuple[str, str]]:
    """Return each `kpt_shape` that would give the points of a row so many values."""
    widths = [width for width in (_WITHOUT_FLAG, _WITH_FLAG) if values % width == 0]
    return [(str(values // width), str(width)) for width in widths]
