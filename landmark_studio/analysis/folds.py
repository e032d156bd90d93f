"""Models that have not seen the image they are asked about."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import ceil

from landmark_studio.analysis.duplicates import IDENTICAL, NEAR_DUPLICATE, Pair, near_duplicates
from landmark_studio.analysis.grouping import group_images
from landmark_studio.labels import Dataset
from landmark_studio.locate import Model, Settings, train
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map, worth_a_pool
from landmark_studio.support.progress import Progress, silent

FOLDS = 3
SECONDS_AN_IMAGE = 0.01  # a low guess at the cost of training


@dataclass(frozen=True)
class Split:
    """The fold of each labelled image, and the images that no model trains on."""

    fold_of: Mapping[str, int]
    pairs: Sequence[tuple[str, str, float]]  # images that are alike, and their similarity
    excluded: frozenset[str] = frozenset()

    @property
    def count(self) -> int:
        return max(self.fold_of.values(), default=-1) + 1

    @property
    def parted(self) -> int:
        """How many pairs of near-duplicates had to go to different folds."""
        return sum(
            similarity >= NEAR_DUPLICATE and self.fold_of[first] != self.fold_of[second]
            for first, second, similarity in self.pairs
        )

    def training(self, dataset: Dataset, fold: int | None = None) -> Dataset:
        """What the model of `fold` trains on; without a fold, all that is not excluded."""
        samples = [
            sample
            for sample in dataset.samples
            if self.fold_of.get(sample.image, fold) != fold and sample.image not in self.excluded
        ]
        return Dataset(dataset.scheme, samples)

    def held_out(self, dataset: Dataset, fold: int) -> Dataset:
        samples = [sample for sample in dataset.samples if self.fold_of.get(sample.image) == fold]
        return Dataset(dataset.scheme, samples)


def train_folds(
    dataset: Dataset,
    settings: Settings,
    split: Split,
    progress: Progress = silent,
    *,
    seconds: float | None = None,
    scheduler: str | None = None,
) -> list[Model | None]:
    """The model of each fold. `seconds` is how long one takes, if that is known."""
    shares = [split.training(dataset, fold) for fold in range(split.count)]
    seconds = seconds or SECONDS_AN_IMAGE * max(map(len, shares), default=0)
    work = partial(train_if_possible, settings=settings)
    stage = "Training folds"
    if scheduler or worth_a_pool(len(shares), seconds):
        return list(
            parallel_map(work, shares, stage, progress, scheduler=scheduler, seconds_each=seconds)
        )
    return [work(share, progress=progress) for share in shares]


def train_if_possible(
    dataset: Dataset, settings: Settings, progress: Progress = silent
) -> Model | None:
    """None if a fold's share of a small set has nothing to learn from."""
    return train(dataset, settings, progress) if can_train(dataset) else None


def can_train(dataset: Dataset) -> bool:
    """Whether there is an object with two points in an image that can be read."""
    for sample in dataset.samples:
        if any(instance.present.sum() > 1 for instance in sample.instances):
            with suppress(StudioError):
                sample.load()
                return True
    return False


def split_folds(
    dataset: Dataset,
    progress: Progress = silent,
    count: int = FOLDS,
    group_by: str | None = None,
    *,
    exclude: Collection[str] = (),
    scheduler: str | None = None,
) -> Split:
    """Deal the labelled images into at most `count` folds of like size.

    Near-duplicates share a fold, as do the groups of `group_by` (see `group_images`).
    Images in `exclude` get a fold too, but no model trains on them.
    """
    if count < 2:
        raise StudioError(f"Cross-validation needs at least 2 folds, not {count}")
    samples = dataset.labelled().samples
    images = [sample.image for sample in samples]
    groups = group_images(images, group_by) if group_by else [None] * len(images)
    if len(images) > 1 and groups[0] is not None and len(set(groups)) == 1:
        raise StudioError(f"{group_by}: all images are in the one group {groups[0]!r}")
    pairs = near_duplicates(samples, progress, scheduler=scheduler)
    return Split(
        dict(zip(images, assign_folds(groups, pairs, count), strict=True)),
        [(images[first], images[second], similarity) for first, second, similarity in pairs],
        frozenset(exclude),
    )


def assign_folds(groups: Sequence[str | None], pairs: Sequence[Pair], count: int) -> list[int]:
    """The fold of each image, given its group and the similar pairs, most similar first.

    Frames of a video chain into one cluster, which would leave nothing to train on. So a chain
    is cut at its weakest links: near-duplicates join up to half the set, and images that are
    merely alike up to one fold's share. Identical images and given groups are never parted.
    """
    from scipy.cluster.hierarchy import DisjointSet

    total = len(groups)
    clusters = DisjointSet(range(total))
    first_of: dict[str, int] = {}
    for index, group in enumerate(groups):
        if group is not None:
            clusters.merge(first_of.setdefault(group, index), index)
    for first, second, similarity in pairs:
        shares = 1 if similarity >= IDENTICAL else 2 if similarity >= NEAR_DUPLICATE else count
        if clusters.subset_size(first) + clusters.subset_size(second) <= ceil(total / shares):
            clusters.merge(first, second)

    folds, sizes = [0] * total, [0] * count
    for members in sorted(clusters.subsets(), key=lambda members: (-len(members), min(members))):
        smallest = sizes.index(min(sizes))
        sizes[smallest] += len(members)
        for index in members:
            folds[index] = smallest
    return folds
