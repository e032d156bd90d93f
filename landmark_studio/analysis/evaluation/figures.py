"""The papers' tables and plots as plain data, which terminal, report and window each draw.

`group` names a group of landmarks, and `subset` a subset of the objects, as in `Evaluation`.
"""

from collections.abc import Sequence

import numpy as np

from landmark_studio.analysis.evaluation.predictions import AFTER_BILBO, AS_GIVEN
from landmark_studio.analysis.evaluation.scores import ALL, Evaluation, Score
from landmark_studio.analysis.reports.charts import Chart, Curve
from landmark_studio.analysis.reports.tables import Cell, Table
from landmark_studio.labels.matching import finite_mean
from landmark_studio.locate import METHOD_BY_NAME
from landmark_studio.locate.basics.arrays import Doubles, Indices

SCORE_COLUMNS = ("mean", "median", "RMS", "failed %", "missed")

# The error axis of a cumulative chart reaches a little beyond most of the worst method's errors.
_SHOWN_PERCENTILE = 95
_AXIS_MARGIN = 1.2
_PCK_AXIS_FACTOR = 2  # on the threshold, which so lies in the middle of the chart
_PCK_STEPS = 100

# For each method that corrects another, the one that it starts from.
_CORRECTS = {name: method.corrects for name, method in METHOD_BY_NAME.items() if method.corrects}
_CORRECTS[AFTER_BILBO] = AS_GIVEN


def captions(evaluation: Evaluation) -> list[str]:
    """Return sentences that say what the figures mean, and what they leave out."""
    objects = len(evaluation.measurable())
    points = len(evaluation.points.scheme)
    meaning = (
        f"Errors in {evaluation.unit}, over {objects} objects and {points} points. An object "
        f"fails if it is missed or its mean error is above {evaluation.measure.failure:g}."
    )
    return [meaning, *evaluation.all_notes]


def method_table(evaluation: Evaluation, subset: str = ALL, group: str = ALL) -> Table:
    """Tabulate each method's score, and its mean error on each group of landmarks (Table IV)."""
    groups = {name: points for name, points in evaluation.groups.items() if name != ALL}
    rows = []
    for method, errors in evaluation.errors.items():
        score = evaluation.score(errors, evaluation.groups[group], subset)
        by_group = [evaluation.score(errors, points, subset).mean for points in groups.values()]
        rows.append([method, *_score_cells(score), *by_group])
    return Table("Methods", ["method", *SCORE_COLUMNS, *groups], rows)


def subset_table(evaluation: Evaluation, group: str = ALL) -> Table:
    """Tabulate each method's mean error on each subset of the objects."""
    points = evaluation.groups[group]
    rows = []
    for subset in evaluation.subsets:
        objects = len(evaluation.measurable(points, subset))
        rows.append([subset, objects, *_mean_by_method(evaluation, points, subset)])
    return Table("Mean error by subset", ["subset", "objects", *evaluation.errors], rows)


def landmark_table(evaluation: Evaluation, subset: str = ALL) -> Table:
    """Tabulate each method's mean error on each landmark."""
    rows = [
        [name, *_mean_by_method(evaluation, [index], subset)]
        for index, name in enumerate(evaluation.points.scheme.names)
    ]
    return Table("Mean error by landmark", ["landmark", *evaluation.errors], rows)


def pass_table(evaluation: Evaluation, subset: str = ALL) -> Table:
    """Tabulate the mean error on each group of landmarks after each TROLL pass (Table III)."""
    groups = evaluation.groups
    rows: list[list[Cell]] = []
    for number, errors in enumerate(evaluation.pass_errors, 1):
        by_group = [evaluation.score(errors, points, subset).mean for points in groups.values()]
        rows.append([number, *by_group])
    return Table("Mean error after each TROLL pass", ["pass", *groups], rows)


def worst_first(
    evaluation: Evaluation, method: str, group: str = ALL, subset: str = ALL
) -> Indices:
    """Return the objects' rows: first those that `method` missed, then by falling error."""
    rows = evaluation.measurable(evaluation.groups[group], subset)
    errors = _object_errors(evaluation, method, rows, group)
    return rows[np.argsort(-np.nan_to_num(errors, nan=np.inf), kind="stable")]


