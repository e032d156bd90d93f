"""The training set as a stream of registered instances, one image in memory at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Dataset, Points
from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.locate.basics.geometry import (
    as_complex,
    compose,
    fit_mirrored,
    invert,
    similarity,
    transform,
)
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.settings import Settings
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, tracked

_ENOUGH_EXAMPLES = 160
_JITTER = 0.04, np.radians(3)  # deviations of scale and angle


@dataclass(frozen=True)
class Example:
    """`points` are in the unit frame, and a missing one lies at its mean."""

    picture: Picture
    pose: Affine
    points: Points
    present: NDArray[np.bool_]
    number: int  # of its instance in the training set


@dataclass
class Examples:
    """Every pass yields the same examples. `skipped` says which images could not be read."""

    dataset: Dataset
    shape: ShapeModel
    settings: Settings
    progress: Progress
    skipped: dict[str, str] = field(default_factory=dict)
    checksums: set[int] = field(default_factory=set)
    reported: tuple[str, int, int] = ("Learning shapes", 0, 1)

    @property
    def mirror_order(self) -> NDArray[np.intp] | None:
        return self.shape.mirror_order(self.dataset.scheme) if self.settings.mirror else None

    def copies(self, enough: int) -> int:
        count = sum(len(sample.instances) for sample in self.dataset.samples)
        return self.settings.copies or min(-(-enough // count), enough // 5 + 1)

    def pulse(self) -> None:
        """Repeat the last report, so that slow work between examples can be cancelled."""
        self.progress(*self.reported)

    def stream(
        self, stage: str, enough: int = _ENOUGH_EXAMPLES, mirror: bool = True
    ) -> Iterator[Example]:
        """A small set gets jittered copies, until there are `enough` examples."""
        copies = self.copies(enough)
        random = np.random.default_rng(self.settings.seed)
        order = self.mirror_order if mirror else None
        numbers = accumulate((len(sample.instances) for sample in self.dataset.samples), initial=0)
        turn, total = 0, len(self.dataset)
        for done, sample in enumerate(tracked(self.dataset.samples, stage, self.progress)):
            self.reported, first = (stage, done, total), next(numbers)
            try:
                picture = Picture(sample.load())
            except StudioError as error:
                self.skipped[sample.image] = str(error)
                continue
            self.checksums.add(picture.checksum)
            for number, instance in enumerate(sample.instances, first):
                for copy in range(copies):
                    turn += 1
                    flip = None if turn % 2 else order
                    jitter = random if copy else None
                    if example := self._example(picture, instance.points, number, flip, jitter):
                        yield example
                        self.pulse()
        if not self.checksums:
            raise StudioError(f"No labelled image can be read: {next(iter(self.skipped.values()))}")

    def _example(
        self,
        picture: Picture,
        points: Points,
        number: int,
        flip: NDArray[np.intp] | None,
        jitter: np.random.Generator | None,
    ) -> Example | None:
        mean = self.shape.mean
        if flip is None:
            pose = self.shape.pose_of(points)
        else:
            points = points[flip]
            pose = fit_mirrored(self.shape.masked(mean), points)
        if np.isnan(pose).any():
            return None
        if jitter:
            factor = np.exp(as_complex(jitter.normal(0, _JITTER)))
            centre = as_complex(mean.mean(axis=0))
            pose = compose(pose, similarity(factor, centre * (1 - factor)))
        unit = transform(invert(pose), points)
        # A label this far off is a mistake, and would ask for a huge crop.
        present = (np.abs(unit - mean) < self.shape.extent).all(axis=1) & self.shape.seen
        return Example(picture, pose, np.where(present[:, None], unit, mean), present, number)


def doughnut(
    random: np.random.Generator, size: tuple[int, ...], inner: float, outer: float
) -> Points:
    """(*size, 2) offsets at any angle, and at any distance between two radii."""
    angles = random.uniform(0, 2 * np.pi, size)
    radii = random.uniform(inner, outer, size)
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=-1)
