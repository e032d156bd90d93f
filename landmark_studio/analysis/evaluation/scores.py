"""The result of an evaluation: predictions beside their labels, and the papers' error measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from landmark_studio.labels import Points, Scheme
from landmark_studio.labels.derive import Derivation, select_points
from landmark_studio.labels.matching import finite_mean, ruler_length
from landmark_studio.locate.basics.arrays import Doubles, Indices, Mask
from landmark_studio.support.errors import StudioError

JSON_VERSION = 1
ALL = "all"  # as a group it means every landmark, and as a subset every object

_JSON_DECIMALS = 4  # of a single object's error


class RulerKind(StrEnum):
    """The lengths that errors can be a percentage of, besides the distance between two points."""

    AUTO = "auto"  # the scheme's ruler, such as the distance between the eyes; without one, SIZE
    SIZE = "size"  # twice the root mean square distance of the labels from their centre
    BOX = "box"  # the diagonal of the labels' bounding box
    PIXELS = "pixels"  # none: errors stay in pixels


@dataclass(frozen=True)
class Measure:
    """How distances in pixels become errors.

    `ruler` is a `RulerKind` or its text, or the names of two points with a comma between them. An
    object counts as failed if it is missed, or if its mean error is above `failure`.
    """

    ruler: str = RulerKind.AUTO.value
    failure: float = 10.0

    def __post_init__(self) -> None:
        if not 0 <= self.failure < np.inf:
            raise StudioError(f"The failure threshold must be 0 or more, not {self.failure}")

    def units(self, scheme: Scheme, labels: Points) -> Doubles:
        """Return the pixels in one unit of error for each of (count, n, 2) labels, or NaN."""
        match self.ruler:
            case RulerKind.PIXELS:
                return np.ones(len(labels))
            case RulerKind.AUTO:
                lengths = _scheme_ruler_lengths(scheme, labels)
            case RulerKind.SIZE:
                lengths = 2 * np.sqrt(np.nanvar(labels, axis=1).sum(axis=1))
            case RulerKind.BOX:
                lengths = np.linalg.norm(np.nanmax(labels, 1) - np.nanmin(labels, 1), axis=1)
            case _:
                ends = self._ruler_ends(scheme).points(labels)
                lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
        return np.where(lengths > 0, lengths / 100, np.nan)

    def unit(self, scheme: Scheme) -> str:
        """Return the unit of error in words."""
        match self.ruler:
            case RulerKind.PIXELS:
                return "pixels"
            case RulerKind.BOX:
                return "% of the bounding box's diagonal"
            case RulerKind.AUTO if scheme.ruler:
                first, second = (scheme.names[index] for index in scheme.ruler)
            case RulerKind.AUTO | RulerKind.SIZE:
                return "% of the shape's size"
            case _:
                first, second = self._ruler_ends(scheme).scheme.names
        return f"% of the distance from {first} to {second}"

    def _ruler_ends(self, scheme: Scheme) -> Derivation:
        if "," in self.ruler:
            ends = select_points(scheme, self.ruler)
            if len(ends.scheme) == 2:
                return ends
        kinds = ", ".join(RulerKind)
        raise StudioError(
            f"{self.ruler!r} is no ruler: give {kinds} or two point names with a comma"
        )


def _scheme_ruler_lengths(scheme: Scheme, labels: Points) -> Doubles:
    """Return `ruler_length` of each shape, but quickly for those that have the scheme's ruler."""
    lengths = np.zeros(len(labels))
    if scheme.ruler:
        first, second = scheme.ruler
        lengths = np.linalg.norm(labels[:, first] - labels[:, second], axis=1)
    for row in np.flatnonzero(~(lengths > 0)):
        lengths[row] = ruler_length(scheme, labels[row])
    return lengths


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

    @cached_property
    def errors(self) -> dict[str, Doubles]:
        """Each method's (objects, points) errors; NaN where label or prediction is missing."""
        return {method: self._errors_of(shapes) for method, shapes in self.shapes.items()}

    @cached_property
    def pass_errors(self) -> list[Doubles]:
        """The (objects, points) errors after each of TROLL's passes."""
        return [self._errors_of(shapes) for shapes in self.passes]

    def measurable(self, group: Sequence[int] | None = None, subset: str = ALL) -> Indices:
        """Return the rows of `subset` that have a ruler, and a label among the `group`."""
        is_labelled = np.isfinite(self._compared_labels[:, group or slice(None), 0]).any(axis=1)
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
        }
        further = [f"{text}: {count} objects." for text, count in counts.items() if count]
        return [*self.notes, *further]

    def _count_unmeasurable(self) -> int:
        return len(self.images) - len(self.measurable())

    def _count_partly_predicted(self) -> int:
        is_labelled = np.isfinite(self._compared_labels[..., 0])
        is_partial = np.zeros(len(self.images), bool)
        for shapes in self.shapes.values():
            is_absent = np.isnan(shapes[..., 0])
            is_partial |= (is_absent & is_labelled).any(axis=1) & ~is_absent.all(axis=1)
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
            "notes": self.all_notes,
            "methods": {method: self.method_json(method) for method in self.errors},
            "troll_passes": [self._summary_json(errors) for errors in self.pass_errors],
            "objects": self._objects_json(),
        }

    def method_json(self, method: str) -> dict[str, Any]:
        """Return one method's scores: in all, and by group, landmark and subset."""
        errors = self.errors[method]
        names = self.points.scheme.names
        return {
            **self._summary_json(errors),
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


def _json_number(error: float) -> float | None:
    return None if np.isnan(error) else round(float(error), _JSON_DECIMALS)
