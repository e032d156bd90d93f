"""Works out the table and the chart that the Evaluation panel shows. No widget is involved."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.benchmark_tables import agreement_table, difference_table
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.reports.charts import Chart
from landmark_studio.analysis.reports.tables import Table
from landmark_studio.labels.matching import finite_mean
from landmark_studio.support.progress import Progress

MOST_WORST_ROWS = 1000
CHARTS = {
    "Cumulative error": figures.cumulative_chart,
    "Improvement": figures.improvement_chart,
    "PCK": figures.pck_chart,
}


class TableKind(StrEnum):
    """The tables on offer. The value is the title."""

    METHODS = "Methods"
    AGREEMENT = "AUC, PCK, OKS"
    DIFFERENCES = "Differences"
    WORST = "Worst images"
    GROUPS = "Groups"
    LANDMARKS = "Landmarks"
    SUBSETS = "Subsets"
    PASSES = "TROLL passes"


WHY_EMPTY = {
    TableKind.DIFFERENCES: "There is only one method.",
    TableKind.SUBSETS: "Choose subsets under Options.",
    TableKind.PASSES: "TROLL was not run.",
}


class EvaluationContents(NamedTuple):
    """All that the panel shows of one evaluation."""

    table: Table
    objects: list[int | None]  # for each row of the table, the evaluated object that a click opens
    chart: Chart
    caption: str
    ranking: dict[str, float]  # each image's largest error


def evaluation_contents(
    evaluation: Evaluation, kind: TableKind, group: str, subset: str, chart: str, progress: Progress
) -> EvaluationContents:
    """Return the figures for a group of landmarks and a subset of images. This runs as a job."""
    _ = evaluation.all_notes  # is cached now, so the UI thread need not work it out
    table, objects = _table_and_objects(evaluation, kind, group, subset)
    errors = _group_means(evaluation, evaluation.errors[evaluation.best_method], group)
    errors = np.nan_to_num(errors, nan=np.inf)  # an object that was not found is the worst
    ranking: dict[str, float] = {}
    for image, error in zip(evaluation.images, errors.tolist(), strict=True):
        ranking[image] = max(error, ranking.get(image, 0))
    caption = table.caption or f"{evaluation.title}, in {evaluation.unit}."
    if not table.rows:
        caption = WHY_EMPTY.get(kind, "")
    return EvaluationContents(
        table, objects, CHARTS[chart](evaluation, group, subset), caption, ranking
    )


def _table_and_objects(
    evaluation: Evaluation, kind: TableKind, group: str, subset: str
) -> tuple[Table, list[int | None]]:
    """A row that sums up many objects leads to the worst of them."""

    def worst(errors: np.ndarray, within: str = subset) -> int | None:
        rows = evaluation.measurable(subset=within)
        rows = rows[np.isfinite(errors[rows])]
        return int(rows[errors[rows].argmax()]) if len(rows) else None

    def means(errors: np.ndarray) -> np.ndarray:
        return _group_means(evaluation, errors, group)

    best_errors = evaluation.errors[evaluation.best_method]
    if kind in (TableKind.METHODS, TableKind.GROUPS):
        table = _part_of_method_table(figures.method_table(evaluation, subset, group), kind)
        return table, [worst(means(errors)) for errors in evaluation.errors.values()]
    if kind is TableKind.AGREEMENT:
        table = agreement_table(evaluation, subset, group)
        return table, [worst(means(errors)) for errors in evaluation.errors.values()]
    if kind is TableKind.DIFFERENCES:
        table = difference_table(evaluation, subset, group)
        baseline = means(evaluation.errors[evaluation.baseline])
        furthest = {
            method: worst(abs(means(errors) - baseline))
            for method, errors in evaluation.errors.items()
        }
        return table, [furthest[str(method)] for method, *_ in table.rows]
    if kind is TableKind.LANDMARKS:
        table = figures.landmark_table(evaluation, subset)
        return table, [worst(errors) for errors in best_errors.T]
    if kind is TableKind.SUBSETS:
        best_means = means(best_errors)
        table = figures.subset_table(evaluation, group)
        return table, [worst(best_means, name) for name in evaluation.subsets]
    if kind is TableKind.PASSES:
        table = figures.pass_table(evaluation, subset)
        return table, [worst(means(errors)) for errors in evaluation.pass_errors]
    order = figures.worst_first(evaluation, evaluation.best_method, group, subset)[:MOST_WORST_ROWS]
    return figures.object_table(evaluation, order, group), order.tolist()


def _group_means(evaluation: Evaluation, errors: np.ndarray, group: str) -> np.ndarray:
    """Reduce (objects, landmarks) errors to each object's mean over a group of landmarks."""
    return finite_mean(errors[:, evaluation.groups[group]])


def _part_of_method_table(whole: Table, kind: TableKind) -> Table:
    """The report's table of methods is too wide for the panel, so its groups are shown apart."""
    first_group = 1 + len(figures.SCORE_COLUMNS)
    if kind is TableKind.METHODS:
        columns = list(range(first_group))
    else:
        columns = [0, 1, *range(first_group, len(whole.header))]  # with the name and first score
    header = [whole.header[column] for column in columns]
    return Table(
        kind.value, header, [[cells[column] for column in columns] for cells in whole.rows]
    )
