"""Sentences on what is uneven in a DeepLabCut project, or is there but not shown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from landmark_studio.formats.builtin.dlc.config import columns_of
from landmark_studio.formats.builtin.dlc.files import CONFIG_NAME
from landmark_studio.formats.builtin.dlc.grid import Key
from landmark_studio.formats.builtin.dlc.table import DlcTable
from landmark_studio.support.wording import counted, listed, printable

NOT_FOR_TRAINING = (
    "These are a model's predictions, which DeepLabCut never trains on. Corrections reach training "
    "only in a CollectedData table: open their folder, where they are proposals for that."
)

_MOST_NAMED = 5


def table_remarks(
    tables: Sequence[DlcTable], wanted: Sequence[Key], config: Mapping[str, Any]
) -> Iterator[str]:
    """Say how the tables differ from the columns that are `wanted`, and from each other."""
    for table in tables:
        if table.other_headings:
            headings = _listed(table.other_headings)
            yield f"{_name(table)} has further columns, which are kept as they are: {headings}."
    if lacking := [table for table in tables if table.lacking(wanted)]:
        parts = _listed(_part(column) for table in lacking for column in table.lacking(wanted))
        yield f"{_which(lacking)} no columns yet for {parts}. A save adds them when needed."
    if reordered := [table for table in tables[1:] if _order_differs(table, tables[0])]:
        first = _name(tables[0])
        yield f"{_which(reordered)} another order of columns than {first}; names decide."

    if in_config := set(map(_part, columns_of(config))):
        parts_in_tables = (_part(column) for table in tables for column in table.grid.columns)
        if unlisted := [part for part in parts_in_tables if part not in in_config]:
            yield f"{CONFIG_NAME} does not list {_listed(unlisted)}, which training passes over."
        scorer = printable(str(config.get("scorer")))
        if foreign := [table for table in tables if printable(table.scorer) != scorer]:
            cause = "so training passes over these labels"
            yield f"{_which(foreign)} another scorer than {scorer} of {CONFIG_NAME}, {cause}."


def hidden_row_remarks(
    tables: Sequence[DlcTable], table_shown: Callable[[str], DlcTable]
) -> Iterator[str]:
    """Say which tables have rows for images whose labels are taken from another."""
    for table in tables:
        if hidden := [image for image in table.image_names() if table_shown(image) is not table]:
            yield (
                f"{_name(table)} has rows for {counted(len(hidden), 'image')}, such as "
                f"{hidden[0]}, that {_name(table_shown(hidden[0]))} has too. They are not shown."
            )


def _order_differs(one: DlcTable, other: DlcTable) -> bool:
    ones = [name[1:] for name in one.header.names.values()]
    others = [name[1:] for name in other.header.names.values()]
    shared = set(ones) & set(others)
    return [key for key in ones if key in shared] != [key for key in others if key in shared]


def _part(column: Key) -> str:
    """Name a column's body part, with its individual if it has one."""
    return printable("/".join(column[1:-1]))


def _name(table: DlcTable) -> str:
    path: Path = table.text.path
    return f"{path.parent.name}/{path.name}"


def _which(tables: Sequence[DlcTable]) -> str:
    """Begin a sentence on what these tables have."""
    if len(tables) == 1:
        return f"{_name(tables[0])} has"
    return f"{counted(len(tables), 'table')}, such as {_name(tables[0])}, have"


def _listed(names: Iterable[str]) -> str:
    return listed(list(dict.fromkeys(names)), _MOST_NAMED)
