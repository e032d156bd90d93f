"""One object in one image: register, score, solve, correct and repeat."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate import bilbo
from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.locate.basics.geometry import compose, invert, transform
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.joint.search import Fit
from landmark_studio.locate.peaks import best_points
from landmark_studio.locate.trace import Pass, Result, ScoreMap

if TYPE_CHECKING:
    from landmark_studio.locate.model import Model


class Found(NamedTuple):
    points: Points
    maps: Sequence[ScoreMap] = ()


class Locator(Protocol):
    """All that BILBO and TROLL ask of a landmarker."""

    def __call__(self, picture: Picture, pose: Affine, start: Points, /) -> Found:
        """Look near `start`. `pose` takes the unit frame to the image, where all points are."""


class Scorer(Protocol):
    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        """One map for each landmark, round centres in the unit frame."""


class Run:
    """The methods on one object. What several of them need is computed once."""

    def __init__(
        self,
        model: Model,
        picture: Picture,
        pose: Affine,
        start: Points | None = None,
        trace: bool = False,
        locator: Locator | None = None,
        close: bool = False,
    ) -> None:
        """`pose` comes from a box, unless `start` holds the points that it was registered to.

        `close` says that the start is within a few percent of the object's size.
        """
        self.model, self.picture, self.pose, self.trace = model, picture, pose, trace
        self.given, self.close = start, close
        self.prior_shape = transform(pose, model.shape.mean)
        self.start = self._completed(self.prior_shape if start is None else start, pose)
        self._locator = locator
        self._scored: dict[tuple[int, bytes, bytes], list[ScoreMap]] = {}

    @property
    def locator(self) -> Locator:
        # Not kept, since the cycle would hold the picture until the next garbage collection.
        return self._locator or partial(self.search, self.model.scorers, False)

    def result(self, methods: Iterable[Method]) -> Result:
        shape = self.model.shape
        passes = {method.name: method.passes(self) for method in methods}
        shapes = {
            method: shape.masked(each[-1].corrected if each else self.prior_shape)
            for method, each in passes.items()
        }
        traced = {method: each for method, each in passes.items() if each and self.trace}
        result = Result(transform(self.pose, shape.box), shapes, passes=traced)
        if "joint" not in shapes:
            return result
        confidence, covariance = self.model.joint.uncertainty(self.fits[-1])
        return replace(result, confidence=confidence, covariance=covariance, fit=self.fits[-1])

    def search(
        self,
        scorers: Sequence[Scorer],
        with_prior: bool,
        picture: Picture,
        pose: Affine,
        start: Points,
    ) -> Found:
        """Each landmark's own peak, from coarse to fine. The maps are the widest ones."""
        shape, points, widest = self.model.shape, start, None
        prior = self.model.priors[pose is self.pose and self.given is None]
        for scorer in scorers:
            key = id(scorer), pose.tobytes(), points.tobytes()
            if key not in self._scored:
                offsets = transform(invert(pose), points) - shape.mean
                centres = shape.mean + offsets.clip(-shape.extent, shape.extent)
                self._scored[key] = scorer.score(picture, pose, centres)
            maps = self._scored[key]
            if with_prior or (self.trace and not widest):
                maps = prior.attach(maps, pose)
            points, widest = best_points(maps, with_prior), widest or maps
        return Found(shape.masked(points), widest or ())

    def look(self, locator: Locator, pose: Affine, start: Points) -> Pass:
        """A pass without correction."""
        return self._pass(pose, start, *locator(self.picture, pose, start))

    def _pass(self, pose: Affine, start: Points, points: Points, maps: Sequence[ScoreMap]) -> Pass:
        (view, size), box = self.model.shape.view, transform(pose, self.model.shape.box)
        return Pass(compose(pose, view), size, start, list(maps), points, points, [], box)

    def corrected(self, done: Pass) -> Pass:
        points, steps = bilbo.correct(self.model.shape, done.peaks, done.box, self.model.settings)
        return replace(done, corrected=points, steps=steps)

    @cached_property
    def mlll(self) -> Pass:
        return self.look(self.locator, self.pose, self.start)

    @cached_property
    def bilbo(self) -> Pass:
        return self.corrected(self.mlll)

    @cached_property
    def map(self) -> Pass:
        return self.look(partial(self.search, self.model.scorers, True), self.pose, self.start)

    def viola_jones(self) -> list[Pass]:
        detectors = [self.model.haar] if self.model.haar else []
        return [self.look(partial(self.search, detectors, False), self.pose, self.start)]

    def troll(self) -> list[Pass]:
        shape, passes = self.model.shape, [self.bilbo]
        while len(passes) < self.model.settings.troll_passes:
            pose = shape.pose_of(passes[-1].corrected)
            if np.isnan(pose).any():
                break
            passes.append(
                self.corrected(self.look(self.locator, pose, transform(pose, shape.mean)))
            )
        return passes

    @cached_property
    def fits(self) -> list[Fit]:
        return self.model.joint.search(self.picture, self.start, self.close)

    def joint(self) -> list[Pass]:
        """One pass for each level, where `peaks` are the joint solution."""
        joint, masked = self.model.joint, self.model.shape.masked
        return [
            self._pass(
                fit.scan.pose,
                fit.start,
                masked(joint.answer(fit) if fit is self.fits[-1] else fit.points),
                fit.scan.maps() if self.trace else (),
            )
            for fit in (self.fits if self.trace else self.fits[-1:])
        ]

    def _completed(self, points: Points, pose: Affine) -> Points:
        return np.where(np.isfinite(points), points, transform(pose, self.model.shape.mean))


@dataclass(frozen=True)
class Method:
    """One way to locate landmarks, with the look of its points in the window."""

    name: str  # as `--method` takes it
    title: str
    passes: Callable[[Run], list[Pass]]  # the last pass's corrected points are the result
    colour: str
    marker: str  # a shape that the canvas can draw, such as "cross", "square" or "diamond"
    corrects: str | None = None  # the method whose points this one sets out to improve
