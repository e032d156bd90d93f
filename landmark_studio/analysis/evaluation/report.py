"""An evaluation or a sweep as a file: JSON, or one HTML page."""

import json

from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.scores import ALL, Evaluation
from landmark_studio.analysis.evaluation.tables import SUMMARIES, SWEEP_TABLES
from landmark_studio.analysis.evaluation.tune import Sweep
from landmark_studio.analysis.reports.charts import Chart
from landmark_studio.analysis.reports.html import html_page
from landmark_studio.analysis.reports.tables import Table

_WORST_OBJECTS = 25  # that are listed
_MOST_PLOTTED_SUBSETS = 6


def as_json(result: Evaluation | Sweep) -> bytes:
    """Return the contents of a JSON report."""
    return json.dumps(result.to_json(), allow_nan=False).encode()


def as_html(result: Evaluation | Sweep) -> bytes:
    """Return the contents of an HTML report."""
    html = _sweep_report(result) if isinstance(result, Sweep) else evaluation_report(result)
    return html.encode(errors="backslashreplace")  # file names need not be valid text


def evaluation_report(evaluation: Evaluation) -> str:
    """Return an HTML page with all tables and charts of an evaluation."""
    methods, *further_tables = (make(evaluation) for make in SUMMARIES.values())
    parts: list[Table | Chart] = [
        methods,
        figures.cumulative_chart(evaluation),
        figures.improvement_chart(evaluation),
        figures.pck_chart(evaluation),
        *further_tables,
    ]
    for group in evaluation.groups:
        if group != ALL:
            parts.append(figures.cumulative_chart(evaluation, group=group))
    if len(evaluation.subsets) <= _MOST_PLOTTED_SUBSETS:
        for subset in evaluation.subsets:
            parts.append(figures.cumulative_chart(evaluation, subset=subset))
    worst = figures.worst_first(evaluation, evaluation.best_method)[:_WORST_OBJECTS]
    parts.append(figures.object_table(evaluation, worst))
    return html_page(evaluation.title, figures.captions(evaluation), parts)


def _sweep_report(sweep: Sweep) -> str:
    notes = [sweep.verdict(), *figures.captions(sweep.evaluation)]
    tables = [make(sweep) for make in SWEEP_TABLES.values()]
    return html_page(sweep.title, notes, [sweep.chart(), *tables])
