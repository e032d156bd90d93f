"""Viola-Jones detectors for single landmarks, which the paper compares its methods with.

A Haar feature is a difference between the sums of neighbouring rectangles of pixels. A detector
adds up the votes of *stumps*, each of which compares one such feature with a threshold.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Doubles, Floats, Indices, Mask
from landmark_studio.locate.basics.examples import TrainingExamples, ring_offsets
from landmark_studio.locate.basics.geometry import grid_to_image
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.trace import ScoreMap
from landmark_studio.support.progress import with_progress

# Lengths are in cells of the registered image.
_BOX_SIZE = 80  # across the finder's box
_WINDOW = 21  # along the side of what a detector sees
_RADIUS = 10  # searched either way
_NEAREST_BACKGROUND = 2

_MOST_EXAMPLES = 600
_BACKGROUNDS = 6  # windows of background for each one of the landmark
_FEATURE_POOL = 1500  # random features to choose from
_FEATURES_TRIED = 120  # of those, in each round of boosting
_BINS = 32  # thresholds that are tried for a feature

# The weights of a feature's rectangles: two edges, two lines and a corner.
_PATTERNS = [[1, -1]], [[1], [-1]], [[1, -2, 1]], [[1], [-2], [1]], [[1, -1], [-1, 1]]


@dataclass(frozen=True, eq=False)
class HaarDetectors(StoredFields):
    """A `Scorer` with one stump for each of n landmarks and r rounds of boosting."""

    kernels: NDArray[np.int8]  # the stumps' features, as weights of a window's pixels
    thresholds: Floats
    votes: Floats  # for a response up to the threshold, and above it

    SHAPES: ClassVar = {
        "kernels": f"n r {_WINDOW} {_WINDOW}",
        "thresholds": "n r",
        "votes": "n r 2",
    }

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        side = 2 * _RADIUS + 1
        maps = []
        for centre, kernels, thresholds, votes in zip(
            centres, self.kernels, self.thresholds, self.votes, strict=True
        ):
            responses = _responses(_windows(picture, pose, centre), kernels)
            total = np.where(responses > thresholds, votes[:, 1], votes[:, 0]).sum(axis=1)
            # Votes sum to half the log odds, and a score is twice them. The blur merges
            # neighbouring detections.
            values = cv2.GaussianBlur(4 * total.reshape(side, side), (0, 0), 1)
            to_image = grid_to_image(pose, _BOX_SIZE, centre * _BOX_SIZE - _RADIUS)
            maps.append(ScoreMap(np.asarray(values, np.float32), to_image))
        return maps


class Stumps(NamedTuple):
    """The stumps that boosting chose, one for each round."""

    features: Indices  # (rounds,)
    thresholds: Floats  # (rounds,)
    votes: Doubles  # (rounds, 2): for a response up to the threshold, and above it


def _windows(picture: Picture, pose: Affine, centre: Points) -> Floats:
    """Return every window of the search region, as (rows, columns, _WINDOW, _WINDOW)."""
    reach = _RADIUS + _WINDOW // 2
    to_image = grid_to_image(pose, _BOX_SIZE, centre * _BOX_SIZE - reach)
    crop = picture.crop(to_image, (2 * reach + 1, 2 * reach + 1))
    return sliding_window_view(crop, (_WINDOW, _WINDOW))


def _responses(windows: NDArray, kernels: NDArray[np.int8]) -> Floats:
    """Return (windows, features) responses, each relative to the contrast of its window."""
    rows = windows.reshape(-1, _WINDOW * _WINDOW).astype(np.float32)
    rows /= rows.std(axis=1, keepdims=True) + 1
    return rows @ kernels.reshape(len(kernels), -1).T.astype(np.float32)


def train_haar(examples: TrainingExamples) -> HaarDetectors:
    """Train a detector for each landmark, with as many rounds as the settings ask for."""
    random = np.random.default_rng(examples.settings.seed)
    windows, present = _sample_windows(examples, random)
    pool = np.array([_random_feature(random) for _ in range(_FEATURE_POOL)])

    rounds = examples.settings.viola_jones
    size = len(windows), rounds
    features = np.zeros(size, int)
    thresholds = np.zeros(size, np.float32)
    votes = np.zeros((*size, 2), np.float32)
    labelled = np.flatnonzero(present.any(axis=1)).tolist()
    for landmark in with_progress(labelled, "Boosting", examples.progress):
        responses = _responses(windows[landmark, present[landmark]], pool)
        is_landmark = np.arange(len(responses)) % (1 + _BACKGROUNDS) == 0
        stumps = boost(responses, is_landmark, rounds, random)
        features[landmark], thresholds[landmark], votes[landmark] = stumps
    return HaarDetectors(pool[features], thresholds, votes)


def _sample_windows(
    examples: TrainingExamples, random: np.random.Generator
) -> tuple[NDArray[np.uint8], Mask]:
    """Cut windows from a random sample of the examples (a reservoir), so that memory is bounded.

    For each landmark and example, the landmark's window comes first, and then its backgrounds.
    The mask says which landmarks of which examples have a label.
    """
    size = len(examples.dataset.scheme), _MOST_EXAMPLES
    windows = np.zeros((*size, 1 + _BACKGROUNDS, _WINDOW, _WINDOW), np.uint8)
    present = np.zeros(size, bool)
    for number, example in enumerate(examples.stream("Sampling for viola-jones")):
        slot = number if number < _MOST_EXAMPLES else random.integers(number + 1)
        if slot >= _MOST_EXAMPLES:
            continue
        present[:, slot] = example.present
        for landmark, centre in enumerate(example.points):
            backgrounds = ring_offsets(random, _BACKGROUNDS, _NEAREST_BACKGROUND, _RADIUS)
            offsets = np.vstack([(0, 0), backgrounds])
            columns, rows = np.rint(offsets + _RADIUS).astype(int).T
            region = _windows(example.picture, example.pose, centre)
            windows[landmark, slot] = region[rows, columns]
    return windows, present


def _random_feature(random: np.random.Generator) -> NDArray[np.int8]:
    """Return one of the patterns, at a random size and place in the window."""
    pattern = np.array(_PATTERNS[random.integers(len(_PATTERNS))])
    rectangle_size = random.integers(1, _WINDOW // np.array(pattern.shape), endpoint=True)
    feature = np.kron(pattern, np.ones(rectangle_size))
    spare = _WINDOW - np.array(feature.shape)
    before = random.integers(0, spare, endpoint=True)
    return np.pad(feature, np.c_[before, spare - before]).astype(np.int8)


def boost(responses: Floats, positive: Mask, rounds: int, random: np.random.Generator) -> Stumps:
    """Choose stumps by Gentle AdaBoost, from (samples, features) responses and their classes."""
    lowest = responses.min(axis=0)
    bin_width = np.ptp(responses, axis=0) / _BINS + 1e-6
    bins = ((responses - lowest) / bin_width).clip(0, _BINS - 1).astype(np.uint8).T.copy()
    signs = np.where(positive, 1.0, -1.0)
    weights = np.where(positive, 1 / positive.sum(), 1 / (~positive).sum())
    stumps = []
    for _ in range(rounds):
        weights /= weights.sum()
        tried = random.permutation(len(bins))[:_FEATURES_TRIED]

        # Sum the weights by (feature, class, bin), and then on either side of each threshold.
        slots = (2 * np.arange(len(tried))[:, None] + positive) * _BINS + bins[tried]
        mass = np.bincount(slots.ravel(), np.tile(weights, len(tried)), len(tried) * 2 * _BINS)
        below = mass.reshape(len(tried), 2, _BINS).cumsum(axis=2)
        sides = np.stack([below, below[..., -1:] - below], axis=-1)

        # A side's vote is its weighted mean class. The best stump lowers the squared error most.
        margins = sides[:, 1] - sides[:, 0]
        votes = margins / (sides.sum(axis=1) + 1e-4)
        best, last_bin = divmod((votes * margins).sum(axis=2).argmax(), _BINS)
        feature = tried[best]
        vote = votes[best, last_bin]
        weights *= np.exp(-signs * vote[(bins[feature] > last_bin).astype(int)])
        threshold = lowest[feature] + (last_bin + 1) * bin_width[feature]
        stumps.append((feature, threshold, vote))
    return Stumps(*map(np.array, zip(*stumps, strict=True)))
