"""Predictions beside their labels, and the error measures of the papers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Scheme
from landmark_studio.labels.derive import Derivation, select_points
from landmark_studio.labels.matching import known_mean, ruler_length
from landmark_studio.support.errors import StudioError

VERSION = 1  # of the JSON
ALL = "all"
RULERS = ("auto", "size", "box", "pixels")


@dataclass(frozen=True)
class Measure:
    """How distances become errors.

    `ruler` is "auto" (the scheme's, such as the eye distance), "size" (twice the RMS radius of
    the labels), "box" (the diagonal of their bounding box), "pixels", or two point names with a
    comma. An object fails if it is missed or its mean error is above `failure`.
    """

    ruler: str = "auto"
    failure: float = 10.0

    def __post_init__(self) -> None:
        if not 0 <= self.failure < np.inf:
            raise StudioError(f"The failure threshold must be 0 or more, not {self.failure}")

    def units(self, scheme: Scheme, labels: NDArray) -> NDArray[np.float64]:
        """The pixels in one unit of error, for each labelled shape; NaN where there is none."""
        if self.ruler == "pixels":
            return np.ones(len(labels))
        if self.ruler == "auto":
            first, second = scheme.ruler or (0, 0)
            lengths = np.linalg.norm(labels[:, first] - labels[:, second], axis=1)
            for row in np.flatnonzero(~(lengths > 0)):
                lengths[row] = ruler_length(scheme, labels[row])
        elif self.ruler == "size":
            lengths = 2 * np.sqrt(np.nanvar(labels, axis=1).sum(axis=1))
        elif self.ruler == "box":
            lengths = np.linalg.norm(np.nanmax(labels, 1) - np.nanmin(labels, 1), axis=1)
        else:
            ends = self._ends(scheme).points(labels)
            lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
        return np.where(lengths > 0, lengths / 100, np.nan)

    def unit(self, scheme: Scheme) -> str:
        """The unit in words."""
        if self.ruler == "pixels":
            return "pixels"
        if self.ruler == "box":
            return "% of the bounding box's diagonal"
        if self.ruler not in RULERS:
            first, second = self._ends(scheme).scheme.names
        elif self.ruler == "auto" and scheme.ruler:
            first, second = (scheme.names[index] for index in scheme.ruler)
        else:
            return "% of the shape's size"
        return f"% of the distance from {first} to {second}"

    def _ends(self, scheme: Scheme) -> Derivation:
        if "," in self.ruler and len((ends := select_points(scheme, self.ruler)).scheme) == 2:
            return ends
        raise StudioError(
            f"{self.ruler!r} is no ruler: give {', '.join(RULERS)} or two point names with a comma"
        )


@dataclass(frozen=True)
class Score:
    """`mean` is Eq. 20 averaged over the objects found. Missed ones count as failures."""

    objects: int
    missed: int
    mean: float | None
    median: float | None
    rms: float | None
    failure_rate: float | None  # 0 to 1


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One row for each labelled object. Shapes are NaN where the object was missed."""

    title: str
    points: Derivation  # from the labels' scheme to the points that are compared
    images: Sequence[str]
    instances: Sequence[int]
    labels: NDArray[np.float64]  # (objects, len(points.source), 2)
    shapes: Mapping[str, NDArray[np.float64]]  # by method: (objects, len(points.scheme), 2)
    passes: Sequence[NDArray[np.float64]] = ()  # the same after each of TROLL's passes
    subsets: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)  # masks of objects
    notes: Sequence[str] = ()
    measure: Measure = field(default_factory=Measure)

    @property
    def unit(self) -> str:
        return self.measure.unit(self.points.source)

    @property
    def groups(self) -> dict[str, Sequence[int]]:
        return {ALL: range(len(self.points.scheme)), **self.points.scheme.groups}

    @cached_property
    def best_method(self) -> str:
        """The one with the least mean error."""
        means = {method: self.score(errors).mean for method, errors in self.errors.items()}
        return min(means, key=lambda method: (means[method] is None, means[method] or 0))

    @cached_property
    def errors(self) -> dict[str, NDArray[np.float64]]:
        """By method, (objects, points): NaN where the label or the prediction is lacking."""
        return {method: self._errors(shapes) for method, shapes in self.shapes.items()}

    @cached_property
    def pass_errors(self) -> list[NDArray[np.float64]]:
        return [self._errors(shapes) for shapes in self.passes]

    def measurable(self, group: Sequence[int] | None = None, subset: str = ALL) -> NDArray[np.intp]:
        """The rows of `subset` with a ruler and a label among the points of `group`."""
        rows = np.isfinite(self._truth[:, group or slice(None), 0]).any(axis=1)
        rows &= np.isfinite(self._units) & self.subsets.get(subset, True)
        return np.flatnonzero(rows)

    def score(
        self, errors: NDArray, group: Sequence[int] | None = None, subset: str = ALL
    ) -> Score:
        """Summarise one of `errors` or `pass_errors`."""
        chosen = errors[:, group or slice(None)][self.measurable(group, subset)]
        means = known_mean(chosen)
        found = means[np.isfinite(means)]
        missed = len(means) - len(found)
        if not len(found):
            return Score(missed, missed, None, None, None, 1.0 if missed else None)
        return Score(
            objects=len(means),
            missed=missed,
            mean=float(found.mean()),
            median=float(np.median(found)),
            rms=float(np.sqrt(np.nanmean(chosen**2))),
            failure_rate=float(1 - np.mean(means <= self.measure.failure)),
        )

    def noting(self, notes: Sequence[str]) -> Evaluation:
        return replace(self, notes=[*self.notes, *notes])

    @cached_property
    def all_notes(self) -> list[str]:
        """`notes`, and what the measure had to leave out."""
        notes = list(self.notes)
        if lost := len(self.images) - len(self.measurable()):
            notes.append(f"Left out for lack of a ruler or of these points: {lost} objects.")
        gaps = np.zeros(len(self.images), bool)
        for shapes in self.shapes.values():
            absent, wanted = np.isnan(shapes[..., 0]), np.isfinite(self._truth[..., 0])
            gaps |= (absent & wanted).any(axis=1) & ~absent.all(axis=1)
        if gaps.any():
            notes.append(f"Predicted in part, and measured on that part: {gaps.sum()} objects.")
        source = self.points.source
        if self.measure.ruler == "auto" and source.ruler:
            lacking = np.isnan(self.labels[self.measurable()][:, source.ruler, 0]).any(axis=1)
            if count := int(lacking.sum()):
                notes.append(f"Measured by size, as a ruler point is missing: {count} objects.")
        return notes

    def to_json(self) -> dict[str, Any]:
        """Everything measured, with None for what could not be."""

        def summary(errors: NDArray, subset: str = ALL) -> dict[str, Any]:
            groups = {
                name: vars(self.score(errors, group, subset))
                for name, group in self.groups.items()
                if name != ALL
            }
            return {**vars(self.score(errors, subset=subset)), "groups": groups}

        names = self.points.scheme.names
        by_object = {method: known_mean(errors) for method, errors in self.errors.items()}
        return {
            "version": VERSION,
            "title": self.title,
            "unit": self.unit,
            "failure_above": self.measure.failure,
            "notes": self.all_notes,
            "methods": {
                method: {
                    **summary(errors),
                    "landmarks": {n: vars(self.score(errors, [i])) for i, n in enumerate(names)},
                    "subsets": {subset: summary(errors, subset) for subset in self.subsets},
                }
                for method, errors in self.errors.items()
            },
            "troll_passes": [summary(errors) for errors in self.pass_errors],
            "objects": [
                {
                    "image": image,
                    "instance": instance,
                    "errors": {
                        method: None if np.isnan(errors[row]) else round(float(errors[row]), 4)
                        for method, errors in by_object.items()
                    },
                }
                for row, (image, instance) in enumerate(
                    zip(self.images, self.instances, strict=True)
                )
            ],
        }

    @cached_property
    def _truth(self) -> NDArray[np.float64]:
        return self.points.points(self.labels)

    @cached_property
    def _units(self) -> NDArray[np.float64]:
        return self.measure.units(self.points.source, self.labels)

    def _errors(self, shapes: NDArray) -> NDArray[np.float64]:
        return np.linalg.norm(shapes - self._truth, axis=2) / self._units[:, None]
