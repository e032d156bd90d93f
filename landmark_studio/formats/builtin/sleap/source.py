"""A .slp file as a data set. Its user instances are the labels, and its predictions are not.

A point that SLEAP calls not visible is missing here: SLEAP does not train on it, and its position
is often just where a new instance began.
"""

import copy
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.sleap.content import (
    NONE,
    PREDICTED,
    USER,
    Content,
    FrameKey,
    read_content,
    told_apart,
    whole,
)
from landmark_studio.formats.builtin.sleap.editing import (
    with_changed_scheme,
    with_lines,
    with_tracks,
)
from landmark_studio.formats.builtin.sleap.embedded import EmbeddedFrame
from landmark_studio.formats.builtin.sleap.lines import NO_POINT, Details, Line
from landmark_studio.formats.builtin.sleap.links import has_3d_points
from landmark_studio.formats.builtin.sleap.new_file import is_package, new_file
from landmark_studio.formats.builtin.sleap.saving import with_content
from landmark_studio.formats.builtin.sleap.storage import opened
from landmark_studio.formats.builtin.sleap.videos import Videos
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.record import Frame, LazyCells, Point, Record, Shape, Style
from landmark_studio.formats.source import Change, Plan, PredictedTracks, SchemeChanged
from landmark_studio.formats.syntax.items import ItemList, LineList
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Text
from landmark_studio.labels import Instance, Instances, State
from landmark_studio.labels.matching import match_shapes
from landmark_studio.labels.scheme import old_indices
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Listing, refuse_undecodable
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import file_stamp, read_file
from landmark_studio.support.limits import MAX_COORDINATE
from landmark_studio.support.progress import Progress, silent

_FIRST_CENTRED_VERSION = 1.1  # before it, (0, 0) was the corner of the first pixel
_SLOW_TO_WRITE = 2**22  # bytes; such a file cannot be written twice within one tick of the clock


