"""Sweeps of one or two settings, each value judged by cross-validation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from math import prod
from typing import Any

import numpy as np

from landmark_studio.analysis.evaluation import evaluate, figures
from landmark_studio.analysis.evaluation.evaluate import Outcome, Protocol
from landmark_studio.analysis.evaluation.figures import Chart, Curve, Table
from landmark_studio.analysis.evaluation.scores import ALL, VERSION, Evaluation
from landmark_studio.analysis.folds import train_if_possible
from landmark_studio.labels import Dataset, Points, Sample
from landmark_studio.labels.derive import select_points
from landmark_studio.locate import SETTINGS, Model, Settings, Stage, bilbo, train
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.settings import Setting, Value
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent

MOST_COMBINATIONS = 400
CURRENT = "current"

# The method that shows the effect of the settings whose names begin so.
METHOD_FOR = {"bilbo": "bilbo", "troll": "troll", "prior": "map", "viola": "viola-jones"}

Axes = Mapping[str, Sequence[Value]]
Shapes = dict[str, Points]


@dataclass(frozen=True)
class Sweep:
    """The "methods" of `evaluation` are the combinations, and the settings that were current."""

    current: Settings
    axes: Axes
    method: str
    evaluation: Evaluation

    @property
    def title(self) -> str:
        return f"Sweep of {' and '.join(self.axes)}, judged by {self.method}"

    @property
    def combinations(self) -> dict[str, dict[str, Value]]:
        return _combinations(self.axes)

    @cached_property
    def best(self) -> dict[str, Value]:
        """The combination with the least mean error; of equals, the first."""
        return self.combinations[min(self.combinations, key=self.error)]

    @property
    def best_settings(self) -> Settings:
        """The current ones, if they beat every combination."""
        is_worse = self.error(describe(self.best)) > self.error(CURRENT)
        return self.current if is_worse else self.current.updated(self.best)

    def error(self, combination: str, group: str = ALL) -> float:
        errors, points = self.evaluation.errors[combination], self.evaluation.groups[group]
        mean = self.evaluation.score(errors, points).mean
        return np.inf if mean is None else mean

    def verdict(self) -> str:
        best, now = self.error(describe(self.best)), self.error(CURRENT)
        if best > now:
            return f"The current settings are best, with {now:.2f}; the sweep reached {best:.2f}."
        return f"Best for {self.method}: {describe(self.best)}, {best:.2f} against {now:.2f} now."

    def table(self) -> Table:
        table = figures.method_table(self.evaluation)
        values = [[*map(_text, each.values())] for each in self.combinations.values()]
        values.insert(0, [CURRENT] * len(self.axes))
        rows = [[*given, *row[1:]] for given, row in zip(values, table.rows, strict=True)]
        return Table("Settings", [*self.axes, *table.header[1:]], rows)

    def chart(self) -> Chart:
        """One curve for each group of landmarks (Fig. 7, 9-11), or for each value of a second
        setting (Fig. 13)."""
        (name, values), *second = self.axes.items()
        is_number = not isinstance(values[0], str | bool)
        x = np.array(values if is_number else range(len(values)), float)

        def curve(label: str, fixed: Mapping[str, Value], group: str = ALL) -> Curve:
            errors = np.array([self.error(describe({name: v, **fixed}), group) for v in values])
            return Curve(label, x[np.isfinite(errors)], errors[np.isfinite(errors)])

        if second:
            others = _combinations(dict(second))
            curves = [curve(label, fixed) for label, fixed in others.items()]
        else:
            curves = [curve(group, {}, group) for group in self.evaluation.groups]
        ticks = {float(place): _text(value) for place, value in zip(x, values, strict=True)}
        return Chart("Mean error", name, "mean error", curves, x_ticks=ticks)

    def to_json(self) -> dict[str, Any]:
        measured = self.evaluation.to_json()
        scores = measured["methods"]
        return {
            "version": VERSION,
            "method": self.method,
            **{key: measured[key] for key in ("unit", "failure_above", "notes")},
            "best": self.best,
            "current": scores[CURRENT],
            "results": [{"settings": c, **scores[name]} for name, c in self.combinations.items()],
        }


def sweep(
    dataset: Dataset,
    settings: Settings,
    axes: Mapping[str, Sequence[object]],
    protocol: Protocol,
    progress: Progress = silent,
) -> Sweep:
    """Try each combination of the values in `axes`, whose keys are as in `Settings.updated`.

    Folds and the finder's boxes are made once, and each training keeps what it can of the one
    before. BILBO's settings are tried on the same peaks.
    """
    dataset = evaluate.checked(dataset, protocol)
    parsed = _parsed(axes, settings)
    method = protocol.methods[0] if protocol.methods else _method_for(parsed)
    settings = evaluate.able_to_run(settings, [method or ""])
    variants = {name: settings.updated(each) for name, each in _combinations(parsed).items()}
    variants = {CURRENT: settings} | variants
    chosen = select_points(dataset.scheme, protocol.points).dataset(dataset)
    for variant in variants.values():
        variant.for_landmarks(chosen.scheme)

    split, outcomes = protocol.split(dataset, progress), dict[str, Outcome]()
    for fold in range(split.count):
        training, held_out = split.training(chosen, fold), split.held_out(dataset, fold)
        report = partial(_report, progress, f"Fold {fold + 1} of {split.count}")
        if not (model := train_if_possible(training, settings, report)):
            continue
        method = method or model.default_method
        boxes_only = replace(protocol, methods=["prior"])
        boxed = evaluate.locate_labelled(held_out, model, boxes_only, "finding objects", report)
        jobs = [(sample, boxed[sample.image]) for sample in held_out.samples]
        for batch in _sharing_a_model(variants):
            model = train(training, next(iter(batch.values())), report, reuse=model)
            models = {name: model.with_settings(each) for name, each in batch.items()}
            work = partial(_try, models, method)
            tried = parallel_map(
                work, jobs, "trying settings", report, scheduler=protocol.scheduler
            )
            for (_, outcome), shapes in zip(jobs, tried, strict=True):
                for found, more in zip(filter(None, outcome.found), shapes, strict=True):
                    found.shapes.update(more)
        outcomes |= boxed
    if not (outcomes and method):
        raise evaluate.too_few()
    if not any(any(outcome.found) for outcome in outcomes.values()):
        raise StudioError("No labelled object was found, so the settings cannot be compared")
    notes = evaluate.split_notes(split, dataset, outcomes)
    evaluation = evaluate.assemble("", dataset, outcomes, chosen.scheme, variants, protocol, notes)
    return Sweep(settings, parsed, method, evaluation)


def suggested_values(name: str, settings: Settings) -> list[str]:
    """Every choice of a setting, or a spread of numbers round its present value."""
    setting, now = SETTINGS[name], getattr(settings, name)
    if isinstance(now, str | bool):
        return [_text(value) for value in setting.allowed]
    others = [float(f"{now * f:.2g}") for f in (0.5, 0.75, 1.5, 2)] if now else [2, 4, 8, 16]
    values = np.unique(np.clip([now, *map(type(now), others)], *setting.allowed))
    return [_text(value) for value in values.tolist()]


def describe(changes: Mapping[str, Value]) -> str:
    return " ".join(f"{name}={_text(value)}" for name, value in changes.items())


def _text(value: Value) -> str:
    return str(value).lower().removesuffix(".0")


def _combinations(axes: Axes) -> dict[str, dict[str, Value]]:
    changes = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return {describe(each): each for each in changes}


def _setting(key: str) -> Setting:
    return SETTINGS[key.partition("@")[0].strip().lower().replace("-", "_")]


def _parsed(axes: Mapping[str, Sequence[object]], settings: Settings) -> Axes:
    if not 1 <= len(axes) <= 2 or not all(axes.values()):
        raise StudioError("A sweep takes one or two settings, each with its values")
    if (count := prod(map(len, axes.values()))) > MOST_COMBINATIONS:
        raise StudioError(f"The sweep has {count} combinations; the limit is {MOST_COMBINATIONS}")
    parsed = {}
    for key, values in axes.items():
        settings.updated({key: values[0]})  # raises if there is no such setting
        setting, (_, at, landmarks) = _setting(key), key.partition("@")
        if setting.templates not in (None, settings.templates) and "templates" not in axes:
            raise StudioError(f"{setting.name} has no effect unless templates={setting.templates}")
        parsed[setting.name + at + landmarks.strip()] = sorted(set(map(setting.parse, values)))
    return parsed


def _method_for(axes: Axes) -> str | None:
    """The method that the swept settings act on; None for the model's default."""
    methods = {METHOD_FOR.get(key.partition("_")[0]) for key in axes} - {None}
    if len(methods) > 1:
        return "map-bilbo" if methods == {"map", "bilbo"} else "troll"
    if methods:
        return methods.pop()
    return "troll" if "templates" in axes else None


