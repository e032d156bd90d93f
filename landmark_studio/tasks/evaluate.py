"""Evaluating and tuning on a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from landmark_studio.analysis.evaluation.evaluate import Protocol, cross_validate, evaluate_model
from landmark_studio.analysis.evaluation.predictions import evaluate_predictions
from landmark_studio.analysis.evaluation.report import as_html, as_json
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.evaluation.tune import Sweep, sweep
from landmark_studio.analysis.grouping import images_like
from landmark_studio.assist.settings import adopted_settings
from landmark_studio.formats import open_source, read_dataset
from landmark_studio.formats.source import OpenOptions
from landmark_studio.labels import Dataset
from landmark_studio.locate import Model, Settings
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, Openable, opened
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.outputs.guard import write_output
from landmark_studio.workspace.workspace import ASSUMED, Workspace

USUAL = Protocol()


def evaluate(
    dataset: Openable,
    model: Model | AnyPath | None = None,
    settings: Settings | None = None,
    protocol: Protocol = USUAL,
    *,
    predictions: AnyPath | None = None,
    bilbo: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Evaluation:
    """The errors of `model`, or of the label file `predictions`, or else by cross-validation.

    `settings` default to the model's, or to those adopted for the data set. With `bilbo`, the
    predictions are also evaluated as BILBO corrects them.
    """
    if model is not None and predictions is not None:
        raise StudioError("Evaluate either a model or predictions, not both at once")
    if bilbo and predictions is None:
        raise StudioError("--bilbo corrects --predictions; a model has the method bilbo")
    with opened(dataset, options) as workspace:
        labels, protocol, problems = _labels(workspace, protocol, progress)
        source, usual = workspace.source, adopted_settings(workspace)
    if predictions is not None:
        given = read_dataset(open_source(Path(predictions)), progress)
        correction = (settings or usual) if bilbo else None
        found = evaluate_predictions(labels, given, protocol, progress, correction)
    elif model is None:
        source.require_images()
        found = cross_validate(labels, settings or usual, protocol, progress)
    else:
        source.require_images()
        model = model if isinstance(model, Model) else Model.load(Path(model))
        model = model.with_settings(settings) if settings else model
        found = evaluate_model(labels, model, protocol, progress)
    return found.noting(problems)


def tune(
    dataset: Openable,
    axes: Mapping[str, Sequence[object]],
    settings: Settings | None = None,
    protocol: Protocol = USUAL,
    *,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Sweep:
    """Cross-validate each combination of the values of one or two settings."""
    with opened(dataset, options) as workspace:
        labels, protocol, problems = _labels(workspace, protocol, progress)
        workspace.source.require_images()
        settings = settings or adopted_settings(workspace)
    found = sweep(labels, settings, axes, protocol, progress)
    return replace(found, evaluation=found.evaluation.noting(problems))


def _labels(
    workspace: Workspace, protocol: Protocol, progress: Progress = silent
) -> tuple[Dataset, Protocol, list[str]]:
    """The labels, the protocol with the names of all excluded images, and notes on broken files."""
    problems: list[str] = []
    labels = workspace.dataset(progress, problems).labelled()
    if not labels.samples:
        raise StudioError(problems[0] if problems else f"{workspace.source.root}: has no labels")
    excluded = images_like([sample.image for sample in labels.samples], protocol.exclude)
    protocol = replace(protocol, exclude=excluded | set(workspace.marks(MarkKind.EXCLUDED)))
    notes = [f"Images left out for broken labels: {len(problems)}. {one}" for one in problems[:1]]
    return labels, protocol, notes


def write_report(
    dataset: Openable,
    result: Evaluation | Sweep,
    path: AnyPath,
    progress: Progress = silent,
    *,
    force: bool = False,
) -> None:
    """JSON if the name ends so, and otherwise HTML. Never over a file of the data set."""
    path = Path(path)
    progress("Writing the report", 0, 1)
    content = as_json(result) if path.suffix.lower() == ".json" else as_html(result)
    with opened(dataset, ASSUMED) as workspace:
        write_output(workspace.source, path, content, force)
