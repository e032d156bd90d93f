"""Following one object: the flow says where to look, and the model finds the landmarks there."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.labels.matching import finite_mean, shape_radius
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.model import Model
from landmark_studio.locate.trace import Result
from landmark_studio.locate.tracking.flow import Carried, Surroundings
from landmark_studio.support.errors import StudioError

LEAST_HOLD = 0.5

_FADING = 0.99  # of the hold in each frame, or an object that has gone would stay on as background
_UNCONFIRMED = 0.5  # the most confidence in a point of an object that the model does not see
_FARTHEST_JUMP = 0.6  # radii from where a sure flow leads; beyond, the model has found a neighbour
_SURE_FLOW = 0.8  # the likeness of most points


class Sighting(NamedTuple):
    """One object in one frame."""

    result: Result
    hold: float = 1.0  # less for each frame since the model saw it, in which only the flow did

    @property
    def is_seen(self) -> bool:
        return self.hold == 1

    @property
    def support(self) -> float:
        """How well the image supports the model's shape, or 0 if only the flow has the object."""
        return self.result.fit.overall_support if self.result.fit else 0.0

    @property
    def points(self) -> Points:
        return self.result.shapes["joint"]


class Follower:
    """Follows the object that has these (n, 2) points in `picture`, forwards or backwards."""

    def __init__(
        self, model: Model, method: str, picture: Picture, points: Points, hold: float = 1.0
    ) -> None:
        self._model = model
        self._methods = with_joint(method)
        self._surroundings = Surroundings(picture, points)
        self._hold = hold
        self._seen: Sighting | None = None  # in the frame of `_surroundings`, by the model

    def follow(self, picture: Picture) -> Sighting | None:
        """Return the object in the neighbouring frame, or None if it is lost there."""
        if self._seen and self._surroundings.is_unchanged_in(picture):
            return self._seen
        carried = self._surroundings.carried_to(picture)
        likeness = float(np.median(carried.likeness[np.isfinite(carried.points[:, 0])]))
        self._seen = self._look(picture, carried, likeness)
        sighting = self._seen or self._by_flow(carried, self._hold * likeness * _FADING)
        if sighting:
            self._surroundings = Surroundings(picture, sighting.points)
            self._hold = sighting.hold
        return sighting

    def _look(self, picture: Picture, carried: Carried, likeness: float) -> Sighting | None:
        with suppress(StudioError):  # fewer than two of the points are known to the model
            seen = Sighting(self._model.refine(picture, carried.points, self._methods))
            has_jumped = (
                likeness > _SURE_FLOW and distance(seen.points, carried.points) > _FARTHEST_JUMP
            )
            if seen.result.is_present and not has_jumped:
                return seen
        return None

    def _by_flow(self, carried: Carried, hold: float) -> Sighting | None:
        if hold < LEAST_HOLD:
            return None
        shapes = dict.fromkeys(self._methods, carried.points)
        box = self._model.shape.box_of(carried.points)
        return Sighting(Result(box, shapes, _UNCONFIRMED * hold * carried.likeness), hold)


def with_joint(method: str) -> list[str]:
    """Name the methods to run: objects are always followed by the joint one's points."""
    return list(dict.fromkeys([method, "joint"]))


def distance(first: Points, second: Points) -> float:
    """Return how far apart the centres of the points that two shapes share are, in radii."""
    shift = finite_mean(first - second, 0)
    return float(np.hypot(*shift) / max(shape_radius(first), shape_radius(second), 1))
