"""The commands that measure errors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

import landmark_studio as studio
from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.report import as_json
from landmark_studio.analysis.folds import FOLDS
from landmark_studio.assist.settings import adopt_settings, adopted_settings
from landmark_studio.cli.options import (
    AsJson,
    Changes,
    DatasetPath,
    Exclude,
    Force,
    ModelPath,
    Points,
    Preset,
    Scheduler,
    settings_from,
    with_open_options,
)
from landmark_studio.cli.output import looking_at, note, progress_bar
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.options import Mode
from landmark_studio.workspace.outputs.guard import check_output

RULE = "'folder', a table of image and subject (FILE.csv[:COLUMN]), or a name pattern."

Report = Annotated[Path | None, Option("--report", metavar="HTML", help="Write tables and plots.")]
Ruler = Annotated[
    str, Option("--ruler", help="What errors are a percentage of: auto, size, box, A,B; or pixels.")
]
Failure = Annotated[float, Option("--failure", help="The mean error above which an object fails.")]
Folds = Annotated[int, Option("--folds", help="Folds of the cross-validation.")]
GroupBy = Annotated[str | None, Option(metavar="RULE", help=f"Keep in one fold: {RULE}")]


@with_open_options
def evaluate(
    dataset: DatasetPath,
    options: OpenOptions,
    model: ModelPath = None,
    predictions: Annotated[
        Path | None, Option(metavar="LABELS", help="Evaluate this label file or folder instead.")
    ] = None,
    bilbo: Annotated[bool, Option("--bilbo", help="Also correct the predictions.")] = False,
    method: Annotated[list[str] | None, Option(help="Only these methods.")] = None,
    points: Points = None,
    ruler: Ruler = "auto",
    failure: Failure = 10,
    subsets: Annotated[str | None, Option(metavar="RULE", help=f"Report apart: {RULE}")] = None,
    folds: Folds = FOLDS,
    group_by: GroupBy = None,
    exclude: Exclude = None,
    preset: Preset = None,
    changes: Changes = None,
    scheduler: Scheduler = None,
    json: AsJson = False,
    report: Report = None,
    force: Force = False,
) -> None:
    """Measure a model's errors against the labels. Without a model, cross-validate."""
    if model and preset:
        raise StudioError(
            "--preset is for training; a model keeps the settings it was trained with"
        )
    methods = [name.strip() for names in method or () for name in names.split(",")]
    measure = studio.Measure(ruler, failure)
    protocol = studio.Protocol(
        points, methods, measure, subsets, folds, group_by, exclude or (), scheduler
    )
    with looking_at(dataset, options) as workspace, progress_bar() as progress:
        _check_report(workspace.source, report, force, model, predictions, subsets, group_by)
        loaded = studio.Model.load(model) if model else None
        base = loaded.settings if loaded else adopted_settings(workspace)
        found = studio.evaluate(
            workspace,
            loaded,
            settings_from(preset, changes, base),
            protocol,
            predictions=predictions,
            bilbo=bilbo,
            progress=progress,
        )
        if report:
            studio.write_report(workspace, found, report, force=force)
    if json:
        note(*found.all_notes)
        print(as_json(found).decode())
    else:
        tables = (figures.method_table, figures.subset_table, figures.pass_table)
        _print([found.title, *figures.captions(found)], [table(found) for table in tables])


@with_open_options
def tune(
    dataset: DatasetPath,
    sweep: Annotated[
        list[str], Option(metavar="NAME=V1,V2,...", help="The values to try; once or twice.")
    ],
    options: OpenOptions,
    adopt: Annotated[
        bool, Option("--adopt", help="Keep the best settings for `train` and the window.")
    ] = False,
    method: Annotated[str | None, Option(help="By default, the one the settings act on.")] = None,
    points: Points = None,
    ruler: Ruler = "auto",
    failure: Failure = 10,
    folds: Folds = FOLDS,
    group_by: GroupBy = None,
    exclude: Exclude = None,
    preset: Preset = None,
    changes: Changes = None,
    scheduler: Scheduler = None,
    json: AsJson = False,
    report: Report = None,
    force: Force = False,
) -> None:
    """Cross-validate each value of one or two settings."""
    axes: dict[str, list[str]] = {}
    for each in sweep:
        name, equals, values = each.partition("=")
        if not equals:
            raise StudioError(f"--sweep {each}: expected NAME=V1,V2,...")
        axes.setdefault(name, []).extend(filter(str.strip, values.split(",")))
    methods, measure = [method] if method else [], studio.Measure(ruler, failure)
    protocol = studio.Protocol(
        points, methods, measure, None, folds, group_by, exclude or (), scheduler
    )
    with looking_at(dataset, options) as workspace, progress_bar() as progress:
        _check_report(workspace.source, report, force, group_by)
        settings = settings_from(preset, changes, adopted_settings(workspace))
        found = studio.tune(workspace, axes, settings, protocol, progress=progress)
        if report:
            studio.write_report(workspace, found, report, force=force)
    if json:
        print(as_json(found).decode())
    else:
        _print([found.title, *figures.captions(found.evaluation)], [found.table()])
        print(f"\n{found.verdict()}")
    if adopt:
        # Not as a window would, which remembers the options and takes up the unsaved edits.
        with studio.Workspace.open(dataset, options, Mode.FRESH) as workspace:
            adopt_settings(workspace, found.best_settings)
        note("Adopted the best settings for this data set.")


def _check_report(
    source: Source, report: Path | None, force: bool, *inputs: Path | str | None
) -> None:
    if report:
        if report.resolve() in (Path(path).resolve() for path in inputs if path):
            raise StudioError(f"{report}: is an input; choose another name for the report")
        check_output(source, report, force)


def _print(lines: Sequence[str], tables: Sequence[figures.Table]) -> None:
    print(*lines, sep="\n")
    for table in tables:
        if table.rows:
            print(f"\n{table.title}", *table.lines(), sep="\n")
