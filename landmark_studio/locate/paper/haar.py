"""The paper's reference method: a boosted detector of Haar features for each landmark."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Floats
from landmark_studio.locate.basics.examples import Examples, doughnut
from landmark_studio.locate.basics.geometry import grid
from landmark_studio.locate.basics.model_file import Stored
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.trace import ScoreMap
from landmark_studio.support.progress import tracked

WINDOW = 21
_BOX_SIZE, _RADIUS = 80, 10  # cells across the box, and searched either way
_MOST_EXAMPLES, _BACKGROUNDS = 600, 6
_POOL, _TRIED, _BINS = 1500, 120, 32  # features in all and in one round; thresholds for each
_PATTERNS = [[1, -1]], [[1], [-1]], [[1, -2, 1]], [[1], [-2], [1]], [[1, -1], [-1, 1]]


@dataclass(frozen=True, eq=False)
class HaarDetectors(Stored):
    """One stump for each landmark and round: a feature, a threshold, and a vote on either side."""

    kernels: NDArray[np.int8]
    thresholds: Floats
    votes: Floats

    SHAPES: ClassVar = {"kernels": f"n r {WINDOW} {WINDOW}", "thresholds": "n r", "votes": "n r 2"}

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        maps, side = [], 2 * _RADIUS + 1
        for centre, kernels, thresholds, votes in zip(
            centres, self.kernels, self.thresholds, self.votes, strict=True
        ):
            responses = _responses(_windows(picture, pose, centre), kernels)
            total = np.where(responses > thresholds, votes[:, 1], votes[:, 0]).sum(axis=1)
            # Votes sum to half the log odds. The blur merges neighbouring detections.
            values = cv2.GaussianBlur(4 * total.reshape(side, side), (0, 0), 1)
            to_image = grid(pose, _BOX_SIZE, centre * _BOX_SIZE - _RADIUS)
            maps.append(ScoreMap(np.asarray(values, np.float32), to_image))
        return maps


def _windows(picture: Picture, pose: Affine, centre: Points) -> Floats:
    """(side, side, WINDOW, WINDOW): every window of the search region."""
    reach = _RADIUS + WINDOW // 2
    crop = picture.crop(grid(pose, _BOX_SIZE, centre * _BOX_SIZE - reach), (2 * reach + 1,) * 2)
    return sliding_window_view(crop, (WINDOW, WINDOW))


def _responses(windows: NDArray, kernels: NDArray[np.int8]) -> Floats:
    """(windows, features), each relative to the contrast of its window."""
    rows = windows.reshape(-1, WINDOW * WINDOW).astype(np.float32)
    rows /= rows.std(axis=1, keepdims=True) + 1
    return rows @ kernels.reshape(len(kernels), -1).T.astype(np.float32)


def train_haar(examples: Examples) -> HaarDetectors:
    """Boosts on an even random sample of the examples, so that memory is bounded."""
    random, count = np.random.default_rng(examples.settings.seed), len(examples.dataset.scheme)
    windows = np.zeros((count, _MOST_EXAMPLES, 1 + _BACKGROUNDS, WINDOW, WINDOW), np.uint8)
    present = np.zeros((count, _MOST_EXAMPLES), bool)
    for seen, example in enumerate(examples.stream("Sampling for viola-jones")):
        slot = seen if seen < _MOST_EXAMPLES else random.integers(seen + 1)
        if slot < _MOST_EXAMPLES:
            present[:, slot] = example.present
            for index, centre in enumerate(example.points):
                offsets = np.vstack([(0, 0), doughnut(random, (_BACKGROUNDS,), 2, _RADIUS)])
                columns, rows = np.rint(offsets + _RADIUS).astype(int).T
                windows[index, slot] = _windows(example.picture, example.pose, centre)[
                    rows, columns
                ]

    pool = np.array([_random_feature(random) for _ in range(_POOL)])
    rounds = examples.settings.viola_jones
    chosen = np.zeros((count, rounds), int)
    thresholds = np.zeros((count, rounds), np.float32)
    votes = np.zeros((count, rounds, 2), np.float32)
    for index in tracked(
        np.flatnonzero(present.any(axis=1)).tolist(), "Boosting", examples.progress
    ):
        responses = _responses(windows[index, present[index]], pool)
        is_landmark = np.arange(len(responses)) % (1 + _BACKGROUNDS) == 0
        chosen[index], thresholds[index], votes[index] = boost(
            responses, is_landmark, rounds, random
        )
    return HaarDetectors(pool[chosen], thresholds, votes)


def _random_feature(random: np.random.Generator) -> NDArray[np.int8]:
    pattern = np.array(_PATTERNS[random.integers(len(_PATTERNS))])
    cell = random.integers(1, WINDOW // np.array(pattern.shape), endpoint=True)
    feature = np.kron(pattern, np.ones(cell))
    spare = WINDOW - np.array(feature.shape)
    before = random.integers(0, spare, endpoint=True)
    return np.pad(feature, np.c_[before, spare - before]).astype(np.int8)


def boost(
    responses: Floats, positive: NDArray[np.bool_], rounds: int, random: np.random.Generator
) -> tuple[NDArray, NDArray, NDArray]:
    """Gentle AdaBoost on (samples, features): each round's feature, threshold and two votes."""
    low, step = responses.min(axis=0), np.ptp(responses, axis=0) / _BINS + 1e-6
    bins = ((responses - low) / step).clip(0, _BINS - 1).astype(np.uint8).T.copy()
    signs = np.where(positive, 1.0, -1.0)
    weights = np.where(positive, 1 / positive.sum(), 1 / (~positive).sum())
    stumps = []
    for _ in range(rounds):
        weights /= weights.sum()
        tried = random.permutation(len(bins))[:_TRIED]
        cells = (2 * np.arange(len(tried))[:, None] + positive) * _BINS + bins[tried]
        mass = np.bincount(cells.ravel(), np.tile(weights, len(tried)), len(tried) * 2 * _BINS)
        below = mass.reshape(len(tried), 2, _BINS).cumsum(axis=2)
        sides = np.stack([below, below[..., -1:] - below], axis=-1)
        margins = sides[:, 1] - sides[:, 0]
        votes = margins / (sides.sum(axis=1) + 1e-4)
        best, cut = divmod((votes * margins).sum(axis=2).argmax(), _BINS)
        feature, vote = tried[best], votes[best, cut]
        weights *= np.exp(-signs * vote[(bins[feature] > cut).astype(int)])
        stumps.append((feature, low[feature] + (cut + 1) * step[feature], vote))
    features, thresholds, both_votes = map(np.array, zip(*stumps, strict=True))
    return features, thresholds, both_votes
