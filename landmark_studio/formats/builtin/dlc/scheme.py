"""Changing the body parts of a DeepLabCut project, in its tables and its config.yaml."""

from collections.abc import Mapping
from typing import Any

from landmark_studio.formats.builtin.dlc.config import UNIQUE
from landmark_studio.formats.builtin.dlc.table import DlcTable
from landmark_studio.formats.syntax.columns import (
    Column,
    all_columns,
    rearranged_columns,
    rewrite_row,
)
from landmark_studio.formats.syntax.delimited import cell_at
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import as_in_file
from landmark_studio.formats.syntax.yaml_config import strings
from landmark_studio.formats.syntax.yaml_editing import YamlEditor
from landmark_studio.labels.scheme_change import NEW, SchemeChange


def rearrange_table(patch: Patch, table: DlcTable, change: SchemeChange, unique: bool) -> None:
    """Give each animal the new body parts, or with `unique` the owner of the unique parts."""
    columns = all_columns(table.width)
    for individual, parts in table.individuals.items():
        if (individual == UNIQUE) == unique:
            places = {part: place for place, part in enumerate(parts)}
            old_names = [None if old == NEW else change.old.names[old] for old in change.order]
            order = [places.get(name, NEW) if name else NEW for name in old_names]
            groups = [_columns_of(table, pair) for pair in parts.values()]
            columns = rearranged_columns(columns, groups, order)

    part_row = table.header.rows[-2]
    for row in table.header.rows:
        cells = [
            _part_cell(row.values, column, change) if row is part_row else column.old
            for column in columns
        ]
        rewrite_row(patch, table.delimited, row.span, cells, table.width)
    cells = ["" if column.is_new else column.old for column in columns]
    for row in table.rows if cells != list(range(table.width)) else ():
        rewrite_row(patch, table.delimited, row.span, cells, table.width)


def _columns_of(table: DlcTable, pair: list[int]) -> list[int]:
    """Return a body part's x and y, and its other columns, such as that of the likelihood."""
    names = table.header.names
    own = [column for column, name in names.items() if name[1:-1] == names[pair[0]][1:-1]]
    return list(dict.fromkeys([*pair, *own]))


def _part_cell(values: list[str], column: Column, change: SchemeChange) -> int | str:
    if column.landmark is None:
        return column.old
    name = as_in_file(change.new.names[column.landmark])
    return column.old if name == cell_at(values, column.old) else name


def write_config(
    editor: YamlEditor, config: Mapping[str, Any], change: SchemeChange, unique: bool
) -> None:
    key = "multianimalbodyparts" if strings(config.get("multianimalbodyparts")) else "bodyparts"
    names = change.new.names
    if names != change.old.names:
        editor.set(["uniquebodyparts" if unique else key], names)

    bones = [strings(bone) for bone in config.get("skeleton") or []]
    of_others = [
        [change.renamed.get(part, part) for part in bone]
        for bone in bones
        if not set(bone) <= set(change.old.names) and set(bone).isdisjoint(change.removed)
    ]
    skeleton = [*([names[a], names[b]] for a, b in change.new.edges), *of_others]
    if sorted(skeleton) != sorted(bones):
        editor.set(["skeleton"], skeleton)
