"""What the rows of a point table do to the instances of one image."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from landmark_studio.formats.point_table import PointRow
from landmark_studio.formats.source import Source
from landmark_studio.labels import Author, Instance, Instances, State
from landmark_studio.labels.differences import by_key, taking
from landmark_studio.labels.matching import match_shapes
from landmark_studio.support.errors import StudioError
from landmark_studio.tasks.apply.numbering import TABLE_ROUNDING, InDoubt, Numberings, Targets

STALE = 0.51  # pixels between a label and an audit's record of it, which may have been rounded

_KEPT = "predicted points left as labelled; --replace takes them"
_UNMATCHED = "predicted instances match no label in a labelled image; --replace adds them"
_STALE = "proposals are for labels that have changed since the audit; --replace takes them"
_WAITING = "predicted instances could belong to any of several records without points"
_NAMELESS = "predicted instances name no individual; add a column track"

_Given = dict[int, tuple[Instance, list[int], PointRow]]
"""By number: the points given, their indices, and a row to name in a message."""


class TableRules:
    def __init__(self, table: Path, source: Source, proposed: bool, replace: bool) -> None:
        self.table, self.source, self.scheme = table, source, source.scheme
        self.proposed, self.replace = proposed, replace
        self._indices = {name: index for index, name in enumerate(self.scheme.names)}
        # A spreadsheet drops the leading zeros of names that are numbers.
        self._numbers = {int(name): i for name, i in self._indices.items() if name.isdecimal()}
        self._skipped = Counter[str]()

    def applied(self, numberings: Numberings, rows: Sequence[PointRow]) -> Instances:
        old = numberings.instances
        if self.proposed:
            placed = [new for row in rows if (new := self._proposal(numberings, row))]
            keys: Targets = {number: one.key for number, one in enumerate(old)}
            return self._by_number(old, self._instances(placed), keys)
        given = self._instances([row for row in rows if not _is_predicted(row)])
        try:
            targets = numberings.targets({number: each[0] for number, each in given.items()})
        except InDoubt as doubt:
            named = [row for row in rows if row.instance in doubt.numbers]
            raise self._refusal(named, doubt.cause) from None
        instances = self._by_number(old, given, targets)
        unnamed = [n for n in given if targets[n] is None and not given[n][0].track]
        if unnamed and len(self._free_tracks(instances)) > 1:
            cause = f"add a column track that says which of {', '.join(self.source.tracks)} it is"
            raise self._refusal([row for row in rows if row.instance in unnamed], cause)
        return self._by_position(instances, list(filter(_is_predicted, rows)))

    def skipped(self) -> list[str]:
        return [f"{count:,} {why}" for why, count in self._skipped.items() if count]

    def _by_number(self, old: Instances, given: _Given, targets: Targets) -> Instances:
        instances = by_key(old)
        for number, (points, listed, _) in given.items():
            key = targets[number]
            was = points.marked(listed, State.MISSING) if key is None else instances[key]
            same = (np.abs(points.points - was.points) <= TABLE_ROUNDING).all(axis=1)
            points = taking(points, same, was).marked(same, points.states[same])  # type: ignore[arg-type]
            instances[was.key] = taking(was, listed, points)
        return tuple(instances.values())

    def _free_tracks(self, instances: Instances) -> set[str]:
        return set(self.source.tracks) - {one.track for one in instances}

    def _by_position(self, old: Instances, rows: Sequence[PointRow]) -> Instances:
        found = [instance for instance, _, _ in self._instances(rows).values()]
        matches = match_shapes([one.points for one in old], [one.points for one in found])
        spare = [number for number in range(len(found)) if number not in matches]
        waiting, instances = sum(not one.present.any() for one in old), []
        if spare and waiting and (waiting, len(spare)) != (1, 1):
            self._skipped[_WAITING] += len(spare)
            spare = []
        for was, match in zip(old, matches, strict=True):
            if spare and not was.present.any():
                match = spare.pop()
            if match is not None:
                taken = found[match].present & (self.replace | ~was.present)
                self._skipped[_KEPT] += int((found[match].present & ~taken).sum())
                was = was.placed(taken, found[match].points[taken], Author.ACCEPTED)
            instances.append(was)
        # What the labeller passed over is as likely a false find as a gap.
        if self.replace or not any(one.present.any() for one in old):
            added = [found[number] for number in spare]
            if len(self._free_tracks((*old, *added))) > 1:
                self._skipped[_NAMELESS] += sum(not one.track for one in added)
                added = [one for one in added if one.track]
            return *instances, *added
        self._skipped[_UNMATCHED] += len(spare)
        return tuple(instances)

    def _proposal(self, numberings: Numberings, row: PointRow) -> PointRow | None:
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
        index, old = self._index(row), numberings.instances
        # The label's position finds its instance even if others have come or gone since.
        numbers = sorted(range(len(old)), key=lambda number: number != row.instance)
        for number in numbers:
            at = old[number].points[index]
            if np.allclose(at, (row.x, row.y), rtol=0, atol=STALE, equal_nan=True):
                return row._replace(instance=number, x=x, y=y, state=_placed(old[number], index))
        if self.replace:
            # Only where the number and the nearest label agree on the instance.
            gaps = [np.hypot(*(one.points[index] - (row.x, row.y))) for one in old]
            is_counted = numberings.as_exported == [one.key for one in old]
            if (
                not is_counted
                or row.instance >= len(old)
                or np.less(gaps, gaps[row.instance]).any()
            ):
                raise self._refusal([row], "the image's instances have changed since the audit")
            return row._replace(x=x, y=y, state=row.state or State.VISIBLE)
        self._skipped[_STALE] += 1
        return None

    def _instances(self, rows: Sequence[PointRow]) -> _Given:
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
            tracks = {each.extra.get("track") for each in group.values()} - {None, ""}
            if len(tracks) > 1:
                raise self._refusal(list(group.values()), "one instance has several tracks")
            track = tracks.pop() if tracks and self.source.holds_tracks else None
            if track and self.source.tracks and track not in self.source.tracks:
                raise self._error(row, f"the set has no individual {track!r}")
            instance = Instance.of(values[:, :2], values[:, 2], author, track=track)
            result[number] = instance, listed, row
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

    def _refusal(self, rows: Sequence[PointRow], cause: str) -> StudioError:
        lines = ", ".join(str(row.line) for row in rows[:8]) + (" and more" if rows[8:] else "")
        word = "lines" if rows[1:] else "line"
        return StudioError(f"{self.table}, {word} {lines}: in {rows[0].image.name}, {cause}")

    def _error(self, row: PointRow, cause: str) -> StudioError:
        return StudioError(f"{self.table}, line {row.line}: {cause}")


def _is_predicted(row: PointRow) -> bool:
    return row.extra.get("source", "").lower() == "model"


def _placed(instance: Instance, index: int) -> State:
    return State(instance.states[index]) or State.VISIBLE
