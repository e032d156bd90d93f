"""Reading and editing the instances of home-made JSON, whichever way its files are arranged."""

import json
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.home_made.json_paths import EACH, Offer, Place, Steps, steps_of
from landmark_studio.formats.builtin.home_made.json_points import PointSpelling
from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.patching.laid_out import LaidOutFormat
from landmark_studio.formats.record import Point, Record, Shape
from landmark_studio.formats.source import Rewrite
from landmark_studio.formats.syntax.json_lists import JsonList, relist_json
from landmark_studio.formats.syntax.json_text import JsonNode, is_number, unquoted
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.relisting import edited, relist
from landmark_studio.formats.syntax.text import Span, Text, quoted
from landmark_studio.formats.table_layout import AmbiguousJson, are_fractions
from landmark_studio.labels import Points, State
from landmark_studio.labels.scheme import joined_names
from landmark_studio.labels.scheme_change import NEW, SchemeChange
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import printable

_EXAMPLE_LENGTH = 80  # characters


class JsonRecords(LaidOutFormat):
    """What both arrangements of home-made JSON share.

    An instance that is an item of a list comes and goes with that item. Any other has a fixed
    place, whose points are blanked to remove it.
    """

    suffixes = (".json",)
    exif = True
    is_table = True
    blank = "null"
    extras = "further keys"

    holds_missing = True
    holds_names = True

    steps: Steps  # to the points; a subclass gives those of an export
    spelling = PointSpelling(("x", "y"), is_keyed=True)
    is_listed = True  # whether instances are items of a list
    has_seen_points = False  # emptied files show only after an undo how they spell them

    @abstractmethod
    def places(self, image: str) -> list[Place]:
        """Return where the image's points stand, even if they are all blank."""

    # Opening

    def choose_path(self, offers: Sequence[Offer], file: Path) -> None:
        """Take the path that the user gave, or the only one if it says what x and y are."""
        wanted = self.options.category or self.layout.json_path
        if not offers:
            if not self.options.scheme:
                raise StudioError(f"{file}: holds nothing that looks like the points of an image")
            if wanted:  # the set's last label has been removed
                self.steps = steps_of(wanted)
            return
        chosen = [offer for offer in offers if wanted in (None, offer.path)]
        if len(chosen) != 1 or not (wanted or chosen[0].spelling.names_each_axis):
            raise self._question(offers, file, "json_path")
        (offer,) = chosen
        if self.layout.units is None and _has_fractions(offer, file):
            raise self._question(chosen, file, "units")
        self.has_seen_points = True
        self.options = replace(self.options, layout=replace(self.layout, json_path=offer.path))
        self.steps = offer.steps
        if len(offers) > 1:
            self._offer_other_paths(offers, offer)
        self.spelling = replace(offer.spelling, order=self.layout.columns or "xyxy")
        if self.spelling.order == "xxyy" and not self.spelling.is_flat:
            raise StudioError(f"{file}: only a flat list of numbers can have all x before all y")
        self.holds_names = self.spelling.has_names
        if self.spelling.has_flags:
            self.blank = "0"

    def _offer_other_paths(self, offers: Sequence[Offer], chosen: Offer) -> None:
        """Each path is a category, so that unsaved edits stay with the list they were made in."""
        self.category = chosen.path
        for other in offers:
            if other is not chosen:
                layout = replace(self.layout, json_path=other.path)
                self.offer(f"{self.path.name}: {other.path}", self.path, other.path, layout)

    def _question(self, offers: Sequence[Offer], file: Path, field: str) -> AmbiguousJson:
        rows = [
            [offer.path, shorten(json.dumps(offer.example), _EXAMPLE_LENGTH, placeholder=" …")]
            for offer in offers
        ]
        units = self.layout.units or ("fractions" if _has_fractions(offers[0], file) else "pixels")
        guess = replace(self.layout, json_path=offers[0].path, units=units)
        question = AmbiguousJson(file, ["Path", "Example"], rows, guess, [field])
        question.refused_path = self.options.category or self.layout.json_path
        return question

    def choose_scheme(self, places: Sequence[Place]) -> None:
        """Choose the scheme from the points in these places, and learn whether they are listed."""
        filled = [place.node for place in places if has_numbers(place.node.value)]
        self.is_listed = EACH in self.steps and all(place.item for place in places)
        if not self.is_listed:
            self.max_instances = 1
        if not filled:
            return
        if not self.spelling.has_names:
            self.use_count(len(self.spelling.numbers_in(filled[0])))
            return
        names = joined_names(self.spelling.names_in(node.value) for node in filled)
        filled[0].text.within_limit(len(names), 0)
        if not set(names) <= set(self.scheme.names):
            self.use_names(names, keep_numbers=True)

    @property
    def steps_to_list(self) -> Steps:
        """The steps to a list of instances, which are those before the last star."""
        return self.steps[: len(self.steps) - len(self.steps_in_item) - 1]

    @property
    def steps_in_item(self) -> Steps:
        return self.steps[len(self.steps) - self.steps[::-1].index(EACH) :]

    # Reading

    def records_at(self, places: Sequence[Place]) -> list[Record]:
        records = [self._record(place) for place in places if has_numbers(place.node.value)]
        return [record for record in records if record.values.present.any()]

    def _record(self, place: Place) -> Record[Place]:
        points = place.node
        numbers = self.spelling.numbers_in(points)
        for node in chain.from_iterable(numbers):
            node.number(node.value)
        if self.spelling.has_names:
            numbers = [[] if index is None else numbers[index] for index in self._order(points)]
        cells = [[node.digits for node in nodes] for nodes in numbers]
        span = (place.item if self.is_listed and place.item else points).span
        record = Record.of(points.text, span, cells, extra=place)
        if not self.spelling.has_flags:
            return record
        is_flagged = [bool(nodes and unquoted(nodes[2].value)) for nodes in numbers]
        is_there = is_flagged | (record.values.points > 0).any(axis=1)
        return record.with_states(np.where(is_there, State.VISIBLE, State.MISSING))

    def _order(self, points: JsonNode) -> list[int | None]:
        """Return where each landmark stands among these named points, or None if it is absent."""
        names = list(map(printable, self.spelling.names_in(points.value)))
        index_of = {name: index for index, name in enumerate(names)}
        if len(index_of) != len(points.value):
            raise points.error("each point needs a name of its own")
        if unknown := index_of.keys() - set(self.scheme.names):
            raise points.error(f"{quoted(min(unknown))} is no landmark of the set")
        return [index_of.get(name) for name in self.scheme.names]

    # Writing

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        is_nowhere = (values <= 0).all(axis=1) & self.spelling.has_flags
        return is_nowhere | super().out_of_range(image, values)

    def write_points(
        self, patch: Patch, record: Record[Place], points: Mapping[int, Point]
    ) -> None:
        for index, point in points.items():
            cells = record.cells[index]
            if not cells:
                self._write_absent_point(patch, record.extra.node, index, point)
                continue
            self.write_point(patch, record, index, point)
            if self.spelling.has_flags and point.state != record.values.states[index]:
                record.write_flag(patch, index, point.state is not State.MISSING)

    def _write_absent_point(self, patch: Patch, points: JsonNode, index: int, point: Point) -> None:
        name = self.scheme.names[index]
        value = self.spelling.new_point(name, point)
        if self.spelling.is_keyed:
            points.set(patch, name, value)
        elif self.spelling.has_names:
            JsonList.of(points).editor(patch).add(value)
        else:
            patch.replace(points.items[index].span, json.dumps(value))

    def new_points(self, shape: Shape) -> Any:
        return self.spelling.new_points(self.scheme.names, shape.points)

    def spell_points(self, points: Sequence[Point]) -> str:
        return json.dumps(self.spelling.new_points(self.scheme.names, points), ensure_ascii=False)

    def remove(self, patch: Patch, record: Record[Place]) -> None:
        holder = record.extra.holder
        if self.is_listed and holder:
            instances = patch.shared(("list", holder.span), lambda: JsonList.of(holder))
            instances.remove(patch, record.span)
        else:
            patch.replace(record.span, self.spell_points(self.with_blanks({})))

    def fixed_place(self, image: str) -> JsonNode:
        """Return the node that is to hold the points of the image's one instance."""
        for place in self.places(image):
            return place.node
        raise StudioError(f"{self.path}: {image} has no {'/'.join(self.steps)} to hold its points")

    # Changing the scheme

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        points: JsonNode = record.extra.node
        spelling = self.spelling

        def new_value(index: int) -> Any:
            return spelling.new_point(change.new.names[index], added[index])

        if spelling.has_names:
            self._rearrange_named(patch, points, change, new_value)
        elif spelling.is_parallel and spelling.axes:
            for axis in spelling.axes:
                relist_json(patch, points[axis], change, lambda _: None)
        elif spelling.is_flat:
            spans = [item.span for item in points.items]
            numbers = spelling.numbers_in(points)
            rows = [
                list(map(json.dumps, new_value(index)))
                if old == NEW
                else [patch.text[span] for span in sorted(node.span for node in numbers[old])]
                for index, old in enumerate(change.order)
            ]
            in_order = zip(*rows, strict=True) if spelling.order == "xxyy" else rows
            relist(patch, spans, list(chain.from_iterable(in_order)), ", ")
        else:
            relist_json(patch, points, change, new_value)

    def _rearrange_named(
        self, patch: Patch, points: JsonNode, change: SchemeChange, new_value: Callable[[int], Any]
    ) -> None:
        nodes = self.spelling.nodes_in(points)
        keys = points.key_spans() if self.spelling.is_keyed else []
        spans = [(keys[i][0] if keys else n.span[0], n.span[1]) for i, n in enumerate(nodes)]
        places = self._order(points)
        items = []
        for index, (name, old) in enumerate(zip(change.new.names, change.order, strict=True)):
            spelled = json.dumps(name, ensure_ascii=False)
            if old == NEW:
                value = json.dumps(new_value(index), ensure_ascii=False)
                items.append(f"{spelled}: {value}" if keys else value)
            elif (place := places[old]) is not None:
                name_span = keys[place] if keys else nodes[place][self.spelling.name_key or ""].span
                edits = [] if name == change.old.names[old] else [(name_span, spelled)]
                items.append(edited(patch.text, spans[place], edits))
        relist(patch, spans, items, ", ")

    # Undoing a save

    def pieces(self, record: Record) -> dict[str, Span]:
        return {WHOLE: record.span}

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        if self.is_listed:
            super().put_back(patches, rewrite, excerpt)
            return
        if self.records_staying(rewrite):
            raise StudioError(f"{self.path}: {rewrite.image} has no place for its points")
        node = self.fixed_place(rewrite.image)
        patches.of(node.text).replace(node.span, excerpt.pieces[WHOLE].text)


def has_numbers(points: Any) -> bool:
    """Whether decoded points are more than blanks."""
    if not isinstance(points, list | dict):
        return False
    items = points.values() if isinstance(points, dict) else points
    return any(is_number(unquoted(item)) or has_numbers(item) for item in items)


def _has_fractions(offer: Offer, file: Path) -> bool:
    example = JsonNode.whole(Text(file, json.dumps(offer.example)))
    points = [nodes[:2] for nodes in offer.spelling.numbers_in(example)]
    values = [example.number(node.value) for node in chain.from_iterable(points)]
    return are_fractions(np.array(values, float))
