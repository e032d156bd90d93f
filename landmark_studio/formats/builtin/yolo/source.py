"""YOLO pose: a text file for each image, with a row for each object.

A row has the class, the centre and size of a box, and then each point as x, y and usually a
visibility flag. All positions are fractions of the image's size.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import MARGIN, BoxCells, BoxEdges, BoxLayout
from landmark_studio.formats.builtin.yolo.config import (
    KEYPOINT_SHAPE_KEY,
    YoloConfig,
    configs_near,
    files_like,
    mirror_pairs,
    new_config_data,
    read_classes,
    scheme_statements,
)
from landmark_studio.formats.builtin.yolo.rows import (
    FIRST_POINT,
    WITH_FLAG,
    PointLayout,
    Row,
    choose_layout,
    is_box_only,
    is_flag,
    rows_in,
)
from landmark_studio.formats.builtin.yolo.scheme import write_config
from landmark_studio.formats.builtin.yolo.splits import unlabelled_splits
from landmark_studio.formats.cutoffs import Cutoffs
from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.patching.boxed import CONFIDENCES_REMARK, BoxedFormat
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style, flag_for, flag_states
from landmark_studio.formats.source import Change, OpenOptions, Plan, SchemeChanged
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text, is_small_number
from landmark_studio.formats.syntax.yaml_config import CONFIG_SUFFIXES, read_config, yaml_files
from landmark_studio.labels import Points, State
from landmark_studio.labels.scheme import old_indices
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Folder, Listing
from landmark_studio.media.search import count_shared_words
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text

# Training skips an image that has a value outside these.
_LOWEST = -0.01
_HIGHEST = 1.01

_FRACTION = r"[ \t]+-?(?:[0-2](?:[.,]\d*)?|\.\d+)(?:[eE][-+]\d+)?"
_POSE_ROW = re.compile(rf"(?m)^[ \t]*\d{{1,5}}(?:\.0*)?(?:{_FRACTION}){{6,}}(?![\d.])")
_FILES_SAMPLED = 24
_MOST_FOLDERS = 1000


class Yolo(BoxedFormat, FilePerImage):
    format = "yolo"
    title = "YOLO pose"
    suffixes = (".txt",)
    origin = 0.5
    exif = True
    style = Style(decimals=6)
    blank = "0"
    point_separator = " "
    range_rule = "a point outside the image, for which training would skip the image"
    image_folder = "images/"
    label_folder = "labels/"
    cutoffs = Cutoffs(left_out_below=0.25)  # as Ultralytics draws keypoints

    holds_missing = True
    holds_occluded = True
    holds_names = True
    holds_empty = True
    holds_several = True
    extras = "boxes and classes"

    _layout = PointLayout(points=0)
    _has_confidences = False  # in place of the flags
    _flag_decimals = ""  # such as ".000000"
    _shown_classes: Sequence[int] | None = None  # None if all are shown
    _new_class = 0  # the class of an instance that is added
    _config_file: Path | None = None  # if the user opened the set by it
    _config: YoloConfig  # the YAML file that describes the rows; empty if there is none
    _scheme_statements: list[object] | None = None  # as they were when the set was opened

    # Opening

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_POSE_ROW.search(sample) or KEYPOINT_SHAPE_KEY.search(sample))

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        # A set that is yet to be labelled has only its YAML file, and empty labels or boxes.
        samples = map(peek_text, yaml_files(listing.folders[0]))
        has_config = any(map(KEYPOINT_SHAPE_KEY.search, samples))
        if has_config and any(map(_is_for_labels, listing.folders)):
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

    def unlabelled_folders(
        self, folders: Sequence[tuple[Folder, Folder]], listing: Listing
    ) -> list[tuple[Folder, Folder]]:
        return unlabelled_splits(folders, listing)

    def survey(self) -> None:
        all_rows = [row for file in self.sample(rows_in, _FILES_SAMPLED) for row in file]
        all_rows = [row for row in all_rows if row]  # a line may hold only separators
        rows = [row for row in all_rows if not is_box_only(row)]
        configs = self._read_configs()
        self._scheme_statements = scheme_statements(configs)
        self._layout, config, remarks = choose_layout(self.path, rows, configs, len(self.scheme))
        self.remarks += remarks
        self._learn_flags([row for row in rows if self._layout.fits(row)])

        classes = Counter(row[0].partition(".")[0] for row in rows or all_rows)
        numbers = [int(word) for word, _ in classes.most_common() if is_small_number(word)]
        self._new_class = numbers[0] if numbers else 0
        if config is None:  # X-AnyLabeling's file has no kpt_shape
            config = next((each for each in configs if isinstance(each.get("classes"), dict)), {})
        self._config = config
        self._use_config(config, self._layout.points)
        if unlisted := self._unlisted_classes(config, all_rows):
            self.remarks.append(f"Rows of class {unlisted} are not shown: the YAML file lacks it.")
        if len(rows) < len(all_rows):
            self.remarks.append(
                "Some rows have a box but no points. They wait for their points, and until then "
                "Ultralytics skips their images."
            )

    def _unlisted_classes(self, config: YoloConfig, rows: list[Row]) -> str:
        """Name the classes in these rows that no category shows."""
        if self._shown_classes is None:
            return ""
        listed = set(map(str, read_classes(config)))
        return ", ".join(sorted({row[0].partition(".")[0] for row in rows} - listed))

    def _read_configs(self) -> list[YoloConfig]:
        return list(self._configs_by_path().values())

    def _configs_by_path(self) -> dict[Path, YoloConfig]:
        named = {self._config_file: read_config(self._config_file)} if self._config_file else {}
        return named | configs_near(self.path, self.file_index.listed_folders())

    def _learn_flags(self, rows: list[Row]) -> None:
        """Settle what the third value of a point means, and how it is spelled."""
        thirds = self._layout.third_values(rows)
        if not self._has_flags:
            self.holds_occluded = False
            self.blank = "-0.001"  # negative means missing, and this is above `_LOWEST`
        elif not all(map(is_flag, thirds)):
            self.remarks.append(CONFIDENCES_REMARK)
            self._has_confidences = True
            flags = {word[0] for word in thirds if is_flag(word)}
            self.holds_occluded = "2" in flags or "1" not in flags  # else 1 is full confidence
        elif thirds:
            self._flag_decimals = thirds[0][1:]
        if any(len(row) > self._layout.end for row in rows):
            self.remarks.append(
                "Rows end with a confidence or a track's id. That is kept, but Ultralytics does "
                "not train on such rows."
            )

    def trust_flags(self) -> None:
        self.holds_occluded = self._has_flags

    @property
    def _has_flags(self) -> bool:
        return self._layout.width == WITH_FLAG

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
        self.holds_mirror = mirror is not None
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
        end = FIRST_POINT + self._layout.width * len(self.scheme)
        for line in text.lines("#"):
            words = text.words(line)
            row = [text[word] for word in words]
            has_points = len(row) in (end, end + self._layout.trailing)
            if not (has_points or is_box_only(row)):
                cause = f"has {len(words)} numbers where {end} are expected"
                raise text.error(line[0], cause)
            # The box is read too, so that a broken one is reported now.
            class_number, *_ = [text.number(word) for word in words[:FIRST_POINT]]
            if self._shown_classes is None or class_number in self._shown_classes:
                records.append(self._record(text, line, words if has_points else []))
        return records

    def _record(self, text: Text, line: Span, words: list[Span]) -> Record:
        """Read a row from its words, which are left out for one that has only a box."""
        cells = self._split_into_points(words)
        record = Record.of(text, line, cells)
        if not words:
            return record
        if self._has_flags:
            flags = [text.number(flag) for _, _, flag in cells]
            return record.with_states(flag_states(flags, self.holds_occluded))
        is_missing = record.values.points.min(axis=1) < 0
        return record.with_states(np.where(is_missing, State.MISSING, State.VISIBLE))

    def confidences_of(self, record: Record) -> Sequence[float] | float | None:
        """They stand in place of the flags. Failing that, the row may end with that of its box."""
        text = record.text
        if not record.cells[0]:
            return None
        if self._has_confidences:
            return [text.number(record.cells[index][2]) for index in range(len(self.scheme))]
        if not self._layout.trailing:
            return None
        ending = [text.number(word) for word in text.words(record.span)[self._layout.end :]]
        return next((value for value in ending if 0 < value < 1), None)  # a track's id is whole

    def _split_into_points[T](self, row: list[T]) -> list[list[T]]:
        step = self._layout.width
        starts = range(FIRST_POINT, FIRST_POINT + step * len(self.scheme), step)
        return [row[start : start + step] for start in starts]

    def frame(self, image: str) -> Frame:
        return Frame((-self.origin, -self.origin), scale=self.reference(image).size())

    # Writing

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        lowest = _LOWEST if self._has_flags else 0
        return (values.min(axis=1) < lowest) | (values.max(axis=1) > _HIGHEST)

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        if record.cells[0]:
            super().write_points(patch, record, points)
            return
        words = self._point_words(self.with_blanks(points))
        _, end_of_box = record.text.words(record.span)[FIRST_POINT - 1]
        patch.insert(end_of_box, " " + " ".join(words))

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        super().write_point(patch, record, index, point)
        if self._has_flags and point.state != record.values.states[index]:
            record.write_flag(patch, index, flag_for(point.state, self.holds_occluded))

    def box_cells(self, record: Record) -> BoxCells | None:
        x, y, width, height = record.text.words(record.span)[1:FIRST_POINT]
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
        return " ".join(words + self._point_words(shape.points))

    def _point_words(self, points: Sequence[Point]) -> list[str]:
        words = []
        for x, y, state in points:
            words += [x, y]
            if self._has_flags:
                words.append(f"{flag_for(state, self.holds_occluded)}{self._flag_decimals}")
        return words

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        return Plan(super().finish(patches, changes).files | self._cache_removals())

    def _cache_removals(self) -> dict[Path, None]:
        """Ultralytics may take its cache for fresh after an edit, and train on the old labels."""
        folders = self.file_index.label_folders()
        caches = {folder.with_suffix(".cache") for folder in folders if folder.name}
        return dict.fromkeys(sorted(filter(Path.is_file, caches)), None)

    # Changing the scheme

    def check_scheme(self, change: SchemeChange) -> None:
        super().check_scheme(change)
        if self._shown_classes is not None and len(change.new) != len(change.old):
            self.refuse_scheme("its other classes must have as many points in each row")
        for path in self._own_configs()[:1] if change.moves_points else ():
            whole = Yolo(path, OpenOptions(images=self.options.images, scheme=self.scheme))
            with suppress(StudioError):  # the file does not lead to any labels
                whole.load(None)
            if hasattr(whole, "file_index") and self._is_part_of(whole):
                cause = "describes other folders of labels too; open the set by this file"
                raise StudioError(f"{path}: {cause}")

    def _is_part_of(self, whole: Yolo) -> bool:
        own = set(self.file_index.label_folders())
        return own < set(filter(Path.is_dir, whole.file_index.label_folders()))

    def _own_configs(self) -> list[Path]:
        return files_like(self._config, self._configs_by_path())

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        for path in self._own_configs():
            write_config(patches, path, change, self._shown_classes)

    def finish_scheme(self, patches: Patches) -> Plan:
        files = super().finish_scheme(patches).files
        return Plan(files | self._cache_removals() if files else {})

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        order = old_indices(excerpt.names, self.scheme.names)
        if order == list(range(len(excerpt.names))):
            return excerpt
        words = excerpt.pieces[WHOLE].text.split()
        if is_box_only(words):
            return excerpt.with_texts([excerpt.pieces[WHOLE].text], names=self.scheme.names)
        row = self._layout._replace(points=len(excerpt.names)).reordered(words, order, self.blank)
        return excerpt.with_texts([" ".join(row)], names=self.scheme.names)

    @classmethod
    def frame_file_name(cls, frame: VideoFrame) -> str:
        """Its images have no folder for each video, so the name says which."""
        return f"{frame.path.stem}_{super().frame_file_name(frame)}"

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        names, plan = super().begin_export(images, most_untracked)
        return names, replace(plan, files={self.path / "data.yaml": new_config_data(self.scheme)})


def _is_for_labels(folder: Folder) -> bool:
    """Whether the folder is named `labels`, or has text files that are named like its images."""
    return folder.path.name == "labels" or not folder.image_stems.keys().isdisjoint(
        folder.stems(".txt")
    )
