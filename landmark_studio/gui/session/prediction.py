"""What a model found in one image, and which of it belongs to which label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from landmark_studio.assist.models import columns_of, proposals_of, taken
from landmark_studio.labels import Instance, Instances, Points, Scheme
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import Model
from landmark_studio.locate.trace import Result

CROWD = 100  # instances in one image


@dataclass(frozen=True, eq=False)
class Prediction:
    """Results are in the model's scheme."""

    scheme: Scheme  # of the data set
    model: Model | None = None
    about: str = ""  # which model this is, or why there is none
    results: Sequence[Result] = ()
    is_preview: bool = False  # while the search for more objects goes on
    started: Result | None = None  # the one of `results` that the user last started by hand
    _last_match: list[tuple[Instances, dict[int, Result]]] = field(default_factory=list, init=False)
    _nearness: dict[int, tuple[Instance, bool]] = field(default_factory=dict, init=False)

    @cached_property
    def columns(self) -> np.ndarray:
        """For each landmark of the data set, the model's of that name, or -1."""
        return columns_of(self.model, self.scheme) if self.model else np.full(len(self.scheme), -1)

    @property
    def shares_points(self) -> bool:
        return bool((self.columns >= 0).any())

    def shape(self, result: Result, method: str = "") -> Points:
        """A method's points, by default the best one's, in the scheme of the data set."""
        assert self.model is not None
        points = result.shapes.get(method) if method else result.shapes[self.model.default_method]
        if points is None:
            return np.full((len(self.scheme), 2), np.nan)
        return taken(points, self.columns)

    def in_model_scheme(self, points: Points) -> Points:
        assert self.model is not None
        theirs = np.full((len(self.model.scheme), 2), np.nan)
        theirs[self.columns[self.columns >= 0]] = points[self.columns >= 0]
        return theirs

    @cached_property
    def proposals(self) -> Instances:
        if self.model is None or self.is_preview:
            return ()
        return proposals_of(self.model, self.results, self.scheme)

    def matched(self, instances: Instances) -> dict[int, Result]:
        """The result that belongs to each instance, by key."""
        if not self._last_match or self._last_match[0][0] is not instances:
            self._last_match[:] = [(instances, self._match(instances))]
        return self._last_match[0][1]

    def _match(self, instances: Instances) -> dict[int, Result]:
        if len(instances) > CROWD:
            instances = tuple(filter(self._is_near_a_result, instances))
        return self._pairs(instances)

    def _is_near_a_result(self, instance: Instance) -> bool:
        """Remembered, so that an edit in a crowd compares only what it has changed."""
        known, is_near = self._nearness.get(instance.key, (None, False))
        if known is not instance:
            is_near = bool(self.results and self._pairs((instance,)))
            self._nearness[instance.key] = instance, is_near
        return is_near

    @cached_property
    def _shapes(self) -> list[Points]:
        return [self.shape(result) for result in self.results]

    def _pairs(self, instances: Instances) -> dict[int, Result]:
        labels, found = [i.points for i in instances], self._shapes
        if not self.shares_points:  # then only where they lie can tell
            labels, found = [*map(_bounds, labels)], [_bounds(r.box) for r in self.results]
        pairs = zip(instances, match_shapes(labels, found), strict=True)
        return {i.key: self.results[index] for i, index in pairs if index is not None}

    def labels_by_result(self, instances: Instances) -> list[Points]:
        """For each result its instance's points in the model's scheme; NaN if it has none."""
        matched = self.matched(instances)
        points = {id(matched[i.key]): i.points for i in instances if i.key in matched}
        nothing = np.full((len(self.scheme), 2), np.nan)
        return [self.in_model_scheme(points.get(id(result), nothing)) for result in self.results]


def _bounds(points: Points) -> Points:
    return np.array([np.fmin.reduce(points), np.fmax.reduce(points)])
