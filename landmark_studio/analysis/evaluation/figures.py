"""The papers' tables and plots as plain data, for the terminal, the report and the window."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.evaluation.scores import ALL, Evaluation, Score
from landmark_studio.labels.matching import known_mean
from landmark_studio.locate import METHOD_BY_NAME

Cell = str | int | float | None
MOST_POINTS = 500  # of a curve that is drawn
SCORE_COLUMNS = ("mean", "median", "RMS", "failed %", "missed")

# Each stage that corrects another, and the stage it starts from (Fig. 18).
IMPROVES = {
    **{name: method.corrects for name, method in METHOD_BY_NAME.items() if method.corrects},
    "predictions-bilbo": "predictions",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def lines(self) -> list[str]:
        """As aligned text, never cut to a terminal's width."""
        texts = [self.header, *([cell_text(cell) for cell in row] for row in self.rows)]
        first, *widths = (max(map(len, column)) for column in zip(*texts, strict=True))
        return [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in texts
        ]


@dataclass(frozen=True)
class Curve:
    name: str
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    rows: NDArray[np.intp] | None = None  # the evaluation's object at each point

    def thinned(self, limit: float = np.inf) -> Curve:
        """Few enough points to draw quickly. A rising curve is ended where x reaches `limit`."""
        count = min(int(np.searchsorted(self.x, limit)) + 1, len(self.x))
        kept = np.linspace(0, count - 1, min(count, MOST_POINTS)).astype(int)
        x, y = self.x[kept], self.y[kept]
        if len(x) > 1 and x[-1] > limit:
            x[-1], y[-1] = limit, y[-2]
        return Curve(self.name, x, y, None if self.rows is None else self.rows[kept])


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    x_range: tuple[float, float] | None = None
    x_ticks: Mapping[float, str] | None = None  # for settings that were tried: drawn with markers


def cell_text(cell: Cell) -> str:
    return "–" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)


def score_cells(score: Score) -> list[Cell]:
    failed = None if score.failure_rate is None else 100 * score.failure_rate
    return [score.mean, score.median, score.rms, failed, score.missed]


def captions(evaluation: Evaluation) -> list[str]:
    """What the figures mean, and what they leave out."""
    objects, points = len(evaluation.measurable()), len(evaluation.points.scheme)
    return [
        f"Errors in {evaluation.unit}, over {objects} objects and {points} points. An object "
        f"fails if it is missed or its mean error is above {evaluation.measure.failure:g}.",
        *evaluation.all_notes,
    ]


def method_table(evaluation: Evaluation, subset: str = ALL, group: str = ALL) -> Table:
    """Table IV: each method's errors, then its mean error on each group of landmarks."""
    groups = {name: points for name, points in evaluation.groups.items() if name != ALL}
    rows = [
        [
            method,
            *score_cells(evaluation.score(errors, evaluation.groups[group], subset)),
            *(evaluation.score(errors, points, subset).mean for points in groups.values()),
        ]
        for method, errors in evaluation.errors.items()
    ]
    return Table("Methods", ["method", *SCORE_COLUMNS, *groups], rows)


def subset_table(evaluation: Evaluation, group: str = ALL) -> Table:
    points = evaluation.groups[group]
    rows = [
        [
            subset,
            len(evaluation.measurable(points, subset)),
            *(evaluation.score(e, points, subset).mean for e in evaluation.errors.values()),
        ]
        for subset in evaluation.subsets
    ]
    return Table("Mean error by subset", ["subset", "objects", *evaluation.errors], rows)


def landmark_table(evaluation: Evaluation, subset: str = ALL) -> Table:
    rows = [
        [name, *(evaluation.score(e, [index], subset).mean for e in evaluation.errors.values())]
        for index, name in enumerate(evaluation.points.scheme.names)
    ]
    return Table("Mean error by landmark", ["landmark", *evaluation.errors], rows)


def pass_table(evaluation: Evaluation, subset: str = ALL) -> Table:
    """Table III."""
    groups = evaluation.groups
    rows: list[list[Cell]] = [
        [number, *(evaluation.score(errors, group, subset).mean for group in groups.values())]
        for number, errors in enumerate(evaluation.pass_errors, 1)
    ]
    return Table("Mean error after each TROLL pass", ["pass", *groups], rows)


def worst_first(
    evaluation: Evaluation, method: str, group: str = ALL, subset: str = ALL
) -> NDArray[np.intp]:
    """The rows of the objects: those that `method` missed, then by falling error."""
    rows, errors = _object_errors(evaluation, method, group, subset)
    return rows[np.argsort(-np.nan_to_num(errors, nan=np.inf), kind="stable")]


def object_table(evaluation: Evaluation, rows: NDArray[np.intp], group: str = ALL) -> Table:
    """Each method's error on these objects, the best method first."""
    points = evaluation.groups[group]
    methods = sorted(evaluation.errors, key=lambda method: method != evaluation.best_method)
    columns = [known_mean(evaluation.errors[method][rows][:, points]) for method in methods]
    cells: list[list[Cell]] = [
        [
            evaluation.images[row],
            evaluation.instances[row],
            *("missed" if np.isnan(error) else float(error) for error in errors),
        ]
        for row, *errors in zip(rows, *columns, strict=True)
    ]
    return Table("Worst objects", ["image", "instance", *methods], cells)


def cumulative_chart(evaluation: Evaluation, group: str = ALL, subset: str = ALL) -> Chart:
    """Fig. 15. A curve stops short of 100% by the share of missed objects."""
    curves = []
    for method in evaluation.errors:
        rows, errors = _object_errors(evaluation, method, group, subset)
        order = np.argsort(errors)[: np.isfinite(errors).sum()]
        shares = np.arange(1, len(order) + 1) * 100 / max(len(rows), 1)
        curves.append(Curve(method, errors[order], shares, rows[order]))
    reach = max((np.percentile(curve.x, 95) for curve in curves if len(curve.x)), default=0)
    title = "Cumulative error" + _scope(group, subset)
    return Chart(title, "mean error", "% of objects", curves, (0, 1.2 * float(reach) or 1))


def improvement_chart(evaluation: Evaluation, group: str = ALL, subset: str = ALL) -> Chart:
    """Fig. 18. Without curves if no method was run together with the one it corrects."""
    curves = []
    for method, base in IMPROVES.items():
        if method in evaluation.errors and base in evaluation.errors:
            rows, before = _object_errors(evaluation, base, group, subset)
            gains = before - _object_errors(evaluation, method, group, subset)[1]
            order = np.argsort(gains)[: np.isfinite(gains).sum()]
            shares = np.linspace(0, 100, len(order))
            curves.append(Curve(f"{method} over {base}", shares, gains[order], rows[order]))
    title = "Sorted improvement" + _scope(group, subset)
    return Chart(title, "% of objects, from harmed to helped", "error removed", curves, (0, 100))


def _object_errors(
    evaluation: Evaluation, method: str, group: str, subset: str
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    points = evaluation.groups[group]
    rows = evaluation.measurable(points, subset)
    return rows, known_mean(evaluation.errors[method][rows][:, points])


def _scope(group: str, subset: str) -> str:
    return "".join(f", {name}" for name in (group, subset) if name != ALL)
