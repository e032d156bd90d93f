"""The list of a result's tables."""

from collections.abc import Callable, Mapping
from typing import Any

from landmark_studio.analysis.evaluation import failures, figures
from landmark_studio.analysis.evaluation.benchmark_tables import (
    agreement_caption,
    agreement_table,
    difference_caption,
    difference_table,
)
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.evaluation.tune import Sweep
from landmark_studio.analysis.reports.tables import Table

# A table that is named here is in the HTML report, and is written as NAME.csv.
SUMMARIES: Mapping[str, Callable[[Evaluation], Table]] = {
    "methods": figures.method_table,
    "auc-pck-oks": agreement_table,
    "differences": difference_table,
    "by-subset": figures.subset_table,
    "by-pass": figures.pass_table,
    "by-landmark": figures.landmark_table,
    "by-cause": failures.cause_table,
    "by-landmark-and-cause": failures.landmark_cause_table,
    "helped-by-pass": failures.pass_effect_table,
}
SWEEP_TABLES: Mapping[str, Callable[[Sweep], Table]] = {
    "sweep": Sweep.table,
    "sweep-auc-pck-oks": lambda sweep: agreement_table(sweep.evaluation),
    "sweep-differences": lambda sweep: difference_table(sweep.evaluation),
}


def _every_object(evaluation: Evaluation) -> Table:
    return figures.object_table(evaluation, evaluation.measurable(), missed=None)


def _notes(result: Evaluation | Sweep) -> Table:
    """Say what the other tables' numbers mean, since a CSV file has no room for a caption."""
    evaluation = result.evaluation if isinstance(result, Sweep) else result
    lines = [result.title, *figures.captions(evaluation)]
    lines += [agreement_caption(evaluation), difference_caption(evaluation)]
    if evaluation.causes:
        lines.append(f"{failures.cause_table(evaluation).title}.")
    return Table("Notes", ["note"], [[line] for line in lines])


def csv_files(kind: type[Evaluation | Sweep]) -> dict[str, Callable[[Any], Table]]:
    """Return the file name of each table of this kind of result, and the function that makes it.

    The names are the same for every result, so that no table of an earlier one is left behind.
    """
    tables: dict[str, Callable[[Any], Table]]
    if kind is Sweep:
        tables = {**SWEEP_TABLES, "sweep-notes": _notes}
    else:
        tables = {**SUMMARIES, "by-object": _every_object, "notes": _notes}
    return {f"{name}.csv": make for name, make in tables.items()}