class Sleap(PatchingSource):
    format = "sleap"
    title = "SLEAP"
    suffixes = (".slp",)
    export_name = "labels"
    has_one_file = True
    holds_missing = True
    holds_names = True
    holds_edges = True
    holds_empty = True
    holds_tracks = True
    changes_tracks = True
    holds_frames = True
    holds_predictions = True
    extras = "predictions and suggestions"
    blank = "nan"

    _content: Content
    _stamp: tuple[int, ...] | None = None
    _new_file: bytes | None = None  # what an export adds to

    # Opening

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        for folder in listing.holding(".slp"):
            yield from (folder.path / name for name in sorted(folder.by_suffix[".slp"]))

    @classmethod
    def is_report(cls, path: Path) -> bool:
        """SLEAP keeps predictions in a folder of that name, and copies of labels with a model."""
        name = path.name.lower()
        is_of_model = name.startswith(("labels_gt.", "labels_pr."))
        return is_of_model or ".predictions." in name or path.parent.name == "predictions"

    def load(self, listing: Listing | None) -> None:
        self.root = self.path.parent
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        stamp = file_stamp(self.path)
        if stamp and stamp == self._stamp and stamp[0] > _SLOW_TO_WRITE:
            return
        if not os.path.isfile(self.path):
            raise StudioError(f"{self.path}: there is no such file")
        with opened(self.path) as file:
            content = read_content(self.path, file)
            videos = Videos(self.path, self.options.images, content, file)
        if self._stamp is None:
            self._choose_skeletons(content)
        elif self._meaning(content) != self._meaning(self._content):
            raise SchemeChanged(self.path)
        self._stamp = stamp
        self._videos = videos
        self._on_disk = content
        self._use(content)
        self.add_images(videos.images(content.frame_rows))

    def _choose_skeletons(self, content: Content) -> None:
        titles = told_apart(skeleton.title for skeleton in content.skeletons)
        pairs = list(zip(titles, content.skeletons, strict=True))
        # A project often keeps the skeleton that it began with, though nothing uses it.
        used = {titles[index] for index in np.unique(whole(content.instances["skeleton"]))}
        pairs.sort(key=lambda pair: pair[0] not in used)
        names = {title: skeleton.names for title, skeleton in pairs if skeleton.names}
        if not names:
            raise StudioError(f"{self.path}: its skeleton has no nodes yet; add them in SLEAP")
        self._skeletons = list(map(titles.index, self.use_alike(names)))
        skeleton = content.skeletons[self._skeletons[0]]
        self.use_names(skeleton.names)
        self.use_edges(list(skeleton.edges))
        self.holds_mirror = bool(skeleton.mirror)
        if skeleton.mirror:
            self.scheme = replace(self.scheme, mirror=skeleton.mirror)
        if self.options.origin is None and content.version < _FIRST_CENTRED_VERSION:
            self.origin = 0.5

    def _meaning(self, content: Content) -> object:
        """Return what must stay the same for the file's numbers to mean the same points."""
        names = dict(enumerate(skeleton.names for skeleton in content.skeletons))
        return list(map(names.get, self._skeletons)), content.version < _FIRST_CENTRED_VERSION

    def _use(self, content: Content, is_shown: NDArray[np.bool_] | None = None) -> None:
        """Read `content` from now on: its labels, unless other instances are to be shown."""
        self._content = content
        self._is_shown = content.choose(USER, self._skeletons) if is_shown is None else is_shown
        frame_rows = set(content.frame_of_instance[self._is_shown].tolist())
        self._labelled = {
            frame for frame, rows in content.frame_rows.items() if not frame_rows.isdisjoint(rows)
        }

    def problems(self) -> list[str]:
        return super().problems() + self._videos.problems(self._labelled) + self.lost_images()

    # Images

    def can_add_image(self, image: str) -> bool:
        return self._videos.key_of(image) is not None

    def add_images(self, images: Sequence[str]) -> None:
        self.images = list(dict.fromkeys([*self.images, *images]))

    def reference(self, image: str) -> ImageFile:
        if image in self._export_images:
            return self._export_images[image]
        frame = self._videos.key_of(image)
        return self._videos.reference(frame, self.exif) if frame else ImageFile(self.root / image)

    def image_path(self, image: str) -> Path:
        return self.reference(image).address

    def has_image(self, image: str) -> bool:
        reference = self.reference(image)
        return isinstance(reference, EmbeddedFrame) or os.path.isfile(reference.path)

    def frame(self, image: str) -> Frame:
        frame = self._videos.key_of(image)
        left, top = self._videos.offset(frame) if frame else (0, 0)
        return Frame((left - self.origin, top - self.origin))

    # Reading

    def label_files(self, image: str) -> Sequence[Path]:
        return [self.path]

    def has_labels(self, image: str) -> bool:
        return self._videos.key_of(image) in self._labelled

    def labelled_images(self) -> set[str]:
        return set(map(self._videos.name_of, self._labelled))

    def has_any_labels(self) -> bool:
        return bool(self._labelled)

    def read_unplaced(self, image: str) -> Instances:
        """Reading needs no text, and takes half as long without it."""
        rows = self._shown_rows(self._videos.key_of(image))
        return tuple(self._values(image, row) for row in rows)

    def read(self, image: str) -> Instances:
        return tuple(
            replace(values, points=self.frame(image).from_file(values.points), key=key)
            for key, values in enumerate(self.read_unplaced(image))
        )

    def _shown_rows(self, frame: FrameKey | None) -> list[int]:
        return [row for row in self._content.instance_rows(frame) if self._is_shown[row]]

    def records(self, image: str) -> list[Record]:
        frame = self._videos.key_of(image)
        if frame is None or frame not in self._labelled:
            return []
        text, lines = self._lines(frame)
        cells = LazyCells(len(self.scheme), lambda index: ())  # a line is only edited as a whole
        values = [self._values(image, line.row) for line in lines]
        spans = [(start, text.string.rindex("\t", start, end)) for start, end in text.lines()]
        return [
            Record(text, span, cells, own, line.row)
            for span, own, line in zip(spans, values, lines, strict=True)
        ]

    def _lines(self, frame: FrameKey) -> tuple[Text, list[Line]]:
        """Return a frame's instances as text. Its path, which is of no file, names the frame."""
        content = self._content
        predictions = content.predictions_in(frame)
        lines = [Line.of(content, row, predictions) for row in self._shown_rows(frame)]
        path = self.path / f"{frame.video} {frame.number}"
        return Text(path, "".join(f"{line}\n" for line in lines)), lines

    def _values(self, image: str, row: int) -> Instance:
        content = self._content
        points = content.points_of(row)
        if len(points) != len(self.scheme):
            cause = f"has {len(points)} points where its skeleton has {len(self.scheme)}"
            raise StudioError(f"{self.path}: an instance in {image} {cause}")
        track = int(content.instances["track"][row])
        values = Instance.of(
            np.column_stack([points["x"], points["y"]]),
            np.where(points["visible"], State.VISIBLE, State.MISSING),
            key=0,
            track=None if track == NONE else content.tracks[track],
        )
        if (np.abs(values.points) > MAX_COORDINATE).any():
            cause = f"is beyond the limit of {MAX_COORDINATE:g}"
            raise StudioError(f"{self.path}: a point in {image} {cause}")
        return values

    # Predictions

    def machine_label_files(self) -> list[Path]:
        return [self.path] if self._predicted(waiting=True).any() else []

    def predictions(self, *, waiting: bool = False) -> Self | None:
        if not self._predicted(waiting=False).any():
            return None
        source = copy.copy(self)
        source._crowded_records = {}
        source._use(self._content, self._predicted(waiting))
        return source

    def _predicted(self, waiting: bool) -> NDArray[np.bool_]:
        content = self._content
        chosen = content.choose(PREDICTED, self._skeletons)
        if waiting:
            chosen &= ~np.isin(
                content.instances["instance_id"], content.instances["from_predicted"]
            )
        return chosen

    def predicted(self, image: str) -> dict[str, Instance]:
        found = {}
        for id, row in self._predicted_rows(image).items():
            values = self._values(image, row)
            found[id] = replace(values, points=self.frame(image).from_file(values.points))
        return found

    def _predicted_rows(self, image: str) -> dict[str, int]:
        """A prediction has no id, so the sum of its coordinates serves, which no save changes."""
        content = self._content
        frame = self._videos.key_of(image)
        rows = content.predictions_in(frame) if frame else []
        rows = [row for row in rows if content.instances["skeleton"][row] in self._skeletons]
        sums = (np.nansum(points["x"] + points["y"]) for points in map(content.points_of, rows))
        return dict(zip(told_apart(f"{each:.3f}" for each in sums), rows, strict=True))

    def with_predicted_tracks(self, tracks: PredictedTracks) -> Self:
        changes = [
            (self._known_frame(image), row, of_image[id])
            for image, of_image in tracks.items()
            for id, row in self._predicted_rows(image).items()
            if id in of_image
        ]
        source = copy.copy(self)
        if changes:
            source._content = with_tracks(self._content, changes)
        return source

    def confidences_of(self, record: Record) -> Sequence[float] | None:
        row = record.extra
        is_predicted = self._content.instances["instance_type"][row] == PREDICTED
        return self._content.points_of(row)["score"].tolist() if is_predicted else None

    # Editing

    def style_of(self, record: Record) -> Style:
        return self.style

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        line = _edited_line(patch, record)
        for index, (x, y, state) in points.items():
            old_x, old_y, _, complete = line.points[index]
            if state is State.MISSING:  # it keeps its position, as when SLEAP hides it
                line.points[index] = old_x, old_y, "0", complete
            else:
                line.points[index] = x or old_x, y or old_y, "1", complete
        patch.replace(record.span, str(line))

    def write_track(self, patch: Patch, record: Record, track: str | None) -> None:
        line = _edited_line(patch, record)
        line.details = line.details._replace(track=track)
        patch.replace(record.span, str(line))

    def remove(self, patch: Patch, record: Record) -> None:
        start, end = record.span
        patch.delete((start, record.text.string.index("\n", end)))

    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        frame = self._known_frame(change.image)
        text, lines = self._lines(frame)
        used = {line.details.prediction for line in change.kept_of(lines)}
        new_lines = []
        for shape, prediction in zip(shapes, self._made_from(frame, shapes, used), strict=True):
            points: list[Sequence[str]] = [
                NO_POINT if state is State.MISSING else (x, y, "1", "1")
                for x, y, state in shape.points
            ]
            new_lines.append(str(Line(points, Details(shape.values.track, prediction))))
        patches.of(text).append_lines(new_lines)

    def _made_from(
        self, frame: FrameKey, shapes: list[Shape], used: set[int | None]
    ) -> list[int | None]:
        """Return each new instance's prediction: that of the same animal. SLEAP then hides it."""
        content = self._content
        free = {}
        for place, row in enumerate(content.predictions_in(frame)):
            if place not in used and content.instances["skeleton"][row] in self._skeletons:
                free[place] = self._values(self._videos.name_of(frame), row).points
        matches = match_shapes([shape.values.points for shape in shapes], list(free.values()))
        return [None if match is None else list(free)[match] for match in matches]

    def _known_frame(self, image: str) -> FrameKey:
        frame = self._videos.key_of(image)
        if frame is None:
            raise StudioError(f"{self.path}: {image} is in none of its videos")
        return frame

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        plan = super().plan(changes, progress)
        has_only_rewrites = not plan.files and self._content is not self._on_disk
        return self._plan_for(self._content) if has_only_rewrites else plan

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        return self._plan_for(self._patched(patches))

    def _patched(self, patches: Patches) -> Content:
        frames = {}
        for path, patch in patches.items():
            text = patch.result
            frames[FrameKey(*map(int, path.name.split()))] = [
                Line.parse(text[span]) for span in text.lines()
            ]
        return with_lines(self._content, frames, self._skeletons)

    def _plan_for(self, content: Content) -> Plan:
        data = self._new_file or read_file(self.path, sys.maxsize)  # most of a package is images
        return Plan({self.path: with_content(self.path, data, self._on_disk, content)})

    # Undoing a save

    def item_list(self, image: str) -> ItemList:
        text, _ = self._lines(self._known_frame(image))
        return LineList(text, [start for start, _ in text.lines()], "frame")

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        if tuple(excerpt.names) == self.scheme.names:
            return excerpt
        order = old_indices(excerpt.names, self.scheme.names)
        lines = (Line.parse(piece.text) for piece in excerpt.pieces.values())
        texts = (
            str(replace(line, points=[NO_POINT if old < 0 else line.points[old] for old in order]))
            for line in lines
        )
        return excerpt.with_texts(texts, names=self.scheme.names)

    def read_from_patches(self, patches: Patches) -> None:
        self._use(self._patched(patches))
        self.texts_in_memory = {}  # they are in the content now

    # Changing the scheme

    def check_scheme(self, change: SchemeChange) -> None:
        with opened(self.path) as file:
            if change.moves_points and has_3d_points(file):
                raise StudioError(
                    f"{self.path}: its sessions have points in 3D, which cannot follow such a "
                    "change; export the labels to another format, and change the export"
                )

    def plan_scheme(
        self, change: SchemeChange, placed: Mapping[str, Instances], progress: Progress = silent
    ) -> Plan:
        try:
            content = with_changed_scheme(self._content, self._skeletons, change)
        except ValueError as error:
            raise StudioError(f"{self.path}: {error}") from None
        is_same = content.metadata == self._content.metadata
        return Plan({}) if is_same else self._plan_for(content)

    # Exporting

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        self.use_export_file()
        refuse_undecodable(map(str, images), images, self.title)
        self._new_file, frames = new_file(self.path, self.scheme, self.tracks, images)
        with opened(self.path, BytesIO(self._new_file)) as file:
            self._on_disk = read_content(self.path, file)
            self._videos = Videos(self.path, None, self._on_disk, file)
        self._skeletons = [0]
        self._use(self._on_disk)
        self.tracks = ()  # an instance need not be one of them
        self.images = list(map(self._videos.name_of, frames))
        self._export_images = dict(zip(self.images, images.values(), strict=True))
        return self.images, Plan({self.path: self._new_file})

    def copy_for(self, target: Self, edited: bytes | None) -> Plan | None:
        target.use_export_file()
        if target.root.is_file() or (is_package(target.path) and not self._videos.is_packaged):
            return None
        data = edited or read_file(self.path, sys.maxsize)
        content = self._on_disk  # only its list of videos is written
        moved = replace(content, videos=self._videos.found_entries(content.videos))
        return Plan({target.path: with_content(self.path, data, content, moved)})


def _edited_line(patch: Patch, record: Record) -> Line:
    """Return the record's line without its row, as far as this patch has edited it."""
    return patch.shared(record.span, lambda: Line.parse(record.text[record.span]))
