"""Sweeps: trying each combination of values of one or two settings, by cross-validation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.evaluate import TOO_FEW_IMAGES, split_notes
from landmark_studio.analysis.evaluation.outcomes import (
    ImageOutcome,
    evaluation_of,
    locate_labelled,
)
from landmark_studio.analysis.evaluation.protocol import Protocol, settings_for_methods
from landmark_studio.analysis.evaluation.scores import ALL, JSON_VERSION, Evaluation
from landmark_studio.analysis.folds import train_if_possible
from landmark_studio.analysis.reports.charts import Chart, Curve
from landmark_studio.analysis.reports.tables import Cell, Table
from landmark_studio.labels import Dataset, Points, Sample
from landmark_studio.labels.derive import select_points
from landmark_studio.locate import SETTINGS, Model, Settings, Stage, bilbo, train
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.settings import Value, setting_named
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent

_MOST_COMBINATIONS = 400
_CURRENT = "current"  # the name of the settings that the sweep started from

# The method that shows the effect of a setting, by the first word of the setting's name.
_METHOD_BY_PREFIX = {"bilbo": "bilbo", "troll": "troll", "prior": "map", "viola": "viola-jones"}
# For the methods that are another one followed by BILBO, that other one.
_BEFORE_BILBO = {"bilbo": "mlll", "map-bilbo": "map"}

_SUGGESTED_FACTORS = 0.5, 0.75, 1.5, 2  # on a setting's present value
_SUGGESTED_FOR_ZERO = [2, 4, 8, 16]

type Axes = Mapping[str, Sequence[Value]]
"""The values to try for each setting. A key is NAME or NAME@landmarks."""


@dataclass(frozen=True)
class Sweep:
    """The result of a sweep.

    In `evaluation`, each combination stands in place of a method, under the name that
    `combination_name` gives it. The first is the settings that were current.
    """

    current: Settings
    axes: Axes
    method: str  # the one that was run
    evaluation: Evaluation

    @property
    def title(self) -> str:
        return f"Sweep of {' and '.join(self.axes)}, judged by {self.method}"

    @property
    def combinations(self) -> dict[str, dict[str, Value]]:
        """The values of each combination, by its name."""
        return _combinations(self.axes)

    @cached_property
    def best(self) -> dict[str, Value]:
        """The combination with the least mean error; of equals, the first."""
        return self.combinations[min(self.combinations, key=self.error)]

    @property
    def best_settings(self) -> Settings:
        """The settings with the best combination, or the current ones if those beat it."""
        if self.error(combination_name(self.best)) > self.error(_CURRENT):
            return self.current
        return self.current.updated(self.best)

    def error(self, combination: str, group: str = ALL) -> float:
        """Return the mean error of the combination with this name; infinite if it found nothing."""
        errors = self.evaluation.errors[combination]
        mean = self.evaluation.score(errors, self.evaluation.groups[group]).mean
        return np.inf if mean is None else mean

    def verdict(self) -> str:
        """Return a sentence that says which settings are best."""
        best = self.error(combination_name(self.best))
        now = self.error(_CURRENT)
        if best > now:
            return f"The current settings are best, with {now:.2f}; the sweep reached {best:.2f}."
        name = combination_name(self.best)
        return f"Best for {self.method}: {name}, {best:.2f} against {now:.2f} now."

    def table(self) -> Table:
        """Tabulate the scores of the current settings and of each combination."""
        scores = figures.method_table(self.evaluation)
        values: list[list[Cell]] = [[_CURRENT] * len(self.axes)]
        for combination in self.combinations.values():
            values.append([_value_text(value) for value in combination.values()])
        rows = [[*given, *row[1:]] for given, row in zip(values, scores.rows, strict=True)]
        return Table("Settings", [*self.axes, *scores.header[1:]], rows)

    def chart(self) -> Chart:
        """Plot the mean error against the first setting.

        There is a curve for each value of the second setting (Fig. 13), or without one for each
        group of landmarks (Fig. 7 and 9 to 11).
        """
        (name, values), *second_axis = self.axes.items()
        is_number = not isinstance(values[0], str | bool)
        x = np.array(values if is_number else range(len(values)), float)

        def curve(label: str, fixed: Mapping[str, Value], group: str = ALL) -> Curve:
            combinations = [combination_name({name: value, **fixed}) for value in values]
            errors = np.array([self.error(combination, group) for combination in combinations])
            is_measured = np.isfinite(errors)
            return Curve(label, x[is_measured], errors[is_measured])

        if second_axis:
            seconds = _combinations(dict(second_axis))
            curves = [curve(label, fixed) for label, fixed in seconds.items()]
        else:
            curves = [curve(group, {}, group) for group in self.evaluation.groups]
        ticks = {float(place): _value_text(value) for place, value in zip(x, values, strict=True)}
        return Chart("Mean error", name, "mean error", curves, x_ticks=ticks)

    def to_json(self) -> dict[str, Any]:
        """Return everything that was measured, as `tune --json` prints it."""
        evaluation = self.evaluation
        return {
            "version": JSON_VERSION,
            "method": self.method,
            "unit": evaluation.unit,
            "failure_above": evaluation.measure.failure,
            "pck_within": evaluation.measure.pck,
            "notes": evaluation.all_notes,
            "best": self.best,
            "current": evaluation.method_json(_CURRENT),
            "results": [
                {"settings": values, **evaluation.method_json(name)}
                for name, values in self.combinations.items()
            ],
        }


def sweep(
    dataset: Dataset,
    settings: Settings,
    axes: Mapping[str, Sequence[object]],
    protocol: Protocol,
    progress: Progress = silent,
) -> Sweep:
    """Try each combination of the values in `axes`, whose keys are as in `Settings.updated`.

    The folds and the finder's boxes are made once, and each training keeps what it can of the one
    before. BILBO's settings are all tried on the same peaks.
    """
    dataset = dataset.labelled()
    protocol.check(dataset)
    parsed_axes = _parse_axes(axes, settings)
    method = protocol.methods[0] if protocol.methods else _method_for(parsed_axes)
    if method:
        settings = settings_for_methods(settings, [method])
    variants = {_CURRENT: settings}
    for name, values in _combinations(parsed_axes).items():
        variants[name] = settings.updated(values)
    chosen_points = select_points(dataset.scheme, protocol.points).dataset(dataset)
    for variant in variants.values():
        variant.for_landmarks(chosen_points.scheme)  # raises if it names an unknown landmark

    split = protocol.split(dataset, progress)
    outcomes: dict[str, ImageOutcome] = {}
    for fold in range(split.count):
        fold_progress = partial(_report_with_prefix, progress, f"Fold {fold + 1} of {split.count}")
        training = split.training(chosen_points, fold)
        model = train_if_possible(training, settings, fold_progress)
        if model:
            method = method or model.default_method
            held_out = split.held_out(dataset, fold)
            outcomes |= _sweep_fold(
                training, held_out, model, variants, method, protocol, fold_progress
            )
    if not (outcomes and method):
        raise StudioError(TOO_FEW_IMAGES)
    if not any(any(outcome.found) for outcome in outcomes.values()):
        raise StudioError("No labelled object was found, so the settings cannot be compared")
    notes = split_notes(split, dataset, outcomes)
    scheme = chosen_points.scheme
    evaluation = evaluation_of("", dataset, outcomes, scheme, variants, protocol, notes)
    return Sweep(settings, parsed_axes, method, replace(evaluation, against=_CURRENT))


def suggested_values(name: str, settings: Settings) -> list[str]:
    """Return values to sweep a setting over: every choice, or numbers round its present value."""
    setting = SETTINGS[name]
    present = getattr(settings, name)
    if isinstance(present, str | bool):
        return [_value_text(value) for value in setting.allowed]
    others: Sequence[float] = _SUGGESTED_FOR_ZERO
    if present:
        others = [float(f"{present * factor:.2g}") for factor in _SUGGESTED_FACTORS]
    number_type = type(present)
    values = np.unique(np.clip([present, *map(number_type, others)], *setting.allowed))
    return [_value_text(value) for value in values.tolist()]


def combination_name(changes: Mapping[str, Value]) -> str:
    """Return the name of a combination of values, such as "seed=1 mirror=false"."""
    return " ".join(f"{name}={_value_text(value)}" for name, value in changes.items())


def _value_text(value: Value) -> str:
    return str(value).lower().removesuffix(".0")


def _combinations(axes: Axes) -> dict[str, dict[str, Value]]:
    changes = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return {combination_name(each): each for each in changes}


def _parse_axes(axes: Mapping[str, Sequence[object]], settings: Settings) -> Axes:
    """Check the user's axes, and return them with exact names and sorted, typed values."""
    if not 1 <= len(axes) <= 2 or not all(axes.values()):
        raise StudioError("A sweep takes one or two settings, each with its values")
    count = prod(map(len, axes.values()))
    if count > _MOST_COMBINATIONS:
        raise StudioError(f"The sweep has {count} combinations; the limit is {_MOST_COMBINATIONS}")
    parsed = {}
    for key, values in axes.items():
        settings.updated({key: values[0]})  # raises if the key is not allowed
        name, at_sign, landmarks = key.partition("@")
        setting = setting_named(name.strip())
        if setting.templates not in (None, settings.templates) and "templates" not in axes:
            raise StudioError(f"{setting.name} has no effect unless templates={setting.templates}")
        parsed[setting.name + at_sign + landmarks.strip()] = sorted(set(map(setting.parse, values)))
    return parsed


