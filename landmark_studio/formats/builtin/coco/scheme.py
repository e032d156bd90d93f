"""Changing the points of a COCO category, and of each of its annotations."""

from collections.abc import Sequence

from landmark_studio.formats.builtin.coco.categories import Category
from landmark_studio.formats.builtin.coco.index import (
    BODY,
    CocoIndex,
    flattened,
    id_text,
    is_nested,
)
from landmark_studio.formats.syntax.json_lists import relist_json, set_json_items
from landmark_studio.formats.syntax.json_text import JsonNode, is_number, unquoted
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import relist
from landmark_studio.labels.scheme_change import NEW, SchemeChange

_VALUES = 3  # of each point: x, y and v


def write_scheme(
    patch: Patch, index: CocoIndex, shown: Sequence[Category], change: SchemeChange
) -> None:
    """Change these categories and all their annotations, also those of crowds."""
    for node in index.categories.items if index.categories else ():
        for category in shown:
            if category.stated and node.value == category.stated:
                _write_category(patch, node, category, change)
    if not change.moves_points:
        return
    ids = {category.id for category in shown}
    for start, category_id in zip(index.starts, index.category_ids, strict=True):
        if category_id is None or category_id in ids:  # the index has none for a crowd
            node = JsonNode(index.text, start)
            if id_text(node.value.get("category_id", 1)) in ids:
                _rearrange_annotation(patch, node, shown[0].points_key, change)


def _write_category(patch: Patch, node: JsonNode, category: Category, change: SchemeChange) -> None:
    """Other lists with an item for each point, such as sigmas, follow. A new one is as the last."""
    for key, member in node.members.items():
        if key == "keypoints":
            set_json_items(patch, member, change.new.names)
        elif key != "skeleton" and isinstance(member.value, list):
            _rearrange_extra(patch, member, change)
    if change.new.edges != change.old.edges:
        _, first = category.edges
        if not any(0 in edge for edge in change.new.edges):  # else nothing would show a 0 to count
            first = 1
        skeleton = [[start + first, end + first] for start, end in change.new.edges]
        if "skeleton" in node.members:
            set_json_items(patch, node["skeleton"], skeleton)
        else:
            node.set(patch, "skeleton", skeleton)


def _rearrange_extra(patch: Patch, items: JsonNode, change: SchemeChange) -> None:
    if len(items.value) == len(change.old):
        relist_json(patch, items, change, lambda _: items.value[-1])


def _rearrange_annotation(patch: Patch, node: JsonNode, key: str, change: SchemeChange) -> None:
    listed = node.value.get(key)
    numbers = flattened(listed) if isinstance(listed, list) else []
    if len(numbers) != _VALUES * len(change.old):  # it has only a box
        return
    if is_nested(listed):
        relist_json(patch, node[key], change, lambda _: [0] * _VALUES)
    else:
        spans = [item.span for item in node[key].items]
        words = [
            "0" if old == NEW else patch.text[spans[_VALUES * old + value]]
            for old in change.order
            for value in range(_VALUES)
        ]
        relist(patch, spans, words, ", ")
    flags = list(map(unquoted, numbers[_VALUES - 1 :: _VALUES]))
    placed = {old for old, flag in enumerate(flags) if is_number(flag) and flag > 0}
    if key == BODY and "num_keypoints" in node.value and placed - change.new_index.keys():
        node.set(patch, "num_keypoints", len(placed & change.new_index.keys()))