def object_table(
    evaluation: Evaluation, rows: Indices, group: str = ALL, missed: Cell = "missed"
) -> Table:
    """Tabulate each method's error on these objects, with the best method first."""
    methods = sorted(evaluation.errors, key=lambda method: method != evaluation.best_method)
    columns = [_object_errors(evaluation, method, rows, group) for method in methods]
    table_rows: list[list[Cell]] = []
    for row, *errors in zip(rows, *columns, strict=True):
        cells: list[Cell] = [missed if np.isnan(error) else float(error) for error in errors]
        table_rows.append([evaluation.images[row], evaluation.instances[row], *cells])
    return Table("Worst objects", ["image", "instance", *methods], table_rows)


def cumulative_chart(evaluation: Evaluation, group: str = ALL, subset: str = ALL) -> Chart:
    """Plot for each method the share of the objects whose error is at most x (Fig. 15).

    A curve stops short of 100% by the share of the objects that were missed.
    """
    rows = evaluation.measurable(evaluation.groups[group], subset)
    curves = []
    for method in evaluation.errors:
        errors = _object_errors(evaluation, method, rows, group)
        order = _rising_order(errors)
        percentages = np.arange(1, len(order) + 1) * 100 / max(len(rows), 1)
        curves.append(Curve(method, errors[order], percentages, rows[order]))
    reaches = [np.percentile(curve.x, _SHOWN_PERCENTILE) for curve in curves if len(curve.x)]
    x_limit = _AXIS_MARGIN * float(max(reaches, default=0)) or 1
    title = _title("Cumulative error", group, subset)
    return Chart(title, "mean error", "% of objects", curves, x_range=(0, x_limit))


def pck_chart(evaluation: Evaluation, group: str = ALL, subset: str = ALL) -> Chart:
    """Plot for each method the share of the labelled points whose error is at most x."""
    points = evaluation.groups[group]
    cells = np.ix_(evaluation.measurable(points, subset), points)
    labelled = max(int(evaluation.is_labelled[cells].sum()), 1)
    x_limit = _PCK_AXIS_FACTOR * evaluation.measure.pck or 1
    x = np.linspace(0, x_limit, _PCK_STEPS + 1)
    curves = []
    for method, errors in evaluation.errors.items():
        correct = np.searchsorted(np.sort(errors[cells], axis=None), x, side="right")
        curves.append(Curve(method, x, 100 * correct / labelled))
    title = _title("Correct points (PCK)", group, subset)
    return Chart(title, "error", "% of points", curves, x_range=(0, x_limit))


def improvement_chart(evaluation: Evaluation, group: str = ALL, subset: str = ALL) -> Chart:
    """Plot how much error each correcting method removes from each object, sorted (Fig. 18).

    A method has a curve only if the one that it corrects was evaluated too.
    """
    rows = evaluation.measurable(evaluation.groups[group], subset)
    curves = []
    for method, base in _CORRECTS.items():
        if method in evaluation.errors and base in evaluation.errors:
            before = _object_errors(evaluation, base, rows, group)
            gains = before - _object_errors(evaluation, method, rows, group)
            order = _rising_order(gains)
            percentages = np.linspace(0, 100, len(order))
            curves.append(Curve(f"{method} over {base}", percentages, gains[order], rows[order]))
    title = _title("Sorted improvement", group, subset)
    x_label = "% of objects, from harmed to helped"
    return Chart(title, x_label, "error removed", curves, x_range=(0, 100))


def _score_cells(score: Score) -> list[Cell]:
    """Return the cells under `SCORE_COLUMNS`."""
    failed = None if score.failure_rate is None else 100 * score.failure_rate
    return [score.mean, score.median, score.rms, failed, score.missed]


def _mean_by_method(evaluation: Evaluation, points: Sequence[int], subset: str) -> list[Cell]:
    return [evaluation.score(errors, points, subset).mean for errors in evaluation.errors.values()]


def _object_errors(evaluation: Evaluation, method: str, rows: Indices, group: str) -> Doubles:
    """Return the mean error of each of these objects; NaN for one that was missed."""
    return finite_mean(evaluation.errors[method][rows][:, evaluation.groups[group]])


def _rising_order(values: Doubles) -> Indices:
    """Return the indices that sort the values, without those of NaN."""
    return np.argsort(values)[: np.isfinite(values).sum()]


def _title(what: str, group: str, subset: str) -> str:
    return ", ".join([what, *(name for name in (group, subset) if name != ALL)])
