"""Writing the result of `evaluate`, `tune` or `agreement` as a report or as tables."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from landmark_studio.analysis.agreement import report as agreement_report
from landmark_studio.analysis.agreement.result import SourceAgreement
from landmark_studio.analysis.agreement.tables import CSV_FILES
from landmark_studio.analysis.evaluation.report import as_html, as_json
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.evaluation.tables import csv_files
from landmark_studio.analysis.evaluation.tune import Sweep
from landmark_studio.analysis.reports.tables import Table, as_csv
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace
from landmark_studio.workspace.outputs.guard import plan_results, write_output
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace


def write_report(
    dataset: PathOrWorkspace,
    result: Evaluation | Sweep | SourceAgreement,
    path: AnyPath,
    progress: Progress = silent,
    *,
    force: bool = False,
) -> None:
    """Write the result of `evaluate`, `tune` or `agreement` to a file.

    Args:
        dataset: The data set that was measured, so that none of its files is overwritten.
        result: What `evaluate`, `tune` or `agreement` returned.
        path: The file to write. It is JSON if its name ends in .json, and otherwise one HTML
            page with tables and plots.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.
        force: Whether `path` may replace a file that is not an earlier, untouched output.
    """
    path = Path(path)
    progress("Writing the report", 0, 1)
    is_json = path.suffix.lower() == ".json"
    if isinstance(result, SourceAgreement):
        content = agreement_report.as_json(result) if is_json else agreement_report.as_html(result)
    else:
        content = as_json(result) if is_json else as_html(result)
    with as_workspace(dataset, DEFAULT_OPTIONS) as workspace:
        write_output(workspace.source, path, content, force)


def write_tables(
    dataset: PathOrWorkspace,
    result: Evaluation | Sweep | SourceAgreement,
    path: AnyPath,
    progress: Progress = silent,
    *,
    force: bool = False,
) -> list[Path]:
    """Write each table of the result of `evaluate`, `tune` or `agreement` as a CSV file.

    Args:
        dataset: The data set that was measured, so that none of its files is overwritten.
        result: What `evaluate`, `tune` or `agreement` returned.
        path: The folder for the files. It is made if need be, and its other files stay.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.
        force: Whether a table may replace a file that is not an earlier, untouched output.

    Returns:
        The files that were written.
    """
    tables: Mapping[str, Callable[[Any], Table]]
    tables = CSV_FILES if isinstance(result, SourceAgreement) else csv_files(type(result))
    contents = {
        name: as_csv(make(result))
        for name, make in with_progress(tables.items(), "Making the tables", progress)
    }
    with as_workspace(dataset, DEFAULT_OPTIONS) as workspace:
        plan_results(workspace.source, Path(path), contents).write(force=force)
    return [Path(path) / name for name in contents]


def write_table(
    workspace: Workspace, table: Table, path: Path, progress: Progress, force: bool = False
) -> None:
    """Write one table as a CSV file, such as the one that the window shows."""
    progress("Writing the table", 0, 1)
    write_output(workspace.source, path, as_csv(table), force)
