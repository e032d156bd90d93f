"""The format: each shape of a track that is not `outside` is an instance, interpolated or not."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.cvat_video.editing import TrackEditor
from landmark_studio.formats.builtin.cvat_video.frames import Pictures, frame_range
from landmark_studio.formats.builtin.cvat_video.keyframes import AsFound, with_pins, without_pins
from landmark_studio.formats.builtin.cvat_video.tracks import (
    INTERPOLATED,
    frame_of,
    is_inside,
    name_of,
    tracks_in,
)
from landmark_studio.formats.builtin.xml.cvat_format import CvatFormat
from landmark_studio.formats.builtin.xml.cvat_labels import ShapeKind
from landmark_studio.formats.builtin.xml.cvat_scheme import rearrange_points
from landmark_studio.formats.builtin.xml.cvat_shapes import read_shape
from landmark_studio.formats.builtin.xml.cvat_writing import (
    image_lines,
    skeleton_point_lines,
    tracked_lines,
)
from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.patching.fitting import with_spare_tracks
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.record import Point, Record, Shape
from landmark_studio.formats.source import Change, Rewrite
from landmark_studio.formats.syntax.items import ItemList, LineList
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.formats.syntax.xml_text import XmlElement, parse_xml
from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.video.search import frames_by_video
from landmark_studio.support.errors import StudioError

_TRACK = "track"  # names the piece that is the opening tag of a record's track


class _Entry(NamedTuple):
    """One shape. If it is a skeleton, its children have not been parsed."""

    track: XmlElement
    shape: XmlElement


class _Index(NamedTuple):
    root: XmlElement
    track_names: list[str]  # of the category that is shown


type _Document = Document[_Entry, _Index]


class CvatVideo(CvatFormat[_Entry, _Index]):
    format = "cvat-video"
    title = "CVAT for video"
    holds_tracks = True
    changes_tracks = True
    has_unique_tracks = True
    holds_frames = True
    extras = "other tracks, keyframes and attributes"

    _skipped_tag = "skeleton"
    _frames: range  # of the task or job
    _pictures: Pictures
    _frame_by_image: Mapping[str, int] = {}
    _as_read: Text | None = None  # with its pins

    @classmethod
    def recognises(cls, sample: str) -> bool:
        """A video that was exported as images has the same mode, but <image>s with children."""
        has_tracks = re.search(r"</?track[\s>]", sample)
        is_emptied = "<mode>interpolation</mode>" in sample and "</image>" not in sample
        return bool(re.search(r"<annotations[\s>]", sample) and (has_tracks or is_emptied))

    # Opening

    def read_text(self) -> Text:
        self._as_read = super().read_text()
        return without_pins(self._as_read)

    def scan(self, text: Text) -> _Document:
        root = self.parse_root(text)
        self._frames = frame_range(root)
        if self.is_opening:
            self._choose_scheme(root)
            self.use_stated_folder(root)
            self._pictures = Pictures.find(root, self.image_folder or self.root)
            self._add_remarks(root)
        document: _Document = Document(text, {}, _Index(root, []))
        names = set()
        for track, shapes in tracks_in(root):
            if not self._is_own(track):
                continue
            if name_of(track) in names:
                raise track.error(f"there are two tracks {name_of(track)}; give one another id")
            names.add(name_of(track))
            for frame, shape in shapes:
                if self._has_landmarks(shape) and is_inside(shape):
                    image = self._pictures.image_of(frame)
                    document.entries_for(image, shape.span[0]).append(_Entry(track, shape))
        document.extra.track_names.extend(sorted(names))
        return document

    def _choose_scheme(self, root: XmlElement) -> None:
        categories = self.categories_in(root)

        def rank(title: str) -> tuple[bool, bool, int]:
            category = categories[title]
            return category.is_used, category.kind is ShapeKind.SKELETON, category.point_count

        titles = [title for title, one in categories.items() if one.kind is not ShapeKind.SEPARATE]
        self._shown = categories[self.use_category(sorted(titles, key=rank, reverse=True))]
        self.use_shown(root)

    def _add_remarks(self, root: XmlElement) -> None:
        if any(image.children for image in root.find_all("image")):
            self.remarks.append("Shapes that are in no track are kept, but not shown.")
        if not INTERPOLATED.search(root.text.string) and self._as_found().has_gaps:
            self.remarks.append(
                "Some tracks list only their keyframes. The frames between, which CVAT "
                "interpolates, have no points here."
            )

    def _has_landmarks(self, shape: XmlElement) -> bool:
        """Whether a shape is of the kind that is shown, and has as many points."""
        is_list = self._shown.kind is ShapeKind.LIST
        if is_list and shape.get_raw("points").count(",") != self._shown.point_count:
            return False
        return shape.tag == self._shown.tag

    def videos_to_list(self, named: list[str]) -> list[str]:
        return [self._pictures.video] if self._pictures.video else []

    def add_images(self, images: Sequence[str]) -> None:
        super().add_images([*self._pictures.stills.values(), *images])
        frames = self._frame_by_image = self._pictures.frames_of(self.images)
        labelled = self.document.entries
        listed = (one for one in self.images if one in labelled or self.capacity(one) != 0)
        self.images = sorted(listed, key=lambda image: frames[image])

    def capacity(self, image: str) -> int | None:
        is_listed = image in self._frame_by_image
        is_in_task = is_listed and self._frame_by_image[image] in self._frames
        return None if is_in_task or image in self.document.entries else 0

    # Reading

    def parse(self, document: _Document, entries: list[_Entry]) -> list[Record]:
        records = []
        for entry in entries:
            read = read_shape(entry.shape.with_children(), self._shown)
            values = replace(read.values, track=name_of(entry.track))
            records.append(Record(read.text, read.span, read.cells, values, entry))
        return records

    def id_of(self, image: str, record: Record[_Entry]) -> str | None:
        return record.values.track

    # Writing

    def _editor(self, patch: Patch) -> TrackEditor:
        root = self.document.extra.root
        return patch.shared("tracks", partial(TrackEditor, patch, root, self._shown.label))

    def storable_states(
        self, old: Instance, new: Instance, record: Record | None
    ) -> NDArray[np.uint8]:
        return self.states_in_shape(old, super().storable_states(old, new, record), record)

    def assign_tracks(self, change: Change, records: list[Record], losses: list[str]) -> Instances:
        """An instance of nobody joins the file's only track. Else it gets a track of its own."""
        names = self.document.extra.track_names
        in_frame = {instance.track for instance in (*change.kept, *change.added) if instance}
        free = [name for name in names if len(names) == 1 and name not in in_frame]
        return with_spare_tracks(change.added, free)

    def write_points(
        self, patch: Patch, record: Record[_Entry], points: Mapping[int, Point]
    ) -> None:
        moved = patch.shared("moved", dict[Span, list[str]]).get(record.span)
        if moved is None:
            self._write_shape(patch, record.extra.shape.with_children(), points)
        else:  # it is on its way to another track, as a text of its own
            own = Patch(replace(record.text, string=moved[0]))
            self._write_shape(own, parse_xml(own.text), points)
            moved[0] = own.result.string

    def _write_shape(self, patch: Patch, shape: XmlElement, points: Mapping[int, Point]) -> None:
        record = read_shape(shape, self._shown)
        for index, point in points.items():
            if element := record.extra[index]:
                self.write_element(patch, record, element, index, point)
            else:
                name = self._shown.part_names[index]
                shape.add(patch, skeleton_point_lines(name, point, in_track=True))

    def write_track(self, patch: Patch, record: Record[_Entry], track: str | None) -> None:
        lines = [record.text[record.span]]
        patch.shared("moved", dict[Span, list[str]])[record.span] = lines
        self.remove(patch, record)
        self._editor(patch).add(track, frame_of(record.extra.shape), lines)

    def remove(self, patch: Patch, record: Record[_Entry]) -> None:
        self._editor(patch).remove(record.extra.shape)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        frame = self._frame_by_image[change.image]
        for shape in shapes:
            lines = tracked_lines(self._shown, shape.points, frame)
            self._editor(patch).add(shape.values.track, frame, lines)

    def file_data(self, patch: Patch) -> bytes | None:
        return self._with_pins(patch.result).data()

    def _with_pins(self, text: Text) -> Patch:
        return with_pins(self.parse_root(text), self._frames, self._as_found())

    def _as_found(self) -> AsFound:
        if self._as_read is None:  # an export
            return AsFound()
        return AsFound.of(self.parse_root(self._as_read), self._frames)

    # Changing the scheme

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        """The shapes that are outside, and so are no records, have all the points too."""
        super().write_scheme(patches, change)
        if not self.changes_records(change):
            return
        patch = patches.of(self.document.text)
        missing = dict.fromkeys(range(len(change.new)), self.missing_point)
        for track, shapes in tracks_in(self.document.extra.root):
            for _, shape in shapes:
                if not (self._is_own(track) and self._has_landmarks(shape)):
                    continue
                whole = shape.with_children()
                record = read_shape(whole, self._shown)
                if self._shown.kind is ShapeKind.SKELETON:
                    rearrange_points(patch, whole, record.extra, change, self.missing_point)
                elif not is_inside(shape):
                    self.rearrange(patch, record, change, missing)

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        if self._shown.kind is ShapeKind.LIST:
            super().rearrange(patch, record, change, added)

    def _is_own(self, track: XmlElement) -> bool:
        return track.get("label") == self._shown.label

    # Undoing a save. A shape's frame and track tell where it belongs.

    def pieces(self, record: Record[_Entry]) -> dict[str, Span]:
        return {WHOLE: record.span, _TRACK: record.extra.track.opening}

    def item_list(self, image: str) -> ItemList:
        return LineList(self.document.text, [])

    def rewritten(self, rewrites: Sequence[Rewrite]) -> tuple[Self, list[list[int]]]:
        for rewrite in rewrites:
            if len(set(rewrite.tracks)) < len(rewrite.tracks):
                raise StudioError(f"{self.path}: an individual would be in {rewrite.image} twice")
        return super().rewritten(rewrites)

    def revert(
        self, patches: Patches, image: str, record: Record[_Entry], excerpt: Excerpt
    ) -> None:
        patch = patches.of(record.text)
        if excerpt.pieces[_TRACK].text == record.text[record.extra.track.opening]:
            patch.replace(record.span, excerpt.pieces[WHOLE].text)
        else:
            self.remove(patch, record)
            self._put_back(patch, image, excerpt)

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        self._put_back(patches.of(self.document.text), rewrite.image, excerpt)

    def _put_back(self, patch: Patch, image: str, excerpt: Excerpt) -> None:
        if image not in self._frame_by_image:
            raise StudioError(f"{self.path}: has no frame {image}")
        track, shape = excerpt.pieces[_TRACK], excerpt.pieces[WHOLE]
        self._editor(patch).put_back(track.text, self._frame_by_image[image], shape.text)

    # Exporting

    def relocated(self, text: Text, new_names: Mapping[str, str]) -> Text:
        return self._with_pins(super().relocated(without_pins(text), new_names)).result

    def template(self) -> str:
        videos = list(frames_by_video(self.images))
        stills = sorted(image for image in self.images if not self.frame_of(image))
        if len(videos) + bool(stills) > 1:
            raise StudioError(
                f"{self.path}: holds the tracks of one video; choose one with --only, "
                'or export the frames as images, in the format "cvat"'
            )
        self._pictures = Pictures(videos[0] if videos else None, dict(enumerate(stills)))
        self._frame_by_image = self._pictures.frames_of(self.images)
        task = ["<mode>interpolation</mode>"]
        if last := self._videos.frames(videos[0])[-1:] if videos else stills[-1:]:
            stop = self._pictures.frames_of(last)[last[0]]
            stop = max(stop, *self._frame_by_image.values())
            task.append(f"<start_frame>0</start_frame><stop_frame>{stop}</stop_frame>")
        task += [f"<source>{escape(video)}</source>" for video in videos]
        sizes = {image: self.size_if_found(image) for image in stills}
        return self.new_file(task, image_lines(sizes, "/>"))
