"""Images that are nearly alike: copies, rescaled copies, neighbouring video frames."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Sample
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent, tracked

SIDE = 16  # of the thumbnail that stands for an image

# Levels of similarity, which is the correlation of two signatures.
ALIKE = 0.75  # another crop of one photo, but also two subjects in one studio
NEAR_DUPLICATE = 0.95
IDENTICAL = 0.999999

LEAF = 1024  # images that are all compared with each other
TREES = 10  # random partitions of a larger set into such leaves


class Pair(NamedTuple):
    first: int
    second: int
    similarity: float


def near_duplicates(
    samples: Sequence[Sample], progress: Progress = silent, *, scheduler: str | None = None
) -> list[Pair]:
    """Pairs of indices of images that are at least `ALIKE`, most similar first.

    Each image is paired with its closest, and a group of copies is connected by its pairs,
    but not every two of a group are listed.
    """
    signatures = np.zeros((len(samples), SIDE * SIDE), np.float32)
    rows = parallel_map(signature, samples, "Comparing images", progress, scheduler=scheduler)
    for index, row in enumerate(rows):
        signatures[index] = row
    return similar_pairs(signatures, progress)


def signature(sample: Sample) -> NDArray[np.float32]:
    """A thumbnail's detail as a unit vector. Zero for a blank or unreadable image."""
    try:
        pixels = sample.load()
    except StudioError:
        return np.zeros(SIDE * SIDE, np.float32)
    step = max(1, min(pixels.shape[:2]) // (16 * SIDE))
    small = cv2.resize(
        pixels[::step, ::step].astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA
    )
    grey = np.atleast_3d(small).mean(axis=2)
    detail = (grey - cv2.GaussianBlur(grey, (0, 0), 2)).ravel()
    detail -= detail.mean()
    length = np.linalg.norm(detail)
    return detail / length if length > 0.01 else np.zeros_like(detail)


def similar_pairs(signatures: NDArray[np.float32], progress: Progress = silent) -> list[Pair]:
    """Exact up to `LEAF` signatures. Beyond that, only those in one leaf of a random projection
    tree are compared, so the cost grows as n log n."""
    random = np.random.default_rng(0)
    found: dict[tuple[int, int], float] = {}
    for tree in tracked(range(TREES if len(signatures) > LEAF else 1), "Pairing", progress):
        for leaf in _leaves(signatures, np.arange(len(signatures)), random):
            progress("Pairing", tree, TREES)
            for a, b, similarity in _spanning_pairs(signatures[leaf]):
                found[int(leaf[min(a, b)]), int(leaf[max(a, b)])] = similarity
    pairs = (Pair(a, b, similarity) for (a, b), similarity in found.items())
    return sorted(pairs, key=lambda pair: -pair.similarity)


def _leaves(
    signatures: NDArray, members: NDArray, random: np.random.Generator
) -> Iterator[NDArray]:
    if len(members) <= LEAF:
        yield np.sort(members)
        return
    first, second = signatures[random.choice(members, 2, replace=False)]
    order = members[np.argsort(signatures[members] @ (first - second), kind="stable")]
    cut = int(len(order) * random.uniform(0.4, 0.6))
    yield from _leaves(signatures, order[:cut], random)
    yield from _leaves(signatures, order[cut:], random)


def _spanning_pairs(signatures: NDArray) -> Iterator[Pair]:
    """The edges of the maximum spanning forest, by Prim's method."""
    similarity = signatures @ signatures.T
    np.fill_diagonal(similarity, 0)
    members = np.flatnonzero(similarity.max(axis=1, initial=0) >= ALIKE)
    similarity = similarity[np.ix_(members, members)]
    best, partner = np.zeros(len(members)), np.zeros(len(members), int)
    outside = np.ones(len(members), bool)
    for _ in members:
        joined = int(np.where(outside, best, -1).argmax())
        if best[joined] >= ALIKE:
            yield Pair(members[joined], members[partner[joined]], float(best[joined]))
        outside[joined] = False
        closer = similarity[joined] > best
        best[closer], partner[closer] = similarity[joined, closer], joined
