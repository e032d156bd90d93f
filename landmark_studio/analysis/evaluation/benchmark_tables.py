"""The tables of AUC, PCK and OKS, and of the differences between methods."""

import numpy as np

from landmark_studio.analysis.evaluation.bootstrap import CONFIDENCE, RESAMPLES, Difference
from landmark_studio.analysis.evaluation.scores import ALL, Evaluation
from landmark_studio.analysis.reports.tables import Cell, Table

_FIGURE_TITLES = {"mean": "mean error", "auc": "AUC %", "pck": "PCK %", "oks": "OKS %"}
_FEWEST_IMAGES = 10  # for a verdict: the bootstrap's intervals from fewer are far too narrow


def agreement_table(evaluation: Evaluation, subset: str = ALL, group: str = ALL) -> Table:
    """Tabulate each method's AUC, PCK and OKS, as percentages."""
    rows = []
    for method in evaluation.errors:
        agreement = evaluation.agreement(method, evaluation.groups[group], subset)
        rows.append([method, *(_scaled(share, 100) for share in vars(agreement).values())])
    header = ["method", "AUC %", "PCK %", "OKS %", "AR50 %", "AR75 %", "AR %"]
    return Table("AUC, PCK and OKS", header, rows, agreement_caption(evaluation))


def agreement_caption(evaluation: Evaluation) -> str:
    """Say which thresholds, areas and sigmas were used, without which the figures mean nothing."""
    measure = evaluation.measure
    area = "the box round the labels"
    if evaluation.stated_areas is not None:
        is_stated = evaluation.stated_areas > 0
        area = "the label file's areas" if is_stated.all() else f"the stated area or {area}"
    least, most = evaluation.sigmas.min(), evaluation.sigmas.max()
    sigmas = f"sigma {most:g}" if np.isclose(least, most) else f"sigmas of {least:g} to {most:g}"
    return (
        f"AUC up to an error of {measure.failure:g}, PCK within {measure.pck:g}, "
        f"OKS by {area} and {sigmas}."
    )


def difference_table(evaluation: Evaluation, subset: str = ALL, group: str = ALL) -> Table:
    """Tabulate how each other method differs from the baseline, one figure after another."""
    differences = evaluation.differences(group=evaluation.groups[group], subset=subset)
    rows = []
    for figure, title in _FIGURE_TITLES.items():
        is_error = figure == "mean"
        for method, by_figure in differences.items():
            each = by_figure[figure]
            numbers = each.difference, each.low, each.high
            cells = [_scaled(number, 1 if is_error else 100) for number in numbers]
            rows.append([method, title, *cells, _verdict(each, is_error)])
    header = ["method", "figure", f"minus {evaluation.baseline}", "low", "high", "verdict"]
    return Table("Differences", header, rows, difference_caption(evaluation))


def difference_caption(evaluation: Evaluation) -> str:
    return (
        f"Each method minus {evaluation.baseline}, with the {CONFIDENCE}% interval "
        f"from {RESAMPLES:,} paired resamples of the images."
    )


def _verdict(difference: Difference, is_error: bool) -> str:
    if difference.low is None or difference.high is None or difference.images < _FEWEST_IMAGES:
        return "too few images"
    if difference.low == difference.high == 0:
        return "same"
    if difference.low <= 0 <= difference.high:
        return "unclear"
    return "worse" if (difference.low > 0) == is_error else "better"


def _scaled(number: float | None, factor: int) -> Cell:
    return None if number is None else factor * number
