"""MLLL as the paper has it: templates of raw pixels, reduced to a subspace and scored by Eq. 9.

Lengths are in pixels of the registered image, which has `face_size` of them across the box. Each
landmark has its own `Settings`, since the paper's nose template is smaller than the others.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Doubles, Floats, Indices
from landmark_studio.locate.basics.examples import TrainingExamples, ring_offsets
from landmark_studio.locate.basics.geometry import grid_to_image
from landmark_studio.locate.basics.model_file import Arrays
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.interfaces import Level, Scorer
from landmark_studio.locate.paper.arsvd import Arsvd
from landmark_studio.locate.paper.correlation import SpatialCorrelation, SpectralCorrelation
from landmark_studio.locate.paper.subspace import SampleStatistics, Subspace, build_subspace
from landmark_studio.locate.settings import Settings
from landmark_studio.locate.trace import ScoreMap
from landmark_studio.support.progress import Progress, with_progress

_LANDMARKS_AT_ONCE = 4  # each needs 50 MB while it trains, at the sizes of Table I
_MOST_BYTES_FOR_REUSE = 640 << 20  # of statistics that a model keeps, to rebuild its subspaces
_SAMPLES_PER_MODE = 3  # a covariance needs several times as many samples as it has dimensions
_SEARCH_MARGIN = 1.2  # times a landmark's spread in training, that the search reaches by default
_SEARCH_LIMITS = 4, 128  # of that default radius
_BOX_DEVIATIONS = 2  # of the box's scatter, by which registration lessens a landmark's spread
_LEAST_SPREAD_SHARE = 0.5  # that is left in any case, since registration errs too
_CONTRAST_REACH = 16  # contrast is measured the box's width over this either way
_VARIANCE_FLOOR = 4  # in grey levels squared, so that noise in a flat region is not amplified
_MID_GREY = 128
_FARTHEST_BACKGROUND = 0.5  # in template sizes


@dataclass(frozen=True, eq=False)
class PixelTemplates:
    """The paper's `Templates`: one subspace of pixel patches for each landmark."""

    subspaces: tuple[Subspace, ...]
    # (n,): what is left of `ShapeModel.spread` after registration. Version 2 files lack it.
    registered_spread: Doubles | None = None

    default_method: ClassVar[str] = "troll"
    drops_unsupported: ClassVar[bool] = False

    def scorers(
        self, levels: Sequence[Level], shape: ShapeModel, settings: Sequence[Settings]
    ) -> Sequence[Scorer]:
        return [PixelScorer(self.subspaces, settings, shape.spread, self.registered_spread)]

    def rebuilt(self, settings: Sequence[Settings], progress: Progress) -> PixelTemplates | None:
        """Repeat the steps after the ARSVD, unless its results are no longer in memory."""
        statistics = [subspace.statistics for subspace in self.subspaces if subspace.statistics]
        if len(statistics) < len(settings):
            return None
        each_landmark = with_progress(statistics, "Building subspaces", progress)
        subspaces = tuple(map(build_subspace, each_landmark, settings, strict=True))
        return replace(self, subspaces=subspaces)

    def arrays(self) -> dict[str, NDArray]:
        arrays: dict[str, NDArray] = {}
        for index, subspace in enumerate(self.subspaces):
            arrays |= subspace.arrays(f"subspace{index}")
        if self.registered_spread is not None:
            arrays["registered_spread"] = self.registered_spread
        return arrays


class PixelScorer:
    """The `Scorer` of pixel templates."""

    def __init__(
        self,
        subspaces: Sequence[Subspace],
        settings: Sequence[Settings],
        spread: Doubles,
        registered_spread: Doubles | None = None,
    ) -> None:
        self._subspaces = subspaces
        self._settings = settings
        self._registered_spread = registered_spread
        landmarks = zip(subspaces, settings, spread, strict=True)
        self._searches = [_LandmarkSearch(*landmark) for landmark in landmarks]

    @cached_property
    def after_registration(self) -> PixelScorer:
        """The scorer for TROLL's later passes. A wide search would find its false peaks again."""
        if self._registered_spread is None:
            return self
        return PixelScorer(self._subspaces, self._settings, self._registered_spread)

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        landmarks = zip(self._searches, centres, strict=True)
        return [search.score(picture, pose, centre) for search, centre in landmarks]


class _LandmarkSearch:
    """Scores one landmark, with its kernels prepared for the size of its search region."""

    def __init__(self, subspace: Subspace, settings: Settings, spread: float) -> None:
        self._subspace = subspace
        self._settings = settings
        covering = np.clip(_SEARCH_MARGIN * spread * settings.face_size, *_SEARCH_LIMITS)
        self._radius = settings.search_radius or int(covering)
        height = settings.template_height + 2 * self._radius
        width = settings.template_width + 2 * self._radius
        correlation = SpectralCorrelation if settings.spectral else SpatialCorrelation
        self._correlate = correlation(subspace.kernels, (height, width))

    def score(self, picture: Picture, pose: Affine, centre: Points) -> ScoreMap:
        scale = self._settings.face_size
        region = _region(picture, pose, centre, (self._radius, self._radius), self._settings)
        values = self._subspace.score(self._correlate(region))
        return ScoreMap(values, grid_to_image(pose, scale, centre * scale - self._radius))


