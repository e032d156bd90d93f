"""Reading the fixes in an audit's table, and finding the instances that they are for.

An instance is known by where the audit saw its points. That works even if others have come or gone.
"""

from collections import Counter
from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.audit.report import Reason
from landmark_studio.assist.review.fixes import has_twin
from landmark_studio.formats.point_table import PointRow
from landmark_studio.labels import Instance, State
from landmark_studio.tasks.apply.numbering import Numberings
from landmark_studio.tasks.apply.rows import RowReader
from landmark_studio.tasks.apply.skipping import SkipReason
from landmark_studio.tasks.audit_table import ADDED, REMOVED

AUDIT_ROUNDING = 0.51  # pixels that a save may have moved a label since the audit saw it
_POSITION_COLUMNS = ("proposed_x", "proposed_y")
_STATES = {state.name.lower(): state for state in State}


class TableFixes(NamedTuple):
    """The fixes for one image. Its rows hold the proposals in place of the labels."""

    points: list[PointRow]  # each with its instance's present number
    removed_keys: list[int]
    added: list[PointRow]


def is_of_unlabelled_object(row: PointRow) -> bool:
    return _proposed_word(row) == ADDED


def _proposed_word(row: PointRow) -> str:
    return row.extra.get("proposed_state", "").lower()


class AuditRows:
    """Reads the rows of one image, and counts in `skipped` the fixes that are out of date.

    With `replace`, fixes overrule labels that have changed since the audit.
    """

    def __init__(
        self, reader: RowReader, numberings: Numberings, replace: bool, skipped: Counter[SkipReason]
    ) -> None:
        self._reader = reader
        self._numberings = numberings
        self._instances = numberings.instances
        self._replace = replace
        self._skipped = skipped

    def fixes(self, rows: Sequence[PointRow]) -> TableFixes:
        fixes = TableFixes([], [], [])
        by_number: dict[int, list[PointRow]] = {}
        for row in rows:
            if not is_of_unlabelled_object(row):
                by_number.setdefault(row.instance, []).append(row)
            elif position := self._proposed_position(row):
                fixes.added.append(row._replace(x=position[0], y=position[1], state=State.VISIBLE))
        for its_rows in by_number.values():
            self._read_instance(its_rows, fixes)
        return fixes

    def _read_instance(self, rows: Sequence[PointRow], fixes: TableFixes) -> None:
        """Add to `fixes` what the rows of one instance propose."""
        if rows[0].extra.get("reason") == Reason.SWITCH:  # its fix is of all the later frames
            self._skipped[SkipReason.SWITCH] += 1
        proposing = [row for row in rows if self._proposes(row)]
        if not proposing:
            return
        removes = any(_proposed_word(row) == REMOVED for row in proposing)
        if removes and not any(has_twin(one, self._instances) for one in self._instances):
            self._skipped[SkipReason.NO_TWIN] += 1
            return
        number = self._find_instance(rows)
        if number is None and self._replace:
            number = self._checked_number(proposing)
        if number is None:
            self._pass_over(proposing, self._instances)
            return
        instance = self._instances[number]
        fresh = [row for row in proposing if self._replace or self._is_unchanged(row, instance)]
        self._pass_over([row for row in proposing if row not in fresh], [instance])
        if not removes:
            fixes.points.extend(self._as_proposed(row, number) for row in fresh)
        elif len(fresh) == len(proposing) and instance.key not in fixes.removed_keys:
            fixes.removed_keys.append(instance.key)

    def _pass_over(self, rows: Sequence[PointRow], instances: Sequence[Instance]) -> None:
        """Count rows whose label has changed. It is that of one of these `instances`."""
        for row in rows:
            is_applied = any(self._is_as_proposed(row, instance) for instance in instances)
            self._skipped[SkipReason.APPLIED if is_applied else SkipReason.STALE] += 1

    def _is_as_proposed(self, row: PointRow, instance: Instance) -> bool:
        word = _proposed_word(row)
        state = instance.states[self._reader.landmark_index(row)]
        x, y = self._proposed_position(row) or (nan, nan)
        has_state = not word or _STATES.get(word) == state
        return has_state and self._is_at_label(row._replace(x=x, y=y), instance)

    def _proposes(self, row: PointRow) -> bool:
        word = _proposed_word(row)
        if word not in ("", REMOVED, *_STATES):
            words = ", ".join([*_STATES, REMOVED, ADDED])
            raise self._reader.error(row, f"proposed_state is none of {words}")
        has_position = self._proposed_position(row) is not None
        return has_position or word == REMOVED or _STATES.get(word) is State.MISSING

    def _proposed_position(self, row: PointRow) -> tuple[float, float] | None:
        if any(column not in row.extra for column in _POSITION_COLUMNS):
            raise self._reader.error(row, "--proposed needs the columns proposed_x and proposed_y")
        cells = [row.extra[column].replace(",", ".") for column in _POSITION_COLUMNS]
        if not any(cells):
            return None
        try:
            x, y = map(float, cells)
        except ValueError:
            raise self._reader.error(row, "proposed_x or proposed_y is not a number") from None
        return (x, y) if np.isfinite([x, y]).all() else None

    def _as_proposed(self, row: PointRow, number: int) -> PointRow:
        """Rewrite a row to hold its proposal, and its instance's present number."""
        x, y = self._proposed_position(row) or (nan, nan)
        state = _STATES.get(_proposed_word(row))
        if state is None:  # a missing point becomes visible, and an occluded one stays occluded
            before = State(self._instances[number].states[self._reader.landmark_index(row)])
            state = State.VISIBLE if before is State.MISSING else before
        return row._replace(instance=number, x=x, y=y, state=state)

    def _find_instance(self, rows: Sequence[PointRow]) -> int | None:
        """Find the number of the instance that has these rows' points where the audit saw them.

        Rows without a proposal count most, since a point that is exchanged may have gone to
        another instance by now. Of equals, the rows' own number is taken.
        """
        own = rows[0].instance
        placed = [row for row in rows if row.state is not State.MISSING]
        if not placed:
            is_only = own == 0 and len(self._instances) == 1
            return own if is_only else None
        staying = [row for row in placed if not self._proposes(row)]

        def evidence(number: int) -> tuple[int, int, bool]:
            instance = self._instances[number]
            return (
                sum(self._is_at_label(row, instance) for row in staying),
                sum(self._is_at_label(row, instance) for row in placed),
                number == own,
            )

        best = max(range(len(self._instances)), key=evidence, default=None)
        return best if best is not None and evidence(best)[1] > 0 else None

    def _checked_number(self, rows: Sequence[PointRow]) -> int:
        """Return the rows' number, if the nearest labels agree on which instance they mean."""
        for row in rows:
            index = self._reader.landmark_index(row)
            distances = [np.hypot(*(one.points[index] - (row.x, row.y))) for one in self._instances]
            is_known = self._numberings.export_counts_alike and row.instance < len(distances)
            if not is_known or np.less(distances, distances[row.instance]).any():
                cause = "the image's instances have changed since the audit"
                raise self._reader.image_error([row], cause)
        return rows[0].instance

    def _is_at_label(self, row: PointRow, instance: Instance) -> bool:
        position = instance.points[self._reader.landmark_index(row)]
        return np.allclose(position, (row.x, row.y), rtol=0, atol=AUDIT_ROUNDING, equal_nan=True)

    def _is_unchanged(self, row: PointRow, instance: Instance) -> bool:
        """Whether the point is as the audit saw it, in all that the row would change."""
        has_same_state = instance.states[self._reader.landmark_index(row)] == row.state
        return self._is_at_label(row, instance) and (has_same_state or not _proposed_word(row))
