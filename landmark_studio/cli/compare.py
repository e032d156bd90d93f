"""The command that compares a data set with other labels of the same images: `compare`."""

import json as json_text
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from landmark_studio.analysis.agreement import tables
from landmark_studio.analysis.agreement.report import as_json as agreement_json
from landmark_studio.analysis.agreement.result import SourceAgreement
from landmark_studio.analysis.opinions import summary
from landmark_studio.analysis.opinions.comparison import Comparison
from landmark_studio.analysis.opinions.disagreements import TOLERANCE
from landmark_studio.analysis.opinions.landmarks import UnmatchedLandmarks
from landmark_studio.assist.opinions import BY_NAME, SUGGESTED, choice_with, open_other
from landmark_studio.cli.options import AsJson, DatasetPath, Force, with_open_options
from landmark_studio.cli.output import note, open_read_only, progress_bar
from landmark_studio.cli.reports import (
    CsvFolder,
    ReportPath,
    check_report,
    check_tables,
    print_table,
)
from landmark_studio.formats.source import OpenOptions
from landmark_studio.formats.table_layout import TableLayout
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import listed
from landmark_studio.tasks.agreement import agreement_of
from landmark_studio.tasks.compare import compare_all
from landmark_studio.tasks.reports import write_report, write_tables
from landmark_studio.workspace.outputs.own_files import OwnFiles

_LARGEST_PRINTED = 10
_PAIRS_PRINTED = 8


def _about_other(help: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel="How to read OTHER")


@with_open_options
def compare(
    dataset: DatasetPath,
    others: Annotated[
        list[Path], Argument(metavar="OTHER...", help="Other labels of the same images.")
    ],
    options: OpenOptions,
    out: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIFFERENCES.csv", help="List every point that differs."),
    ] = None,
    tolerance: Annotated[
        float, Option(metavar="PIXELS", help="Points that are no farther apart agree.")
    ] = TOLERANCE,
    mapping: Annotated[
        str | None,
        _about_other(
            f"Which landmark is which: THEIRS=OURS,... or {SUGGESTED} or {BY_NAME}.",
            "--map",
            metavar="LIST",
        ),
    ] = None,
    other_format: Annotated[str | None, _about_other("As --format.", metavar="FORMAT")] = None,
    other_origin: Annotated[float | None, _about_other("As --origin.")] = None,
    other_y_axis: Annotated[
        Literal["down", "up", "centre"] | None, _about_other("As --y-axis.")
    ] = None,
    other_columns: Annotated[
        Literal["xyxy", "xxyy", "yxyx"] | None, _about_other("As --columns.")
    ] = None,
    other_units: Annotated[
        Literal["pixels", "fractions"] | None, _about_other("As --units.")
    ] = None,
    other_json_path: Annotated[str | None, _about_other("As --json-path.", metavar="PATH")] = None,
    agreement: Annotated[
        bool,
        Option("--agreement", help="Print errors, offsets and Procrustes ANOVA instead."),
    ] = False,
    report: ReportPath = None,
    csv: CsvFolder = None,
    json: AsJson = False,
    force: Force = False,
) -> None:
    """List where other labels of the same images differ, largest first. Nothing is changed."""
    layout = TableLayout(other_y_axis, other_columns, other_units, json_path=other_json_path)
    reading = OpenOptions(other_format, other_origin, layout=layout if layout.to_json() else None)
    if len(others) > 1 and (mapping or reading != OpenOptions()):
        raise StudioError("--map and --other-... are for one OTHER at a time, and are remembered")
    with open_read_only(dataset, options) as workspace, progress_bar() as progress:
        pairs = parse_mapping(mapping)
        check_report(workspace.source, report, force, [*others, out])
        check_tables(workspace.source, csv, tables.CSV_FILES, force, [*others, out, report])
        try:
            choices = [choice_with(workspace, each, reading, pairs, progress) for each in others]
            if report and report.exists():  # it may be a file in another source's folder
                for choice in choices:
                    OwnFiles(open_other(choice, workspace.source)).refuse([report])
            comparisons = compare_all(workspace, choices, out, tolerance, force, progress)
        except UnmatchedLandmarks as error:
            raise StudioError(f"{error}. {how_to_map(error)}") from None
        if agreement or report or csv:
            measured = agreement_of(workspace, comparisons)
            if report:
                write_report(workspace, measured, report, force=force)
            if csv:
                write_tables(workspace, measured, csv, force=force)
    if json and agreement:
        print(agreement_json(measured).decode())
        return
    if json:
        print(json_text.dumps([summary.as_json(each) for each in comparisons], indent=2))
        return
    if agreement:
        _print_agreement(measured)
    else:
        for comparison in comparisons:
            _print(comparison)
            note(*summary.warnings(comparison))
    for path in filter(None, [out, report, csv]):
        print(f"Wrote {path}")


def parse_mapping(text: str | None) -> dict[str, str] | str | None:
    if text is None or text in (SUGGESTED, BY_NAME):
        return text
    mapping = {}
    for entry in text.split(","):
        theirs, equals, ours = map(str.strip, entry.partition("="))
        if not equals:
            raise StudioError(f"--map {text}: expected THEIRS=OURS,... or {SUGGESTED} or {BY_NAME}")
        mapping[theirs] = ours
    return mapping


def how_to_map(error: UnmatchedLandmarks) -> str:
    advice = "Say which is which with --map THEIRS=OURS,..."
    if not error.suggestion:
        return advice
    pairs = [f"{theirs}={ours}" for theirs, ours in error.suggestion.items()]
    return f"{advice} or confirm {listed(pairs, _PAIRS_PRINTED)} with --map {SUGGESTED}"


def _print(comparison: Comparison) -> None:
    print(summary.headline(comparison))
    for each in comparison.disagreements()[:_LARGEST_PRINTED]:
        landmark = comparison.scheme.names[each.landmark] if each.is_paired else ""
        print(f"{summary.describe(each):>12}  {each.image}  {landmark}".rstrip())
    if (more := len(comparison.disagreements()) - _LARGEST_PRINTED) > 0:
        print(f"and {more:,} more; -o writes them all")
    for leftover in summary.leftovers(comparison):
        print(leftover.line)


def _print_agreement(agreement: SourceAgreement) -> None:
    print(*tables.summary(agreement), tables.units(agreement), sep="\n")
    for name, table in tables.short_tables(agreement, _LARGEST_PRINTED).items():
        if name != "offsets":  # the summary has named those that matter
            print_table(table)