def _method_for(axes: Axes) -> str | None:
    """Return the method that the swept settings act on, or None for the model's default."""
    prefixes = {key.partition("_")[0] for key in axes}
    methods = {_METHOD_BY_PREFIX[prefix] for prefix in prefixes if prefix in _METHOD_BY_PREFIX}
    if len(methods) == 1:
        return methods.pop()
    if methods == {"map", "bilbo"}:
        return "map-bilbo"
    if methods or "templates" in axes:
        return "troll"
    return None


class _BoxedImage(NamedTuple):
    """A held-out image, and the finder's box round each labelled object that it found there."""

    sample: Sample
    boxes: list[Points]


def _sweep_fold(
    training: Dataset,
    held_out: Dataset,
    model: Model,
    variants: Mapping[str, Settings],
    method: str,
    protocol: Protocol,
    progress: Progress,
) -> dict[str, ImageOutcome]:
    """Return the outcomes of one fold, in which each found object has a shape for each variant."""
    boxes_only = replace(protocol, methods=["prior"])
    outcomes = locate_labelled(held_out, model, boxes_only, "finding objects", progress)
    found_by_image = []
    images = []
    for sample in held_out.samples:
        found = [each for each in outcomes[sample.image].found if each]
        found_by_image.append(found)
        images.append(_BoxedImage(sample, [each.box for each in found if each.box is not None]))

    for batch in _batches_sharing_a_model(variants):
        model = train(training, next(iter(batch.values())), progress, reuse=model)
        models = {name: model.with_settings(settings) for name, settings in batch.items()}
        work = partial(_try_on_image, models, method)
        tried = parallel_map(
            work, images, "trying settings", progress, scheduler=protocol.scheduler
        )
        for found, shapes_by_object in zip(found_by_image, tried, strict=True):
            for each, shapes in zip(found, shapes_by_object, strict=True):
                each.shapes.update(shapes)
    return outcomes


