"""MLLL as the paper has it: pixel templates in a subspace, with a quadratic score."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Floats
from landmark_studio.locate.basics.examples import Examples, doughnut
from landmark_studio.locate.basics.geometry import grid
from landmark_studio.locate.basics.model_file import Arrays
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.paper.arsvd import Arsvd
from landmark_studio.locate.paper.correlation import Spatial, Spectral
from landmark_studio.locate.paper.subspace import Statistics, Subspace, build_subspace
from landmark_studio.locate.settings import Settings
from landmark_studio.locate.trace import ScoreMap
from landmark_studio.support.progress import Progress, tracked

_LANDMARKS_AT_ONCE = 4  # each needs 50 MB while it trains, at the sizes of Table I
_MOST_BYTES_FOR_REUSE = 640 << 20


class PixelScorer:
    def __init__(
        self, subspaces: Sequence[Subspace], settings: Sequence[Settings], shape: ShapeModel
    ) -> None:
        self._searches = []
        for subspace, own, spread in zip(subspaces, settings, shape.spread, strict=True):
            radius = own.search_radius or int(np.clip(1.2 * spread * own.face_size, 4, 128))
            region = own.template_height + 2 * radius, own.template_width + 2 * radius
            correlate = (Spectral if own.spectral else Spatial)(subspace.kernels, region)
            self._searches.append((subspace, own, radius, correlate))

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        return [
            ScoreMap(
                subspace.score(correlate(_region(picture, pose, centre, (radius, radius), own))),
                grid(pose, own.face_size, centre * own.face_size - radius),
            )
            for centre, (subspace, own, radius, correlate) in zip(
                centres, self._searches, strict=True
            )
        ]


def _region(
    picture: Picture, pose: Affine, centre: Points, reach: tuple[int, int], settings: Settings
) -> Floats:
    """The pixels of every template whose middle lies within `reach` (x, y) of `centre`."""
    border = settings.face_size // 16 * 2 if settings.contrast else 0
    size = np.add((settings.template_width, settings.template_height), 2 * np.add(reach, border))
    to_image = grid(pose, settings.face_size, centre * settings.face_size - (size - 1) / 2)
    crop = picture.crop(to_image, (size[0], size[1]))
    if not border:
        return crop - 128  # smaller numbers keep single precision exact enough
    crop -= cv2.blur(crop, (border + 1, border + 1))
    crop /= np.sqrt(cv2.blur(crop * crop, (border + 1, border + 1)) + 4)
    return crop[border:-border, border:-border]


def background_offsets(random: np.random.Generator, count: int, settings: Settings) -> NDArray:
    """Whole pixels (x, y) from the landmark, in the elliptic doughnut of Fig. 6."""
    size = np.array([settings.template_width, settings.template_height])
    offsets = doughnut(random, (count,), settings.background_distance, 0.5) * size
    return np.rint(offsets).astype(np.intp).clip(-(size // 2), size // 2)


def train_subspaces(examples: Examples) -> tuple[Subspace, ...]:
    settings = examples.settings.for_landmarks(examples.dataset.scheme)
    subspaces: list[Subspace] = []
    for first in range(0, len(settings), _LANDMARKS_AT_ONCE):
        group = dict(list(enumerate(settings))[first : first + _LANDMARKS_AT_ONCE])
        for index, statistics in _gather(examples, group).items():
            examples.pulse()
            subspace = build_subspace(statistics, group[index])
            fits = statistics.nbytes * len(settings) <= _MOST_BYTES_FOR_REUSE
            subspaces.append(subspace if fits else replace(subspace, statistics=None))
    return tuple(subspaces)


def rebuild_subspaces(
    subspaces: Sequence[Subspace], settings: Sequence[Settings], progress: Progress
) -> tuple[Subspace, ...] | None:
    """The steps after the ARSVD again; None if its results are no longer at hand."""
    held = [subspace.statistics for subspace in subspaces if subspace.statistics]
    if len(held) < len(settings):
        return None
    return tuple(map(build_subspace, tracked(held, "Building subspaces", progress), settings))


def load_subspaces(arrays: Arrays, settings: Sequence[Settings]) -> tuple[Subspace, ...]:
    if settings[0].templates != "pixels":
        return ()
    subspaces = tuple(Subspace.from_arrays(arrays, f"subspace{i}", 1) for i in range(len(settings)))
    for subspace, own in zip(subspaces, settings, strict=True):
        count, *size = subspace.kernels.shape
        if count > own.features or size != [own.template_height, own.template_width]:
            raise ValueError("its kernels do not fit its settings")
    return subspaces


def _gather(examples: Examples, group: dict[int, Settings]) -> dict[int, Statistics]:
    which = f"landmarks {min(group) + 1} to {max(group) + 1}"
    svds = {
        index: [Arsvd(own.template_height * own.template_width, own.block_size) for _ in range(2)]
        for index, own in group.items()
    }
    for index, *both in _samples(examples, group, f"Finding the modes of {which}"):
        for svd, samples in zip(svds[index], both, strict=True):
            svd.add(samples)
            examples.pulse()
    statistics = {}
    for index, own in group.items():
        landmark, background = svds.pop(index)
        for svd in (landmark, background):
            svd.finish()
            examples.pulse()
        size = own.template_height, own.template_width
        statistics[index] = Statistics(landmark, background, size)
    for index, *both in _samples(examples, group, f"Whitening {which}"):
        statistics[index].add(*both)
    return statistics


def _samples(
    examples: Examples, group: dict[int, Settings], stage: str
) -> Iterator[tuple[int, Floats, Floats]]:
    """A landmark's index, its template as one row, and rows of background. Repeatable."""
    random = np.random.default_rng(examples.settings.seed)
    # A covariance needs several times as many samples as it has dimensions.
    enough = 3 * max(own.block_size for own in group.values())
    for example in examples.stream(stage, enough):
        for index, own in group.items():
            if example.present[index]:
                height, width = own.template_height, own.template_width
                reach = width // 2, height // 2
                region = _region(example.picture, example.pose, example.points[index], reach, own)
                offsets = background_offsets(random, own.background_samples, own)
                left, top = (np.vstack([(0, 0), offsets]) + reach).T
                rows = sliding_window_view(region, (height, width))[top, left].reshape(len(top), -1)
                yield index, rows[:1], rows[1:]
