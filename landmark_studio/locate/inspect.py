"""What a model has learned, as arrays to draw. `as_picture` makes any of them an image."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Floats
from landmark_studio.locate.basics.examples import doughnut
from landmark_studio.locate.basics.geometry import compose, similarity
from landmark_studio.locate.features.gradients import DIRECTIONS
from landmark_studio.locate.joint.level import NEAREST_BACKGROUND, SPACING, Level
from landmark_studio.locate.model import Model
from landmark_studio.locate.paper.pixels import background_offsets
from landmark_studio.locate.paper.prior import RADIUS
from landmark_studio.locate.trace import ScoreMap

_GLYPH = 17


@dataclass(frozen=True)
class Sampling:
    """Where training samples come from (Fig. 6), in pixels (x, y) of the registered frame."""

    template: tuple[int, int]  # width and height, centred on the landmark
    inner: tuple[float, float]  # radii of the two ellipses
    outer: tuple[float, float]
    offsets: Points  # background centres, drawn as training draws them


@dataclass(frozen=True)
class VarianceKept:
    """The share of variance that the ARSVD keeps after each block (Fig. 8)."""

    in_step: NDArray[np.float64]  # of the modes so far plus the new block
    in_all: NDArray[np.float64]  # of all samples so far


def mean_templates(model: Model, landmark: int) -> tuple[Floats, Floats]:
    """The mean landmark and the mean background: pixels, or else one star of edges per tap."""
    if model.subspaces:
        means = model.subspaces[landmark].means
    else:
        means = _glyphs(_levels(model)[0].means[landmark] ** 2)  # undoes the features' root
    return means[0], means[1]


def kernels(model: Model, landmark: int) -> Floats:
    """(count, height, width), signed: the rows of T, best first, or else one for each level."""
    if model.subspaces:
        return model.subspaces[landmark].kernels
    return _glyphs(np.array([level.weights[landmark] for level in _levels(model)]))


def sampling(model: Model, landmark: int, count: int = 200) -> Sampling:
    random = np.random.default_rng(model.settings.seed)
    if model.subspaces:
        own = model.settings.for_landmarks(model.scheme)[landmark]
        width, height, least = own.template_width, own.template_height, own.background_distance
        offsets = background_offsets(random, count, own).astype(float)
        inner, outer = (least * width, least * height), (width / 2, height / 2)
        return Sampling((width, height), inner, outer, offsets)
    level = _levels(model)[0]
    side = level.weights.shape[1] * SPACING
    near, far = NEAREST_BACKGROUND, level.radius
    offsets = np.rint(doughnut(random, (count,), near, far))
    return Sampling((side, side), (near, near), (far, far), offsets)


def variance_kept(model: Model, landmark: int) -> dict[str, VarianceKept]:
    """For "landmark" and "background" samples. Empty for gradient templates: they use no ARSVD."""
    if not model.subspaces:
        return {}
    subspace = model.subspaces[landmark]
    return {
        "landmark": VarianceKept(*subspace.landmark_kept.T),
        "background": VarianceKept(*subspace.background_kept.T),
    }


def mode_shares(model: Model) -> NDArray[np.float64]:
    """Each stored shape mode's share of their variance, largest first."""
    return model.shape.variances / model.shape.variances.sum()


def shape_mode(model: Model, mode: int, deviations: float) -> Points:
    """The mean shape moved along one of BILBO's modes (Fig. 12), in units of the box."""
    shape = model.shape
    return shape.masked(shape.mean + deviations * shape.variances[mode] ** 0.5 * shape.modes[mode])


def prior_map(model: Model, landmark: int | None = None, widened: bool = False) -> ScoreMap:
    """MAP's log prior for one landmark, or the highest of all. `to_image` leads to the unit frame.

    `widened` adds the finder's scatter, as in a first pass.
    """
    prior, scale = model.priors[widened], model.histograms.scale
    chosen = np.flatnonzero(model.shape.seen) if landmark is None else np.array([landmark])
    corners = model.shape.mean[chosen] * scale - RADIUS
    origin = corners.min(axis=0)
    width, height = np.ceil(np.ptp(corners, axis=0)).astype(int) + 2 * RADIUS + 1
    floor = float(prior.log_density[chosen, 0, RADIUS].max())  # hides each histogram's outline
    values = np.full((height, width), floor, np.float32)
    for density, (x, y) in zip(prior.log_density[chosen], corners - origin, strict=True):
        shift = similarity(1, complex(x, y))
        placed = cv2.warpAffine(density, shift, (width, height), borderValue=floor)
        np.maximum(values, placed, out=values)
    return ScoreMap(values, compose(similarity(1 / scale), similarity(1, complex(*origin))))


def as_picture(values: NDArray, signed: bool = False) -> NDArray[np.uint8]:
    """Stretched from black to white. If `signed`, zero is mid grey."""
    high = np.abs(values).max() if signed else values.max()
    low = -high if signed else values.min()
    return np.rint(np.interp(values, [low - 1e-12, high + 1e-12], [0, 255])).astype(np.uint8)


def _levels(model: Model) -> list[Level]:
    return [scorer for scorer in model.scorers if isinstance(scorer, Level)]


def _glyphs(taps: NDArray) -> Floats:
    """(count, rows, columns, channels) as pictures: for each gradient direction a stroke along
    its edge, drawn on the brighter side of the tap's centre."""
    y, x = np.mgrid[:_GLYPH, :_GLYPH] - _GLYPH // 2
    turns = np.exp(-2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
    turned = (x + 1j * y) * turns[:, None, None]
    strokes = (1.2 - abs(turned.real - 1)).clip(0) * (abs(turned) < _GLYPH // 2)
    count, rows, columns, _ = taps.shape
    drawn = np.einsum("nrcd,dyx->nrycx", taps[..., :DIRECTIONS].astype(float), strokes)
    return drawn.reshape(count, rows * _GLYPH, columns * _GLYPH).astype(np.float32)
