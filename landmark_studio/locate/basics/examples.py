"""The training set as a stream of registered instances, with one image in memory at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from landmark_studio.labels import Dataset, Points
from landmark_studio.locate.basics.arrays import Affine, Indices, Mask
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
from landmark_studio.support.progress import Progress, with_progress

_ENOUGH_EXAMPLES = 160
_FEWEST_INSTANCES = 5  # a smaller set gets hardly more copies, since they would add nothing new
_JITTER = 0.04, np.radians(3)  # standard deviations of a copy's log scale and angle


@dataclass(frozen=True)
class Example:
    """One labelled instance, or a jittered or mirrored copy of it, ready to be learned from."""

    picture: Picture
    pose: Affine  # from unit space to the image
    points: Points  # (n, 2) in unit space; a point without a label lies at its mean position
    present: Mask  # (n,): which points have a usable label
    number: int  # of its instance in the training set


@dataclass
class TrainingExamples:
    """A training set that can be gone through several times, with the same examples each time.

    Going through it fills in `skipped` and `checksums`.
    """

    dataset: Dataset
    shape: ShapeModel
    settings: Settings
    progress: Progress
    skipped: dict[str, str] = field(default_factory=dict)  # by image: why it could not be read
    checksums: set[int] = field(default_factory=set)  # of the images that were read
    last_report: tuple[str, int, int] = ("Learning shapes", 0, 1)  # the arguments of `progress`

    @property
    def mirror_order(self) -> Indices | None:
        """Each landmark's mirror partner, or None if training does not use mirror images."""
        return self.shape.mirror_order(self.dataset.scheme) if self.settings.mirror else None

    def copies(self, enough: int) -> int:
        """Return how many examples to make of each instance, to have `enough` in all."""
        if self.settings.copies:
            return self.settings.copies
        instances = sum(len(sample.instances) for sample in self.dataset.samples)
        return min(ceil(enough / instances), enough // _FEWEST_INSTANCES + 1)

    def check_cancelled(self) -> None:
        """Repeat the last progress report, which raises `Cancelled` if the user has asked so."""
        self.progress(*self.last_report)

    def stream(
        self, stage: str, enough: int = _ENOUGH_EXAMPLES, mirror: bool = True
    ) -> Iterator[Example]:
        """Yield the examples in the order of their images, and report progress as `stage`.

        A small set gets jittered copies until there are `enough` examples. With `mirror`, every
        second example is a mirror image, if the scheme and the settings allow that.
        """
        copies = self.copies(enough)
        random = np.random.default_rng(self.settings.seed)
        mirror_order = self.mirror_order if mirror else None
        instances_so_far = 0
        is_mirrored = False
        for done, sample in enumerate(with_progress(self.dataset.samples, stage, self.progress)):
            self.last_report = stage, done, len(self.dataset)
            first_number = instances_so_far
            instances_so_far += len(sample.instances)
            try:
                picture = Picture(sample.load())
            except StudioError as error:
                self.skipped[sample.image] = str(error)
                continue
            self.checksums.add(picture.checksum)
            for number, instance in enumerate(sample.instances, first_number):
                for copy in range(copies):
                    order = mirror_order if is_mirrored else None
                    is_mirrored = not is_mirrored
                    jitter = random if copy > 0 else None
                    example = self._example(picture, instance.points, number, order, jitter)
                    if example:
                        yield example
                        self.check_cancelled()
        if not self.checksums:
            first_error = next(iter(self.skipped.values()))
            raise StudioError(f"No labelled image can be read: {first_error}")

    def _example(
        self,
        picture: Picture,
        points: Points,
        number: int,
        mirror_order: Indices | None,
        jitter: np.random.Generator | None,
    ) -> Example | None:
        """Register one instance to the mean shape. Return None if it has too few points."""
        mean = self.shape.mean
        if mirror_order is None:
            pose = self.shape.pose_of(points)
        else:
            points = points[mirror_order]
            pose = fit_mirrored(self.shape.masked(mean), points)
        if np.isnan(pose).any():
            return None
        if jitter:
            factor = np.exp(as_complex(jitter.normal(0, _JITTER)))
            centre = as_complex(mean.mean(axis=0))
            pose = compose(pose, similarity(factor, centre * (1 - factor)))
        unit_points = transform(invert(pose), points)
        # A label this far off is a mistake, and would ask for a huge crop.
        present = (np.abs(unit_points - mean) < self.shape.extent).all(axis=1) & self.shape.seen
        unit_points = np.where(present[:, None], unit_points, mean)
        return Example(picture, pose, unit_points, present, number)


def ring_offsets(random: np.random.Generator, count: int, inner: float, outer: float) -> Points:
    """Draw (count, 2) offsets at any angle, and at any distance between two radii."""
    angles = random.uniform(0, 2 * np.pi, count)
    radii = random.uniform(inner, outer, count)
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=-1)
