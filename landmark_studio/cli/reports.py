"""What the commands that measure something share: `--report`, `--csv`, and printing a table."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from landmark_studio.analysis.reports.tables import Table
from landmark_studio.formats.source import Source
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.outputs.guard import WouldReplace, check_output, plan_results

type _Inputs = Sequence[Path | str | None]

ReportPath = Annotated[
    Path | None, Option("--report", metavar="HTML", help="Write tables and plots.")
]
CsvFolder = Annotated[
    Path | None, Option("--csv", metavar="FOLDER", help="Write every table as a CSV file.")
]


def check_report(source: Source, report: Path | None, force: bool, inputs: _Inputs) -> None:
    """Refuse a report that could not be written, before the long work starts."""
    if report is not None:
        _refuse_input(report, inputs)
        check_output(source, report, force)


def check_tables(
    source: Source, folder: Path | None, names: Iterable[str], force: bool, inputs: _Inputs
) -> None:
    """Do the same for the tables with these file names."""
    if folder is None:
        return
    output = plan_results(source, folder, dict.fromkeys(names, b""))
    for path in output.files:
        _refuse_input(path, inputs)
    protected = output.effects().protected
    if protected and not force:
        raise WouldReplace(folder, protected)


def _refuse_input(output: Path, inputs: _Inputs) -> None:
    if output.resolve() in [Path(path).resolve() for path in inputs if path]:
        raise StudioError(f"{output}: is an input; choose another name for the output")


def print_table(table: Table) -> None:
    if table.rows:
        print(f"\n{table.title}", *filter(None, [table.caption]), *table.lines(), sep="\n")
