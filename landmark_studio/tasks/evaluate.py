"""Measuring a landmarker's errors against a data set's labels, and tuning its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.evaluation.evaluate import cross_validate, evaluate_model
from landmark_studio.analysis.evaluation.predictions import evaluate_predictions
from landmark_studio.analysis.evaluation.protocol import Protocol
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.evaluation.tune import Sweep, sweep
from landmark_studio.assist.adopted_settings import adopted_settings
from landmark_studio.assist.model_landmarks import with_present_names
from landmark_studio.assist.opinions import load_opinion
from landmark_studio.formats.source import OpenOptions
from landmark_studio.labels import Dataset
from landmark_studio.locate import Model, Settings
from landmark_studio.media.patterns import images_like
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace

DEFAULT_PROTOCOL = Protocol()


class _EvaluationInput(NamedTuple):
    labels: Dataset
    protocol: Protocol  # its `exclude` holds the name of every excluded image, and no patterns
    notes: list[str]  # for the result, about label files that are broken
    areas: dict[tuple[str, int], float]  # that the label files state, by image and instance

    def completed(self, evaluation: Evaluation) -> Evaluation:
        """Return the evaluation with the notes and the areas."""
        rows = zip(evaluation.images, evaluation.instances, strict=True)
        areas = np.array([self.areas.get(row, np.nan) for row in rows]) if self.areas else None
        return replace(evaluation, stated_areas=areas).with_notes(self.notes)


def evaluate(
    dataset: PathOrWorkspace,
    model: Model | AnyPath | None = None,
    settings: Settings | None = None,
    protocol: Protocol = DEFAULT_PROTOCOL,
    *,
    predictions: AnyPath | None = None,
    bilbo: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> Evaluation:
    """Measure how far predicted points lie from the labels.

    The points come from `model` or from `predictions`. With neither, the landmarker is
    cross-validated: each image is located by a model that was trained on other images.

    Args:
        dataset: The path of a labelled data set, or an open `Workspace`.
        model: A trained model, or the path of its file.
        settings: The landmarker's settings. They default to the model's own, or without a model
            to those adopted for the data set.
        protocol: Which points and methods are compared, in what unit, and how folds are made.
        predictions: The path of a label file or folder with another program's points.
        bilbo: Whether to evaluate the predictions a second time, as BILBO corrects them.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The errors of each method. `to_json()` gives what `--json` prints, and `write_report`
        makes tables and plots of them.
    """
    if model is not None and predictions is not None:
        raise StudioError("Evaluate either a model or predictions, not both at once")
    if bilbo and predictions is None:
        raise StudioError("--bilbo corrects --predictions; a model has the method bilbo")
    with as_workspace(dataset, options) as workspace:
        given = _read_labels(workspace, protocol, progress)
        source = workspace.source
        adopted = adopted_settings(workspace)
        predicted = None
        if predictions is not None:
            predicted = load_opinion(workspace, given.labels, Path(predictions), progress)
        loaded = None if model is None else _model_for(workspace, model, settings)

    labels, protocol = given.labels, given.protocol
    if predicted is not None:
        bilbo_settings = (settings or adopted) if bilbo else None
        evaluation = evaluate_predictions(labels, predicted, protocol, progress, bilbo_settings)
    elif loaded is None:
        source.require_images()
        evaluation = cross_validate(labels, settings or adopted, protocol, progress)
    else:
        source.require_images()
        evaluation = evaluate_model(labels, loaded, protocol, progress)
    return replace(given.completed(evaluation), against=protocol.against)


def tune(
    dataset: PathOrWorkspace,
    axes: Mapping[str, Sequence[object]],
    settings: Settings | None = None,
    protocol: Protocol = DEFAULT_PROTOCOL,
    *,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> Sweep:
    """Cross-validate each combination of the values of one or two settings.

    Args:
        dataset: The path of a labelled data set, or an open `Workspace`.
        axes: The values to try, by the name of the setting: `{"troll_passes": [1, 2, 3]}`.
        settings: The values of all other settings. They default to those adopted for the set.
        protocol: As for `evaluate`. Its first method is the one that is judged, and without any
            it is the method that the settings act on.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The sweep, whose `best` is the combination with the least error. Pass its `best_settings`
        to `train`; nothing is adopted for the data set.
    """
    with as_workspace(dataset, options) as workspace:
        given = _read_labels(workspace, protocol, progress)
        workspace.source.require_images()
        settings = settings or adopted_settings(workspace)
    result = sweep(given.labels, settings, axes, given.protocol, progress)
    return replace(result, evaluation=given.completed(result.evaluation))


def _model_for(workspace: Workspace, model: Model | AnyPath, settings: Settings | None) -> Model:
    if not isinstance(model, Model):
        model = Model.load(Path(model))
    if settings is not None:
        model = model.with_settings(settings)
    return with_present_names(model, workspace)


def _read_labels(workspace: Workspace, protocol: Protocol, progress: Progress) -> _EvaluationInput:
    problems: list[str] = []
    labels = workspace.dataset(progress, problems).labelled()
    if not labels.samples:
        raise StudioError(problems[0] if problems else f"{workspace.source.root}: has no labels")
    notes = []
    if problems:
        notes.append(f"Images left out for broken labels: {len(problems)}. {problems[0]}")
    excluded = images_like([sample.image for sample in labels.samples], protocol.exclude)
    excluded |= set(workspace.marks(MarkKind.EXCLUDED))
    areas = _stated_areas(workspace, labels)
    return _EvaluationInput(labels, replace(protocol, exclude=excluded), notes, areas)


def _stated_areas(workspace: Workspace, labels: Dataset) -> dict[tuple[str, int], float]:
    """Return the areas in the label files, with each instance numbered as in `labels`."""
    areas = {}
    for sample in labels.samples:
        if stated := workspace.source.stated_areas(sample.image):
            saved = workspace.saved_instances(sample.image)
            by_key = {one.key: stated[place] for place, one in enumerate(saved) if place in stated}
            for number, instance in enumerate(sample.instances):
                if instance.key in by_key:
                    areas[sample.image, number] = by_key[instance.key]
    return areas