def _sharing_a_model(variants: Mapping[str, Settings]) -> Iterator[dict[str, Settings]]:
    """Batches that differ in run-time settings only, each the cheapest to train after the last."""
    left, last = dict(variants), variants[CURRENT]
    while left:
        last = min(left.values(), key=last.stage_of_change)
        names = [name for name, each in left.items() if last.stage_of_change(each) == Stage.RUN]
        yield {name: left.pop(name) for name in names}


def _try(models: Mapping[str, Model], method: str, job: tuple[Sample, Outcome]) -> list[Shapes]:
    """For each object that was found in the image, its shape by each model."""
    sample, outcome = job
    boxes = [found.box for found in outcome.found if found and found.box is not None]
    if not boxes:
        return []
    picture = Picture(sample.load())
    return [_try_in(models, method, picture, box) for box in boxes]


def _try_in(models: Mapping[str, Model], method: str, picture: Picture, box: Points) -> Shapes:
    before_bilbo = {"bilbo": "mlll", "map-bilbo": "map"}.get(method)
    run, runs, shapes = before_bilbo or method, dict[tuple, Points](), {}
    for name, model in models.items():
        settings = vars(model.settings)
        key = tuple(settings[k] for k in settings if not (before_bilbo and k.startswith("bilbo")))
        if key not in runs:
            runs[key] = model.locate_in(picture, box, [run], drawn=False).shapes[run]
        shapes[name] = runs[key]
        if before_bilbo:
            shapes[name] = bilbo.correct(model.shape, runs[key], box, model.settings)[0]
    return shapes


def _report(progress: Progress, prefix: str, stage: str, done: int, total: int) -> None:
    progress(f"{prefix}: {stage.lower()}", done, total)