def _batches_sharing_a_model(variants: Mapping[str, Settings]) -> Iterator[dict[str, Settings]]:
    """Yield the variants in batches that differ only in settings that need no training.

    Each batch is the cheapest to train after the one before.
    """
    waiting = dict(variants)
    last = variants[_CURRENT]
    while waiting:
        last = min(waiting.values(), key=last.stage_of_change)
        names = [name for name, each in waiting.items() if last.stage_of_change(each) == Stage.RUN]
        yield {name: waiting.pop(name) for name in names}


def _try_on_image(
    models: Mapping[str, Model], method: str, image: _BoxedImage
) -> list[dict[str, Points]]:
    """Return, for each box in an image, the shape that each model finds in it."""
    if not image.boxes:
        return []
    picture = Picture(image.sample.load())
    return [_try_in_box(models, method, picture, box) for box in image.boxes]


def _try_in_box(
    models: Mapping[str, Model], method: str, picture: Picture, box: Points
) -> dict[str, Points]:
    """Return each model's shape. Models that differ only in BILBO's settings share one search."""
    ends_with_bilbo = method in _BEFORE_BILBO
    search = _BEFORE_BILBO.get(method, method)
    ignored = {name for name in SETTINGS if ends_with_bilbo and name.startswith("bilbo")}
    searched: dict[tuple[object, ...], Points] = {}
    shapes = {}
    for name, model in models.items():
        key = tuple(value for field, value in vars(model.settings).items() if field not in ignored)
        if key not in searched:
            searched[key] = model.locate_in(picture, box, [search], drawn=False).shapes[search]
        points = searched[key]
        if ends_with_bilbo:
            points, _ = bilbo.correct(model.shape, points, box, model.settings)
        shapes[name] = points
    return shapes


def _report_with_prefix(progress: Progress, prefix: str, stage: str, done: int, total: int) -> None:
    progress(f"{prefix}: {stage.lower()}", done, total)