def _region(
    picture: Picture, pose: Affine, centre: Points, reach: tuple[int, int], settings: Settings
) -> Floats:
    """Cut out the pixels of every template whose middle is within `reach` (x, y) of `centre`."""
    # Each of the two blurs below spoils half of this border.
    border = 2 * (settings.face_size // _CONTRAST_REACH) if settings.contrast else 0
    size = np.add((settings.template_width, settings.template_height), 2 * np.add(reach, border))
    origin = centre * settings.face_size - (size - 1) / 2
    crop = picture.crop(grid_to_image(pose, settings.face_size, origin), (size[0], size[1]))
    if not border:
        return crop - _MID_GREY  # smaller numbers keep single precision exact enough
    window = border + 1, border + 1
    crop -= cv2.blur(crop, window)
    crop /= np.sqrt(cv2.blur(crop * crop, window) + _VARIANCE_FLOOR)
    return crop[border:-border, border:-border]


def background_offsets(random: np.random.Generator, count: int, settings: Settings) -> Indices:
    """Draw (count, 2) offsets from the landmark in whole pixels, in the elliptic ring of Fig. 6."""
    size = np.array([settings.template_width, settings.template_height])
    offsets = ring_offsets(random, count, settings.background_distance, _FARTHEST_BACKGROUND) * size
    return np.rint(offsets).astype(np.intp).clip(-(size // 2), size // 2)


def load_pixel_templates(arrays: Arrays, settings: Sequence[Settings]) -> PixelTemplates:
    """Read each landmark's subspace from a model file, and check it against its settings."""
    subspaces = []
    for index, own in enumerate(settings):
        subspace = Subspace.from_arrays(arrays, f"subspace{index}")
        count, height, width = subspace.kernels.shape
        if count > own.features or (height, width) != (own.template_height, own.template_width):
            raise ValueError("its kernels do not fit its settings")
        subspaces.append(subspace)
    spread = arrays.get("registered_spread")
    if spread is not None and (spread.shape != (len(settings),) or not (spread >= 0).all()):
        raise ValueError("its search regions are unusable")
    return PixelTemplates(tuple(subspaces), spread)


def train_pixel_templates(examples: TrainingExamples) -> PixelTemplates:
    """Learn each landmark's subspace. The images are read twice for every few landmarks."""
    settings = examples.settings.for_landmarks(examples.dataset.scheme)
    subspaces = []
    for first in range(0, len(settings), _LANDMARKS_AT_ONCE):
        group = dict(enumerate(settings[first : first + _LANDMARKS_AT_ONCE], first))
        for landmark, statistics in _gather_statistics(examples, group).items():
            examples.check_cancelled()
            subspace = build_subspace(statistics, group[landmark])
            if statistics.nbytes * len(settings) > _MOST_BYTES_FOR_REUSE:
                subspace = replace(subspace, statistics=None)
            subspaces.append(subspace)
    return PixelTemplates(tuple(subspaces), _registered_spread(examples.shape))


def _registered_spread(shape: ShapeModel) -> Doubles:
    """Return each landmark's spread without the part that comes from the finder's box."""
    without_box = shape.spread - _BOX_DEVIATIONS * shape.scatter
    return np.maximum(without_box, _LEAST_SPREAD_SHARE * shape.spread)


class _Patches(NamedTuple):
    """The samples of one landmark from one example, each flattened to a row."""

    index_in_scheme: int
    landmark: Floats  # (1, pixels)
    background: Floats  # (background_samples, pixels)


def _gather_statistics(
    examples: TrainingExamples, group: Mapping[int, Settings]
) -> dict[int, SampleStatistics]:
    """Find the modes of a group of landmarks in one pass, and their covariances in a second."""
    which = f"landmarks {min(group) + 1} to {max(group) + 1}"
    landmark_svds = {}
    background_svds = {}
    for index, settings in group.items():
        length = settings.template_height * settings.template_width
        landmark_svds[index] = Arsvd(length, settings.block_size)
        background_svds[index] = Arsvd(length, settings.block_size)
    for index, landmark, background in _patches(examples, group, f"Finding the modes of {which}"):
        landmark_svds[index].add(landmark)
        examples.check_cancelled()
        background_svds[index].add(background)
        examples.check_cancelled()

    statistics = {}
    for index, settings in group.items():
        svds = landmark_svds.pop(index), background_svds.pop(index)  # popped to free their memory
        for svd in svds:
            svd.flush()
            examples.check_cancelled()
        size = settings.template_height, settings.template_width
        statistics[index] = SampleStatistics(*svds, size)
    for index, landmark, background in _patches(examples, group, f"Whitening {which}"):
        statistics[index].add(landmark, background)
    return statistics


def _patches(
    examples: TrainingExamples, group: Mapping[int, Settings], stage: str
) -> Iterator[_Patches]:
    """Yield the samples of a group of landmarks. Every call yields the same ones."""
    random = np.random.default_rng(examples.settings.seed)
    enough = _SAMPLES_PER_MODE * max(settings.block_size for settings in group.values())
    for example in examples.stream(stage, enough):
        for index, settings in group.items():
            if not example.present[index]:
                continue
            height = settings.template_height
            width = settings.template_width
            reach = width // 2, height // 2
            region = _region(example.picture, example.pose, example.points[index], reach, settings)
            offsets = background_offsets(random, settings.background_samples, settings)
            lefts, tops = (np.vstack([(0, 0), offsets]) + reach).T
            rows = sliding_window_view(region, (height, width))[tops, lefts].reshape(len(tops), -1)
            yield _Patches(index, rows[:1], rows[1:])
