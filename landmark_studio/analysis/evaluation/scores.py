"""The result of an evaluation: predictions beside their labels, and the papers' error measures."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.evaluation.bootstrap import Difference, with_intervals
from landmark_studio.analysis.evaluation.measure import Measure, RulerKind, box_sides
from landmark_studio.analysis.evaluation.metrics import (
    Agreement,
    Tally,
    area_under_curve,
    correct_keypoints,
    keypoint_similarity,
)
from landmark_studio.labels import Points
from landmark_studio.labels.derive import Derivation
from landmark_studio.labels.matching import finite_mean
from landmark_studio.locate.basics.arrays import Doubles, Indices, Mask
from landmark_studio.support.errors import StudioError

JSON_VERSION = 1
ALL = "all"  # as a group it means every landmark, and as a subset every object

_JSON_DECIMALS = 4  # of a single object's error


@dataclass(frozen=True)
class Score:
    """A summary of the errors of some objects. A figure is None if nothing could be measured.

    An object's error is the mean over its points (Eq. 20). The fields are also the keys in JSON.
    """

    objects: int
    missed: int  # of those; they count as failures, but in no other figure
    mean: float | None  # of the objects' errors
    median: float | None
    rms: float | None  # the root mean square over all points
    failure_rate: float | None  # from 0 to 1


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The labels of some objects, and each method's points for them.

    There is one row for each labelled object. Its shapes are NaN if it was missed. Scores can be
    limited to a *group* of landmarks, and to a *subset* of the objects.
    """

    title: str
    points: Derivation  # from the labels' scheme to the points that are compared
    images: Sequence[str]
    instances: Sequence[int]  # each object's number within its image
    labels: Points  # (objects, len(points.source), 2)
    shapes: Mapping[str, Points]  # by method: (objects, len(points.scheme), 2)
    passes: Sequence[Points] = ()  # the same after each of TROLL's passes
    subsets: Mapping[str, Mask] = field(default_factory=dict)  # by name: which rows belong to it
    notes: Sequence[str] = ()  # sentences on anything that was left out
    measure: Measure = field(default_factory=Measure)
    stated_areas: Doubles | None = None  # in square pixels; NaN where the label file gives none
    against: str | None = None  # the method that the others are compared with
    # By method, if the runs were traced: the `Cause` of each of the (objects, points) failures.
    causes: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        """The unit of the errors, in words."""
        return self.measure.unit(self.points.source)

    @property
    def groups(self) -> dict[str, Sequence[int]]:
        """The compared points of each group of landmarks, starting with `ALL`."""
        return {ALL: range(len(self.points.scheme)), **self.points.scheme.groups}

    @cached_property
    def best_method(self) -> str:
        """The method with the least mean error."""

        def mean_error(method: str) -> float:
            mean = self.score(self.errors[method]).mean
            return np.inf if mean is None else mean

        return min(self.errors, key=mean_error)

    @property
    def baseline(self) -> str:
        """The method that the others are compared with: `against`, or else the best."""
        return self.against or self.best_method

    @cached_property
    def errors(self) -> dict[str, Doubles]:
        """Each method's (objects, points) errors; NaN where label or prediction is missing."""
        return {method: self._errors_of(shapes) for method, shapes in self.shapes.items()}

    @cached_property
    def pass_errors(self) -> list[Doubles]:
        """The (objects, points) errors after each of TROLL's passes."""
        return [self._errors_of(shapes) for shapes in self.passes]

    @cached_property
    def is_labelled(self) -> Mask:
        """Which of the (objects, points) that are compared have a label."""
        return np.isfinite(self._compared_labels[..., 0])

    @cached_property
    def areas(self) -> Doubles:
        """Each object's area for OKS: the stated one, or that of the box round its labels."""
        areas = box_sides(self.labels).prod(axis=1)
        if self.stated_areas is not None:
            areas = np.where(self.stated_areas > 0, self.stated_areas, areas)
        return np.where(areas > 0, areas, np.nan)

    @cached_property
    def sigmas(self) -> Doubles:
        """Each compared point's tolerance in OKS. A derived point has the mean of its parts'."""
        sigmas = self.measure.sigmas_for(self.points.source)
        return np.array([sigmas[list(part)].mean() for part in self.points.parts])

    def measurable(self, group: Sequence[int] | None = None, subset: str = ALL) -> Indices:
        """Return the rows of `subset` that have a ruler, and a label among the `group`."""
        is_labelled = self.is_labelled[:, group or slice(None)].any(axis=1)
        has_ruler = np.isfinite(self._units)
        return np.flatnonzero(is_labelled & has_ruler & self.subsets.get(subset, True))

    def score(
        self, errors: Doubles, group: Sequence[int] | None = None, subset: str = ALL
    ) -> Score:
        """Summarise one array of `errors` or `pass_errors`."""
        by_point = errors[:, group or slice(None)][self.measurable(group, subset)]
        by_object = finite_mean(by_point)
        found = by_object[np.isfinite(by_object)]
        missed = len(by_object) - len(found)
        if not len(found):
            failure_rate = 1.0 if missed else None
            return Score(missed, missed, None, None, None, failure_rate)
        return Score(
            objects=len(by_object),
            missed=missed,
            mean=float(found.mean()),
            median=float(np.median(found)),
            rms=float(np.sqrt(np.nanmean(by_point**2))),
            failure_rate=float(1 - np.mean(by_object <= self.measure.failure)),
        )

    def agreement(
        self, method: str, group: Sequence[int] | None = None, subset: str = ALL
    ) -> Agreement:
        """Return a method's AUC, PCK and OKS."""
        tallies = self._tallies(method, group, subset)
        return Agreement.of(tallies["auc"], tallies["pck"], tallies["oks"])

    def differences(
        self, against: str | None = None, group: Sequence[int] | None = None, subset: str = ALL
    ) -> dict[str, dict[str, Difference]]:
        """Return each other method's "mean", "auc", "pck" and "oks" minus that of one method.

        That is `against`, or else the `baseline`. Means are of the objects that both found.
        """
        against = against or self.baseline
        check_baseline(against, self.shapes)
        theirs = self._tallies(against, group, subset)
        others = [method for method in self.shapes if method != against]
        paired = {
            (method, figure): tally.minus(theirs[figure])
            for method in others
            for figure, tally in self._tallies(method, group, subset).items()
        }
        found = with_intervals(paired, [self.images[row] for row in self.measurable(group, subset)])
        return {method: {figure: found[method, figure] for figure in theirs} for method in others}

    def _tallies(self, method: str, group: Sequence[int] | None, subset: str) -> dict[str, Tally]:
        rows = self.measurable(group, subset)
        points = list(group or self.groups[ALL])
        errors = self.errors[method][np.ix_(rows, points)]
        is_labelled = self.is_labelled[np.ix_(rows, points)]
        by_object = finite_mean(errors)
        pixels = errors * self._units[rows, None]
        return {
            "mean": Tally.of(by_object),
            "auc": area_under_curve(by_object, self.measure.failure),
            "pck": correct_keypoints(errors, is_labelled, self.measure.pck),
            "oks": keypoint_similarity(pixels, is_labelled, self.areas[rows], self.sigmas[points]),
        }

    def with_notes(self, notes: Sequence[str]) -> Evaluation:
        """Return a copy with further notes."""
        return replace(self, notes=[*self.notes, *notes])

    @cached_property
    def all_notes(self) -> list[str]:
        """The `notes`, followed by notes on what the measure had to leave out."""
        counts = {
            "Left out for lack of a ruler or of these points": self._count_unmeasurable(),
            "Predicted in part, and measured on that part": self._count_partly_predicted(),
            "Measured by size, as a ruler point is missing": self._count_measured_by_size(),
            "Left out of OKS for lack of an area": np.isnan(self.areas[self.measurable()]).sum(),
        }
        further = [f"{text}: {count} objects." for text, count in counts.items() if count]
        return [*self.notes, *further]

    def _count_unmeasurable(self) -> int:
        return len(self.images) - len(self.measurable())

    def _count_partly_predicted(self) -> int:
        is_partial = np.zeros(len(self.images), bool)
        for shapes in self.shapes.values():
            is_absent = np.isnan(shapes[..., 0])
            is_partial |= (is_absent & self.is_labelled).any(axis=1) & ~is_absent.all(axis=1)
        return int(is_partial.sum())

    def _count_measured_by_size(self) -> int:
        ruler = self.points.source.ruler
        if self.measure.ruler != RulerKind.AUTO or not ruler:
            return 0
        ends = self.labels[self.measurable()][:, ruler, 0]
        return int(np.isnan(ends).any(axis=1).sum())

    def to_json(self) -> dict[str, Any]:
        """Return everything that was measured, as `evaluate --json` prints it."""
        return {
            "version": JSON_VERSION,
            "title": self.title,
            "unit": self.unit,
            "failure_above": self.measure.failure,
            "pck_within": self.measure.pck,
            "notes": self.all_notes,
            "methods": {method: self.method_json(method) for method in self.errors},
            "against": self.baseline,
            "differences": {
                method: {figure: vars(each) for figure, each in by_figure.items()}
                for method, by_figure in self.differences().items()
            },
            "troll_passes": [self._summary_json(errors) for errors in self.pass_errors],
            "objects": self._objects_json(),
        }

    def method_json(self, method: str) -> dict[str, Any]:
        """Return one method's scores: in all, and by group, landmark and subset."""
        errors = self.errors[method]
        names = self.points.scheme.names
        return {
            **self._summary_json(errors),
            **vars(self.agreement(method)),
            "landmarks": {name: vars(self.score(errors, [i])) for i, name in enumerate(names)},
            "subsets": {subset: self._summary_json(errors, subset) for subset in self.subsets},
        }

    def _summary_json(self, errors: Doubles, subset: str = ALL) -> dict[str, Any]:
        groups = {
            name: vars(self.score(errors, group, subset))
            for name, group in self.groups.items()
            if name != ALL
        }
        return {**vars(self.score(errors, subset=subset)), "groups": groups}

    def _objects_json(self) -> list[dict[str, Any]]:
        by_method = {method: finite_mean(errors) for method, errors in self.errors.items()}
        objects = []
        for row, image in enumerate(self.images):
            errors = {method: _json_number(means[row]) for method, means in by_method.items()}
            objects.append({"image": image, "instance": self.instances[row], "errors": errors})
        return objects

    @cached_property
    def _compared_labels(self) -> Points:
        return self.points.points(self.labels)

    @cached_property
    def _units(self) -> Doubles:
        return self.measure.units(self.points.source, self.labels)

    def _errors_of(self, shapes: Points) -> Doubles:
        return np.linalg.norm(shapes - self._compared_labels, axis=2) / self._units[:, None]


def check_baseline(against: str, methods: Collection[str]) -> None:
    """Raise unless the method to compare with is among those that are evaluated."""
    if against not in methods:
        raise StudioError(f"Cannot compare with {against!r}; use {', '.join(methods)}")


def _json_number(error: float) -> float | None:
    return None if np.isnan(error) else round(float(error), _JSON_DECIMALS)
