"""CVAT's XML for images.

An instance is a skeleton, a plain list of points, or single points that each have a label of their
own; see `ShapeKind`. It may have a box too, or only a box.
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from html import escape
from itertools import count

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import MARGIN, BoxCells
from landmark_studio.formats.builtin.xml.cvat_format import CvatFormat
from landmark_studio.formats.builtin.xml.cvat_labels import SEPARATE_POINTS, CvatCategory, ShapeKind
from landmark_studio.formats.builtin.xml.cvat_scheme import rearrange_points
from landmark_studio.formats.builtin.xml.cvat_shapes import CvatImage, CvatInstance, box_cells
from landmark_studio.formats.builtin.xml.cvat_writing import (
    box_lines,
    image_lines,
    instance_lines,
    points_lines,
    skeleton_point_lines,
)
from landmark_studio.formats.builtin.xml.xml_set import XmlDocument, XmlSet
from landmark_studio.formats.excerpts import BOX, WHOLE
from landmark_studio.formats.patching.assembling import BoxUsage, ImageShapes
from landmark_studio.formats.patching.boxed import BoxedFormat, positions_after
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.record import Point, Record, Shape
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.formats.syntax.xml_text import XmlElement, in_declared_encoding
from landmark_studio.labels import Instance, State
from landmark_studio.labels.boxes import Box
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.support.errors import StudioError
from landmark_studio.support.sampling import even_sample

_IMAGES_SAMPLED = 64


class Cvat(BoxedFormat, CvatFormat[XmlElement, None], XmlSet):
    format = "cvat"
    title = "CVAT"
    holds_empty = True
    extras = "other shapes, tags and attributes"

    _skipped_tag = "image"
    _box_usage = BoxUsage()

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(re.search(r"<annotations[\s>]", sample))

    # Opening

    def scan(self, text: Text) -> XmlDocument:
        root = self.parse_root(text)
        if tracks := root.find_all("track"):
            raise tracks[0].error('this is "CVAT for video"; open it with --format cvat-video')
        if self.is_opening:
            self._choose_scheme(root)
            self._survey_boxes(root)
            self.use_stated_folder(root)
        document: XmlDocument = Document(text, {})
        images = root.find_all("image")
        has_subsets = len({image.get("subset") for image in images}) > 1
        for image in images:
            name = in_declared_encoding(text, image.get("name"))
            if has_subsets:  # each has its own folder
                name = f"{image.get('subset')}/{name}".lstrip("/")
            document.entries_for(name, image.opening[0]).append(image)
        return document

    def _choose_scheme(self, root: XmlElement) -> None:
        categories = self.categories_in(root)

        def rank(title: str) -> tuple[bool, bool, int]:
            category = categories[title]
            if category.kind is ShapeKind.SEPARATE and not _forms_instances(root, category):
                return False, False, 0
            return category.is_used, category.kind is ShapeKind.SKELETON, category.point_count

        self._shown = categories[self.use_category(sorted(categories, key=rank, reverse=True))]
        names = self.scheme.names
        if self._shown.kind is ShapeKind.SEPARATE and set(self._shown.part_names) < set(names):
            # A file without a list of labels names only the points that have been placed.
            self._shown = self._shown._replace(part_names=names, point_count=len(names))
        self.use_shown(root)
        self.holds_empty = self._shown.kind is ShapeKind.SKELETON
        if self._shown.kind is ShapeKind.SEPARATE:
            self.remarks.append(
                f'In the category "{SEPARATE_POINTS}", each label of single points is a landmark.'
            )

    def _survey_boxes(self, root: XmlElement) -> None:
        if self._shown.kind is ShapeKind.SEPARATE or "<box" in root.text.string:
            samples = _sample(root, self._shown, "<points") | _sample(root, self._shown, "<box")
            self._box_usage = BoxUsage.of(list(samples.values()), [self._shown.label])
            self.remarks += self._box_usage.remarks

    # Reading

    def has_labels(self, image: str) -> bool:
        labels = "|".join(re.escape(escape(label)) for label in self._shown.shape_labels)
        return self.image_contains(image, rf"<{self._shown.tag}\b[^<>]*?label=.(?:{labels})[\"']")

    def parse(self, document: XmlDocument, entries: list[XmlElement]) -> list[Record]:
        return CvatImage(entries, self._shown, self._box_usage.object_labels).records()

    def box_of(self, record: Record[CvatInstance]) -> Box | None:
        box = record.extra.assembly.box
        return box.edges if box else None

    def pieces(self, record: Record[CvatInstance]) -> dict[str, Span]:
        image, assembly, _ = record.extra
        spans = {name: image.elements[one.place].span for name, one in assembly.shapes.items()}
        if record.extra.box:
            spans[BOX] = record.extra.box.span
        return spans

    # Writing

    def box_cells(self, record: Record[CvatInstance]) -> BoxCells | None:
        """Only an upright box that has their group id follows the points."""
        box = record.extra.box
        if box is None or not record.extra.assembly.is_tied or box.get("rotation").strip("0."):
            return None
        return box_cells(box)

    def storable_states(
        self, old: Instance, new: Instance, record: Record[CvatInstance] | None
    ) -> NDArray[np.uint8]:
        if record and record.extra.box and not new.present.any():
            return new.states.copy()  # the box waits for points again
        states = super().storable_states(old, new, record)
        present = states != State.MISSING
        if self._shown.kind is ShapeKind.SEPARATE and record and record.extra.assembly.by_order:
            # Adding or removing one point would shift a point between the instances.
            return np.where(present == old.present, states, old.states) if present.any() else states
        return self.states_in_shape(old, states, record)

    def write_points(
        self, patch: Patch, record: Record[CvatInstance], points: Mapping[int, Point]
    ) -> None:
        instance = record.extra
        group = self._group_after(patch, record, points)
        if not instance.assembly.shapes:
            lines = instance_lines(self._shown, self.with_blanks(points), group)
            instance.image.add_after(patch, instance.last, lines)
            return
        for index, point in points.items():
            element = instance.elements[index]
            if element is None:
                self._add_point(patch, instance, self._shown.part_names[index], point, group)
            elif point.state is not State.MISSING or self._shown.kind is ShapeKind.SKELETON:
                self.write_element(patch, record, element, index, point)
            else:
                patch.delete(element.span)

    def _add_point(
        self, patch: Patch, instance: CvatInstance, name: str, point: Point, group: Hashable
    ) -> None:
        if instance.whole:
            instance.whole.add(patch, skeleton_point_lines(name, point))
        else:
            instance.image.add_after(patch, instance.last, points_lines(name, [point], group))

    def _group_after(
        self, patch: Patch, record: Record[CvatInstance], points: Mapping[int, Point]
    ) -> Hashable:
        """Return the instance's group id. It is given one if the edit would else break it up."""
        image, assembly, _ = record.extra
        positions = positions_after(record, points)
        changes = {WHOLE: positions}
        if self._shown.kind is ShapeKind.SEPARATE:
            changes = {self._shown.part_names[index]: positions[[index]] for index in points}
        # A skeleton stays when it loses its points, and then no box is round it.
        is_emptied = self._shown.kind is ShapeKind.SKELETON and np.isnan(positions).all()
        if not (is_emptied and assembly.box) and image.shapes.survives(assembly, changes):
            return assembly.group
        group = assembly.own_id(_new_group_ids(patch, image))
        for member in assembly.members if is_emptied else assembly.staying(changes):
            if member.group != group:
                image.elements[member.place].set(patch, "group_id", escape(str(group)))
        return group

    def remove(self, patch: Patch, record: Record[CvatInstance]) -> None:
        for span in self.pieces(record).values():
            patch.delete(span)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        entries = self.document.entries[change.image]
        image = CvatImage(entries, self._shown, self._box_usage.object_labels)
        box_label = self._box_usage.label_for_new_box(image.shapes.assemble())
        needs_group = box_label is not None or self._shown.kind is ShapeKind.SEPARATE
        lines = []
        for shape in shapes:
            group = next(_new_group_ids(patch, image)) if needs_group else None
            if box_label is not None:
                lines += box_lines(box_label, shape.bounds(MARGIN), group)
            lines += instance_lines(self._shown, shape.points, group)
        self.add_to_image(patch, change.image, lines)

    # Changing the scheme

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        if self._shown.kind is ShapeKind.LIST:
            super().rearrange(patch, record, change, added)
        else:
            rearrange_points(
                patch, record.extra.whole, record.extra.elements, change, self.missing_point
            )

    # Exporting

    def template(self) -> str:
        sizes = {image: self.size_if_found(image) for image in self.images}
        return self.new_file([], image_lines(sizes, ">\n  </image>"))


def _sample(root: XmlElement, category: CvatCategory, markup: str) -> dict[Span, ImageShapes]:
    """Read some of the images that contain `markup`. A broken one is reported when it is shown."""
    images = [one for one in root.find_all("image") if root.text.string.find(markup, *one.span) > 0]
    sample = {}
    for image in even_sample(images, _IMAGES_SAMPLED):
        with suppress(StudioError):
            sample[image.span] = CvatImage([image], category, None).shapes
    return sample


def _forms_instances(root: XmlElement, category: CvatCategory) -> bool:
    """Whether single points are the landmarks of objects, and not things that were counted."""
    images = _sample(root, category, "<points").values()
    assemblies = [one for image in images for one in image.assemble() if one.shapes]
    clear = [one for one in assemblies if not one.by_order]
    are_alike = len({frozenset(one.shapes) for one in assemblies}) == 1
    has_several = any(len(one.shapes) > 1 for one in assemblies)
    return has_several and (are_alike or 2 * len(clear) >= len(assemblies))


def _new_group_ids(patch: Patch, image: CvatImage) -> Iterator[int]:
    return patch.shared(("group ids", image.start), lambda: count(image.next_group_id()))
