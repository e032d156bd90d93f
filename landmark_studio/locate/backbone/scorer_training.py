"""Learning a `KernelScorer` from views with labels, and with it the scorers of some folds.

The regression needs only sums over the tokens. They are kept by fold, so a scorer that has not seen
a fold costs one more linear system, and no more of the network.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.backbone.network import CHANNELS, Tokens
from landmark_studio.locate.backbone.scorer import Embedding, KernelScorer, likeness
from landmark_studio.locate.backbone.views import token_places
from landmark_studio.locate.basics.arrays import Doubles, Floats

FOLDS = 4

_PEAK_WIDTH = 0.7  # tokens: the deviation of the Gaussian that is learned round each target
_NEAR = 1.5  # tokens from a target
_BACKGROUND_KEPT = 0.25  # the share of the far tokens that are learned from
_NEAR_PREFERENCE = 8  # by which a near one is likelier to become an exemplar
_DIMENSIONS = 128
_POWER_ROUNDS = 3
_RIDGE = 0.03
_JITTER = 2e-3  # keeps the system solvable where exemplars are alike
_ROUNDING = 1e-5  # of the largest sum
_BATCH = 2000  # tokens


class Lesson(NamedTuple):
    """The tokens of one view that are learned from."""

    tokens: Tokens  # (count, channels)
    places: Floats  # (count, 2)
    scores: Floats  # (count, k): what they should get
    nearness: Floats  # (count,): 1 on a target, and 0 far from all
    fold: int


class TrainedScorer(NamedTuple):
    scorer: KernelScorer
    without_fold: list[KernelScorer]
    looks: Floats  # (k, d): the mean direction of each target's tokens


def lesson_of(
    tokens: Tokens,
    targets: Points,
    heights: Doubles,
    fold: int,
    random: np.random.Generator,
) -> Lesson:
    """Choose from a view's tokens. `targets` are (objects, k, 2) in tokens, with NaN for none.

    `heights` are the (objects, k) scores to be learned on them.
    """
    places = token_places(*tokens.shape[:2])
    squares = np.nan_to_num(((places[:, None, None] - targets) ** 2).sum(axis=-1), nan=np.inf)
    nearness = np.exp(-squares.min(axis=(1, 2)) / _NEAR**2).astype(np.float32)
    kept = random.random(len(places)) < _BACKGROUND_KEPT + 2 * nearness
    peaks = heights * np.exp(-squares[kept].clip(0, 30) / (2 * _PEAK_WIDTH**2))
    scores = peaks.max(axis=1).astype(np.float32)
    return Lesson(tokens.reshape(-1, CHANNELS)[kept], places[kept], scores, nearness[kept], fold)


def train_scorer(
    lessons: Sequence[Lesson],
    exemplar_count: int,
    place_weight: float,
    seed: int,
    check_cancelled: Callable[[], None],
) -> TrainedScorer:
    """Learn the scorer of all lessons, and one without each fold if there are several."""
    random = np.random.default_rng(seed)
    nearness = np.concatenate([lesson.nearness for lesson in lessons])
    luck = random.exponential(size=len(nearness)) / (1 + _NEAR_PREFERENCE * nearness)
    chosen = np.sort(np.argsort(luck)[:exemplar_count])
    tokens = np.concatenate([lesson.tokens for lesson in lessons])[chosen]
    places = np.concatenate([lesson.places for lesson in lessons])[chosen]
    embedding = _fit_embedding(tokens, place_weight, random)
    stored = embedding(tokens, places).astype(np.float16)
    exemplars = stored.astype(np.float32)

    def sums_of(fold: int) -> _Sums:
        own = [lesson for lesson in lessons if lesson.fold == fold]
        return _sums(own, embedding, exemplars)

    folds = sorted({lesson.fold for lesson in lessons})
    by_fold = []
    for sums in in_threads(sums_of, folds):
        by_fold.append(sums)
        check_cancelled()
    total = _Sums(*(sum(parts[1:], parts[0]) for parts in zip(*by_fold, strict=True)))
    ridge = _RIDGE * likeness(exemplars, exemplars)
    ridge.flat[:: len(ridge) + 1] += _JITTER * len(nearness) / 10_000 + _JITTER

    def weights_without(fold: _Sums | None) -> Floats:
        if fold is None:
            return _solve(total.products + ridge, total.targets)
        return _solve(total.products - fold.products + ridge, total.targets - fold.targets)

    weights, *others = in_threads(weights_without, [None, *by_fold] if len(folds) > 1 else [None])
    scorer = KernelScorer(embedding, stored, weights)
    looks = total.looks / (np.linalg.norm(total.looks, axis=1, keepdims=True) + 1e-9)
    return TrainedScorer(scorer, [replace(scorer, weights=each) for each in others], looks)


def in_threads[In, Out](function: Callable[[In], Out], items: Iterable[In]) -> Iterable[Out]:
    """Map on several cores. Unlike BLAS's own threads, these do not change how sums are rounded."""
    threads = min(cv2.getNumThreads(), FOLDS)  # each holds an image, or a large matrix
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(function, items, buffersize=2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


class _Sums(NamedTuple):
    """Sums over tokens. Here, x is a token's likeness to the m exemplars, and y its k scores."""

    products: Floats  # (m, m): of x xᵀ
    targets: Floats  # (m, k): of x yᵀ
    looks: Floats  # (k, d): of y² times the token's vector


def _sums(lessons: list[Lesson], embedding: Embedding, exemplars: Floats) -> _Sums:
    vectors = np.concatenate([embedding(lesson.tokens, lesson.places) for lesson in lessons])
    scores = np.concatenate([lesson.scores for lesson in lessons])
    products = np.zeros((len(exemplars), len(exemplars)), np.float32)
    targets = np.zeros((len(exemplars), scores.shape[1]), np.float32)
    for first in range(0, len(vectors), _BATCH):
        batch = slice(first, first + _BATCH)
        alike = likeness(vectors[batch], exemplars)
        products += alike.T @ alike
        targets += alike.T @ scores[batch]
    return _Sums(products, targets, (scores**2).T @ vectors[:, :-2])


def _solve(system: Floats, targets: Floats) -> Floats:
    from scipy.linalg.lapack import sposv

    # Where most tokens are alike, as on a plain ground, rounding in the sums outweighs the ridge.
    more_ridge = _ROUNDING * system.diagonal().max()
    while True:
        _, weights, has_failed = sposv(system.T, targets)
        if not has_failed:
            return weights
        system.flat[:: len(system) + 1] += more_ridge
        more_ridge *= 4


def _fit_embedding(tokens: Tokens, place_weight: float, random: np.random.Generator) -> Embedding:
    """Find the main axes of (count, channels) tokens by subspace iteration."""
    centre = tokens.mean(axis=0, dtype=np.float32)
    centred = tokens - centre
    axes = random.standard_normal((CHANNELS, _DIMENSIONS), np.float32)
    for _ in range(_POWER_ROUNDS):
        axes, _ = np.linalg.qr(centred.T @ (centred @ axes))
    return Embedding(centre, axes.astype(np.float16), place_weight)
