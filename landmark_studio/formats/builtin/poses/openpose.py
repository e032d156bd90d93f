"""OpenPose's a_keypoints.json for each image: for each person, lists of x, y and a confidence.

The body, the face and the hands are shown as one instance. A confidence of 0 is a missing point.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import batched, chain
from typing import Any, NamedTuple

import numpy as np

from landmark_studio.formats.builtin.poses.bodies import OPENPOSE_BODIES
from landmark_studio.formats.cutoffs import Cutoffs
from landmark_studio.formats.patching.laid_out import LaidOutFormat
from landmark_studio.formats.record import LazyCells, Point, Record, Shape
from landmark_studio.formats.side_files import LongEnding
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.json_lists import JsonList
from landmark_studio.formats.syntax.json_text import JsonNode, number_for, spell_json
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.formats.table_layout import require_units
from landmark_studio.labels import Instance, Scheme, State
from landmark_studio.labels.scheme_change import SchemeChange

_BODY = "pose_keypoints_2d"
_PART_KEY = re.compile(r"(pose|face|hand_left|hand_right)_keypoints(_2d)?")
_FILES_SAMPLED = 40
_PLACED = "1"  # the confidence of a point that the user has placed


class _Part(NamedTuple):
    """One of the lists that each person has."""

    key: str
    indices: range  # of its points in the scheme


class OpenPose(LaidOutFormat, LongEnding):
    format = "openpose"
    title = "OpenPose"
    suffixes = ("_keypoints.json", ".json")
    exif = True
    blank = "0"
    extras = "confidences"
    cutoffs = Cutoffs(left_out_below=0.05)  # OpenPose's render_threshold

    holds_missing = True
    holds_empty = True
    holds_several = True

    _sizes: Mapping[str, int] = {}  # the number of points in each part that the set has

    @classmethod
    def recognises(cls, sample: str) -> bool:
        has_people = re.search(r'"people"\s*:\s*\[(\s*\])?', sample)
        if has_people is None:
            return False
        return bool(_PART_KEY.search(sample)) or bool(has_people[1] and '"version"' in sample)

    def default_scheme(self, count: int) -> Scheme:
        return OPENPOSE_BODIES.get(count) or Scheme.numbered(count)

    def survey(self) -> None:
        files = self.sample(_people, _FILES_SAMPLED)
        sizes: dict[str, int] = {}
        for person in chain.from_iterable(people.items for people in files):
            for key in filter(_PART_KEY.fullmatch, person.expect(dict, "a person").value):
                if count := len(_triples(person, key)):
                    sizes.setdefault(key, count)
        if not sizes:
            return
        self._sizes = sizes
        files[0].text.within_limit(sum(sizes.values()), 0)
        if len(sizes) == 1 and next(iter(sizes)).startswith("pose"):
            self.use_count(sum(sizes.values()))
        else:
            self._use_parts(sizes)
        values = [record.values.points for people in files for record in self._records(people)]
        require_units(self.layout, self.named_file or self.path, np.vstack(values))

    def _use_parts(self, sizes: Mapping[str, int]) -> None:
        names: list[str] = []
        edges = []
        for key, count in sizes.items():
            part = key.partition("_keypoints")[0]
            if part == "pose" and count in OPENPOSE_BODIES:
                body = OPENPOSE_BODIES[count]
                edges += [[start + len(names), end + len(names)] for start, end in body.edges]
                names += body.names
            else:
                names += [f"{part}_{index}" for index in range(count)]
        self.use_names(names)
        self.use_edges(edges)
        # The numbered points of a face have partners that their names do not tell.
        if any(key.startswith("face") for key in sizes):
            self.scheme = replace(self.scheme, mirror=())

    @property
    def _parts(self) -> list[_Part]:
        parts = []
        start = 0
        for key, count in (self._sizes or {_BODY: len(self.scheme)}).items():
            parts.append(_Part(key, range(start, start + count)))
            start += count
        return parts

    # Reading

    def parse(self, text: Text) -> list[Record]:
        return self._records(_people(text))

    def _records(self, people: JsonNode) -> list[Record]:
        return [self._record(person.expect(dict, "a person")) for person in people.items]

    def _record(self, person: JsonNode) -> Record[JsonNode]:
        parts = self._parts
        values = np.zeros((len(self.scheme), 3))
        for key, indices in parts:
            if triples := _triples(person, key):
                if len(triples) != len(indices):
                    cause = f"{key} has {len(triples)} points where the set has {len(indices)}"
                    raise person.error(cause)
                values[indices] = triples

        def find_cells(index: int) -> list[Span]:
            key, indices = next(part for part in parts if index in part.indices)
            start = 3 * indices.index(index)
            return [item.digits for item in person[key].items[start : start + 3]]

        states = np.where(values[:, 2] > 0, State.VISIBLE, State.MISSING)
        instance = Instance.of(values[:, :2], states, key=0)
        return Record(
            person.text, person.span, LazyCells(len(values), find_cells), instance, person
        )

    def confidences_of(self, record: Record[JsonNode]) -> Sequence[float]:
        confidences = [0.0] * len(self.scheme)
        for key, indices in self._parts:
            for index, (_, _, confidence) in zip(
                indices, _triples(record.extra, key), strict=False
            ):
                confidences[index] = confidence
        return confidences

    # Writing

    def write_points(
        self, patch: Patch, record: Record[JsonNode], points: Mapping[int, Point]
    ) -> None:
        person = record.extra
        for key, indices in self._parts:
            own = {index: points[index] for index in indices if index in points}
            if own and not person.value.get(key):
                all_points = self.with_blanks(own)
                person.set(patch, key, _numbers([all_points[index] for index in indices]))
                continue
            for index, point in own.items():
                self.write_point(patch, record, index, point)
                if point.state != record.values.states[index]:
                    patch.replace(record.cells[index][2], _confidence(point))

    def remove(self, patch: Patch, record: Record) -> None:
        _people_in(patch).remove(patch, record.span)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        for shape in shapes:
            _people_in(patch).editor(patch).add(self._new_person(shape))

    def render(self, image: str, shapes: list[Shape]) -> str:
        return spell_json({"version": 1.3, "people": list(map(self._new_person, shapes))})

    def _new_person(self, shape: Shape) -> dict[str, Any]:
        person: dict[str, Any] = {"person_id": [-1]}
        for key, indices in self._parts:
            person[key] = _numbers([shape.points[index] for index in indices])
        if _BODY in person:  # readers expect all four lists
            for part in ("face", "hand_left", "hand_right"):
                person.setdefault(f"{part}_keypoints_2d", [])
        return person

    def check_scheme(self, change: SchemeChange) -> None:
        super().check_scheme(change)
        if change.moves_points and len(self._parts) > 1:
            self.refuse_scheme("its body, face and hands each have a fixed list of points")

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        if record.extra.value.get(self._parts[0].key):
            super().rearrange(patch, record, change, added)

    def item_list(self, image: str) -> JsonList:
        return JsonList.of(_people(self.text_to_add_to(image)), name=image)


def _people(text: Text) -> JsonNode:
    return JsonNode.root(text)["people"].expect(list, "people")


def _people_in(patch: Patch) -> JsonList:
    return patch.shared("people", lambda: JsonList.of(_people(patch.text)))


def _triples(person: JsonNode, key: str) -> list[tuple[float, ...]]:
    numbers = person.value.get(key) or []
    if not isinstance(numbers, list) or len(numbers) % 3:
        raise person.error(f"{key} is not a list of x, y and confidence")
    return list(batched(map(person.number, numbers), 3, strict=True))


def _confidence(point: Point) -> str:
    return "0" if point.state is State.MISSING else _PLACED


def _numbers(points: Sequence[Point]) -> list[float | None]:
    return [number_for(word) for each in points for word in (each.x, each.y, _confidence(each))]
