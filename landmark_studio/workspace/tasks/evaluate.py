"""Evaluating and tuning on a data set."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from landmark_studio.analysis.evaluate import Protocol, cross_validate, evaluate_model
from landmark_studio.analysis.grouping import images_like
from landmark_studio.analysis.predictions import (
    CORRECTED,
    GIVEN,
    corrected,
    evaluate_predictions,
    predicted_shapes,
    shapes_of,
)
from landmark_studio.analysis.report import as_html, as_json
from landmark_studio.analysis.scores import Evaluation
from landmark_studio.analysis.tune import Sweep, sweep
from landmark_studio.errors import StudioError
from landmark_studio.formats import open_source, read_dataset, replace_file
from landmark_studio.formats.source import OpenOptions
from landmark_studio.labels import Dataset, Points
from landmark_studio.labels.derive import Derivation, match_schemes
from landmark_studio.locate import Model, Settings
from landmark_studio.progress import Progress, silent
from landmark_studio.workspace.settings import adopted_settings
from landmark_studio.workspace.tasks.common import AnyPath, Openable, check_output, opened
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
        labels, protocol, problems = labels_to_evaluate(workspace, protocol, progress)
        source, usual = workspace.source, adopted_settings(workspace)
    if predictions is not None:
        given = read_predictions(Path(predictions), progress)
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
        labels, protocol, problems = labels_to_evaluate(workspace, protocol, progress)
        workspace.source.require_images()
        settings = settings or adopted_settings(workspace)
    found = sweep(labels, settings, axes, protocol, progress)
    return replace(found, evaluation=found.evaluation.noting(problems))


def labels_to_evaluate(
    workspace: Workspace, protocol: Protocol, progress: Progress = silent
) -> tuple[Dataset, Protocol, list[str]]:
    """The labels, the protocol with the names of all excluded images, and notes on broken files."""
    problems: list[str] = []
    labels = workspace.dataset(progress, problems).labelled()
    if not labels.samples:
        raise StudioError(problems[0] if problems else f"{workspace.source.root}: has no labels")
    excluded = images_like([sample.image for sample in labels.samples], protocol.exclude)
    protocol = replace(protocol, exclude=excluded | set(workspace.marks("excluded")))
    notes = [f"Images left out for broken labels: {len(problems)}. {one}" for one in problems[:1]]
    return labels, protocol, notes


def write_report(
    dataset: Openable, result: Evaluation | Sweep, path: AnyPath, progress: Progress = silent
) -> None:
    """JSON if the name ends so, and otherwise HTML. Never over a file of the data set."""
    path = Path(path)
    progress("Writing the report", 0, 1)
    with opened(dataset, ASSUMED) as workspace:
        check_output(workspace.source, path)
    replace_file(path, (as_json if path.suffix.lower() == ".json" else as_html)(result))


def read_predictions(path: Path, progress: Progress = silent) -> Dataset:
    """Any readable label file or folder. Its images need not be at hand."""
    return read_dataset(open_source(path), progress)


def prediction_layers(
    dataset: Openable, path: AnyPath, progress: Progress = silent
) -> dict[str, dict[str, Points]]:
    """By layer and image, the (objects, n, 2) points in a label file: as they are given, and as
    BILBO corrects them where the data set has labels of those points to learn shapes from."""
    with opened(dataset, ASSUMED) as workspace:
        labels, settings = workspace.dataset(progress), adopted_settings(workspace)
    given = read_predictions(Path(path), progress)
    shapes = zip(labels.samples, predicted_shapes(labels.samples, given), strict=True)
    layers = {GIVEN: {sample.image: np.array(each) for sample, each in shapes if each}}
    with suppress(StudioError):
        ours, theirs = match_schemes(Derivation.identity(labels.scheme), given.scheme)
        model = shapes_of(ours.dataset(labels))
        points = theirs.points(np.concatenate([*layers[GIVEN].values()]))
        ends = np.cumsum([len(each) for each in layers[GIVEN].values()])
        parts = np.split(corrected(model, list(points), settings), ends[:-1])
        layers[CORRECTED] = dict(zip(layers[GIVEN], parts, strict=True))
    return layers
