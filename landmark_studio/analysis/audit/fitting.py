"""What the images say: each instance is fitted by a model that has seen neither it nor a copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.audit.usual import Array, spread_over
from landmark_studio.analysis.duplicates import NEAR_DUPLICATE, signature, similar_pairs
from landmark_studio.analysis.folds import Split, assign_folds, train_folds
from landmark_studio.labels import Dataset, Points, Sample
from landmark_studio.labels.matching import known_mean, match_shapes
from landmark_studio.locate import Model, Settings
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.media.reference import ImageInMemory
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress

MOST_TAUGHT = 500  # images; more add time and little accuracy
FEW = 16  # images, under which a fold cannot spare half of them
POOR = 0.6, 1.0  # supports of labels and of fit under which the object is looked for elsewhere


class Seen(NamedTuple):
    """One image. The arrays have a row for each instance, NaN where it could not be fitted."""

    fits: Points
    at_labels: Array  # (instances, n): the image's support, 0 on background and 1 on a label
    at_fits: Array
    size: tuple[int, int] | None = None
    signature: NDArray[np.float32] | None = None
    error: str = ""


@dataclass(frozen=True)
class Inspector:
    """`models[k]` has not seen the images of fold k."""

    models: Sequence[Model | None]
    fold_of: dict[str, int]
    signatures: NDArray[np.float32]  # in the order of `fold_of`

    @classmethod
    def train(cls, dataset: Dataset, progress: Progress, scheduler: str | None) -> Inspector:
        """`dataset` holds the labels to learn from."""
        if not len(dataset):
            return cls([], {}, np.zeros(0, np.float32))
        taught = dataset.take(spread_over(len(dataset), MOST_TAUGHT))
        rows = parallel_map(signature, taught.samples, "Comparing", progress, scheduler=scheduler)
        signatures = np.array(list(rows))
        # Unlike an evaluation, an audit gains from having seen the same subject in other images.
        copies = [pair for pair in similar_pairs(signatures) if pair.similarity >= NEAR_DUPLICATE]
        folds = assign_folds([None] * len(taught), copies, 4 if len(taught) < FEW else 2)
        fold_of = {sample.image: fold for sample, fold in zip(taught.samples, folds, strict=True)}
        split = Split(fold_of, ())
        # A fold with no readable image would fail, and those images get a finding of their own.
        readable = taught.take(np.flatnonzero(signatures.any(axis=1)))
        models = train_folds(readable, Settings(), split, progress, scheduler=scheduler)
        return cls(models, fold_of, signatures)

    def __call__(self, task: tuple[Sample, Points]) -> Seen:
        """The task holds a start for each instance: its labels, without their plain faults."""
        sample, starts = task
        blank = np.full(starts.shape[:2], np.nan)
        seen = Seen(np.full_like(starts, np.nan), blank, blank.copy())
        try:
            pixels = sample.load()
        except StudioError as error:
            return seen._replace(error=str(error))
        looks = signature(replace(sample, reference=ImageInMemory(pixels)))
        if model := self._model_for(sample.image, looks):
            _fit(model, Picture(pixels), [one.points for one in sample.instances], starts, seen)
        return seen._replace(size=(pixels.shape[1], pixels.shape[0]), signature=looks)

    def _model_for(self, image: str, looks: NDArray[np.float32]) -> Model | None:
        if image in self.fold_of:
            return self.models[self.fold_of[image]]
        if not self.fold_of:
            return None
        nearest = list(self.fold_of.values())[int(np.argmax(self.signatures @ looks))]
        return self.models[nearest]


def _fit(model: Model, picture: Picture, labels: list[Points], starts: Points, seen: Seen) -> None:
    """Fill in the rows of `seen`."""
    for row, start in enumerate(starts):
        try:
            fit = model.refine(picture, start).shapes[model.default_method]
        except StudioError:  # too few points
            continue
        seen.fits[row], seen.at_fits[row] = fit, model.support(picture, fit)
        seen.at_labels[row] = model.support(picture, labels[row])

    supports = known_mean(np.stack([seen.at_labels, seen.at_fits], axis=1))
    lost = np.flatnonzero((supports < POOR).all(axis=1)).tolist()
    if not lost:
        return
    found = [result.shapes[model.default_method] for result in model.locate(picture)]
    taken = match_shapes([fit for row, fit in enumerate(seen.fits) if row not in lost], found)
    free = [shape for index, shape in enumerate(found) if index not in taken]
    for row in lost:
        if not free:
            break
        nearest = int(np.argmin([known_mean(abs(shape - labels[row]), None) for shape in free]))
        support = model.support(picture, free[nearest])
        if known_mean(support) > known_mean(seen.at_fits[row]) + 0.1:
            seen.fits[row], seen.at_fits[row] = free.pop(nearest), support
