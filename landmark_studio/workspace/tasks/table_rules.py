"""What the rows of a point table do to the instances of one image."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from landmark_studio.errors import StudioError
from landmark_studio.formats.point_table import PointRow
from landmark_studio.labels import Author, Instance, Instances, Scheme, State
from landmark_studio.labels.matching import match_shapes
from landmark_studio.workspace.merge import taking

TABLE_ROUNDING = 1e-6  # pixels; a table has six decimals
STALE = 0.51  # pixels between a label and an audit's record of it, which may have been rounded

_KEPT = "predicted points left as labelled; --replace takes them"
_UNMATCHED = "predicted instances match no label in a labelled image; --replace adds them"
_STALE = "proposals are for labels that have changed since the audit; --replace takes them"


class TableRules:
    def __init__(self, table: Path, scheme: Scheme, proposed: bool, replace: bool) -> None:
        self.table, self.scheme, self.proposed, self.replace = table, scheme, proposed, replace
        self._indices = {name: index for index, name in enumerate(scheme.names)}
        # A spreadsheet drops the leading zeros of names that are numbers.
        self._numbers = {int(name): i for name, i in self._indices.items() if name.isdecimal()}
        self._skipped = Counter[str]()

    def applied(self, old: Instances, rows: Sequence[PointRow]) -> Instances:
        if self.proposed:
            return self._by_number(old, [new for row in rows if (new := self._proposal(old, row))])
        given = [row for row in rows if not _is_predicted(row)]
        return self._by_position(self._by_number(old, given), list(filter(_is_predicted, rows)))

    def skipped(self) -> list[str]:
        return [f"{count:,} {why}" for why, count in self._skipped.items() if count]

    def _by_number(self, old: Instances, rows: Sequence[PointRow]) -> Instances:
        instances = list(old)
        for number, (given, listed, row) in self._instances(rows).items():
            if number > len(instances):
                cause = f"{row.image.name} has no instance {number}; the next is {len(instances)}"
                raise self._error(row, cause)
            if number == len(instances):
                instances.append(Instance.empty(len(self.scheme)))
            was = instances[number]
            same = (np.abs(given.points - was.points) <= TABLE_ROUNDING).all(axis=1)
            given = taking(given, same, was).marked(same, given.states[same])  # type: ignore[arg-type]
            instances[number] = taking(was, listed, given)
        return tuple(instances)

    def _by_position(self, old: Instances, rows: Sequence[PointRow]) -> Instances:
        found = [instance for instance, _, _ in self._instances(rows).values()]
        matches = match_shapes([one.points for one in old], [one.points for one in found])
        spare = [number for number in range(len(found)) if number not in matches]
        instances = []
        for was, match in zip(old, matches, strict=True):
            if match is None and spare and not was.present.any():
                match = spare.pop(0)
            if match is not None:
                taken = found[match].present & (self.replace | ~was.present)
                self._skipped[_KEPT] += int((found[match].present & ~taken).sum())
                was = was.placed(taken, found[match].points[taken], Author.ACCEPTED)
            instances.append(was)
        # What the labeller passed over is as likely a false find as a gap.
        if self.replace or not any(one.present.any() for one in old):
            return *instances, *(found[number] for number in spare)
        self._skipped[_UNMATCHED] += len(spare)
        return tuple(instances)

    def _proposal(self, old: Instances, row: PointRow) -> PointRow | None:
        """The row with its proposal in place of its label."""
        if not {"proposed_x", "proposed_y"} <= row.extra.keys():
            raise self._error(row, "--proposed needs the columns proposed_x and proposed_y")
        cells = [row.extra[name].replace(",", ".") for name in ("proposed_x", "proposed_y")]
        try:
            x, y = (float(cell) for cell in cells) if any(cells) else (np.nan, np.nan)
        except ValueError:
            raise self._error(row, "proposed_x or proposed_y is not a number") from None
        if not np.isfinite([x, y]).all():
            return None
        index = self._index(row)
        # The label's position finds its instance even if others have come or gone since.
        numbers = sorted(range(len(old)), key=lambda number: number != row.instance)
        for number in numbers:
            at = old[number].points[index]
            if np.allclose(at, (row.x, row.y), rtol=0, atol=STALE, equal_nan=True):
                return row._replace(instance=number, x=x, y=y, state=_placed(old[number], index))
        if self.replace:
            return row._replace(x=x, y=y, state=row.state or State.VISIBLE)
        self._skipped[_STALE] += 1
        return None

    def _instances(
        self, rows: Sequence[PointRow]
    ) -> dict[int, tuple[Instance, list[int], PointRow]]:
        """By number: the points given, their indices, and a row to name in a message."""
        groups: dict[int, dict[int, PointRow]] = {}
        for row in rows:
            first = groups.setdefault(row.instance, {}).setdefault(self._index(row), row)
            if first is not row and repr(first[4:7]) != repr(row[4:7]):
                raise self._error(row, f"line {first.line} gives the same point differently")
        result = {}
        for number, group in sorted(groups.items()):
            values, listed = np.zeros((len(self.scheme), 3)), list(group)
            values[listed] = [(row.x, row.y, row.state) for row in group.values()]
            row = group[listed[0]]
            author = Author.ACCEPTED if self.proposed or _is_predicted(row) else Author.USER
            result[number] = Instance.of(values[:, :2], values[:, 2], author), listed, row
        return result

    def _index(self, row: PointRow) -> int:
        name = row.landmark
        if name in self._indices:
            return self._indices[name]
        if name.isdecimal() and int(name) in self._numbers and not _is_predicted(row):
            return self._numbers[int(name)]
        if not name and row.index is not None and row.index < len(self.scheme):
            return row.index
        cause = f"{self.scheme.title} has no landmark {name or row.index!r}"
        raise self._error(row, f"{cause}, so the table is of another scheme")

    def _error(self, row: PointRow, cause: str) -> StudioError:
        return StudioError(f"{self.table}, line {row.line}: {cause}")


def _is_predicted(row: PointRow) -> bool:
    return row.extra.get("source", "").lower() == "model"


def _placed(instance: Instance, index: int) -> State:
    return State(instance.states[index]) or State.VISIBLE
