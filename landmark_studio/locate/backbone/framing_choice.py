"""Choosing from the labels how an object is framed.

Every number is rounded coarsely, so that one more label seldom changes a view, and the tokens in
the cache still serve.
"""

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.labels.matching import finite_mean, shape_radius
from landmark_studio.locate.backbone.views import FixedFraming, RegisteredFraming
from landmark_studio.locate.basics.arrays import Complex, Doubles
from landmark_studio.locate.basics.geometry import (
    align,
    as_complex,
    as_points,
    extent,
    factor_of,
    fit_similarity,
    procrustes_mean,
)

_UPRIGHT = 0.9  # the length of the mean of unit vectors at the objects' angles
_FILLING = 0.65  # of the image's longer side
# In a scene, parts move so much on their own that registration removes little of their scatter.
_SCENE_SCATTER = 0.1  # of the shape's extent
_SCENE_SCATTER_LEFT = 0.6
_FEWEST_FOR_SCENE = 3  # labels
_SCENE_MARGIN = 0.25  # of the extent of all labels together
_REGION_STEPS = 4  # along each side of the image
_FIXED_TOKENS = 26**2
_SAME_ASPECT = 1.05
_VIEW_MARGIN = 1.15
_SPAN_STEP = 2**0.25


def are_upright(turns: Complex) -> bool:
    """Say whether objects that are turned by these complex factors all point about one way."""
    return bool(abs(np.nanmean(turns / abs(turns))) > _UPRIGHT)


def fixed_framing(shapes: Points, sizes: Doubles) -> FixedFraming | None:
    """Return the framing of a set that needs no finder, or None for any other.

    `shapes` are the (count, n, 2) labels, one to an image, and `sizes` their widths and heights.
    """
    aspects = sizes[:, 0] / sizes[:, 1]
    if aspects.max() > _SAME_ASPECT * aspects.min():
        return None
    size = np.median(sizes, axis=0)
    shapes = (shapes + 0.5) * (size / sizes)[:, None]
    if _fill_images(shapes, size):
        low, high = np.zeros(2), np.ones(2)
    elif (sizes == size).all() and _are_a_scene(shapes):
        points = shapes.reshape(-1, 2)
        margin = _SCENE_MARGIN * extent(points)
        low = np.floor((np.nanmin(points, 0) - margin) / size * _REGION_STEPS) / _REGION_STEPS
        high = np.ceil((np.nanmax(points, 0) + margin) / size * _REGION_STEPS) / _REGION_STEPS
        low, high = low.clip(0, 1 - 1 / _REGION_STEPS), high.clip(1 / _REGION_STEPS, 1)
    else:
        return None
    sides = (high - low) * size
    columns, rows = np.rint(sides * np.sqrt(_FIXED_TOKENS / sides.prod())).clip(3, 64).astype(int)
    token_size = (sides / [columns, rows]).max()
    token_share = float(token_size / np.sqrt(size.prod()))
    return FixedFraming((low + high) / 2, token_share, int(columns), int(rows))


def _fill_images(shapes: Points, size: Doubles) -> bool:
    is_large = np.median([extent(shape) for shape in shapes]) > _FILLING * size.max()
    return bool(is_large) and are_upright(factor_of(fit_similarity(finite_mean(shapes, 0), shapes)))


def _are_a_scene(shapes: Points) -> bool:
    if len(shapes) < _FEWEST_FOR_SCENE:
        return False
    mean = finite_mean(shapes, 0)
    scatter = np.sqrt(np.nanmean((shapes - mean) ** 2))
    registered = np.sqrt(np.nanmean((align(shapes, mean) - mean) ** 2))
    bends = registered > max(_SCENE_SCATTER * extent(mean), _SCENE_SCATTER_LEFT * scatter)
    return bool(bends) and are_upright(factor_of(fit_similarity(mean, shapes)))


def registered_framing(shapes: Points) -> RegisteredFraming:
    """Return the framing that follows objects with these (count, n, 2) labels."""
    points = procrustes_mean(shapes)
    seen = np.isfinite(points[:, 0])
    mean = np.where(seen, as_complex(points - points[seen].mean(axis=0)), 0) / shape_radius(points)
    if not are_upright(factor_of(fit_similarity(points, shapes))):
        # Their mean angle is chance, so stand the shape on its long axis, with early points on top.
        mean *= 1j * np.exp(-0.5j * np.angle((mean**2).sum()))
        mean *= np.sign(mean.imag @ np.arange(len(mean))) or 1
    framing = RegisteredFraming(as_points(mean), seen, span=1)

    reaches = []
    for shape in shapes:
        centre, axis = framing.place_of(shape)
        reaches.append(np.nanmax(np.abs(as_points((as_complex(shape) - centre) / axis)), initial=1))
    span = 2 * _VIEW_MARGIN * np.quantile(reaches, 0.75)
    steps = np.ceil(np.log(span) / np.log(_SPAN_STEP))
    return RegisteredFraming(framing.mean, seen, float(_SPAN_STEP**steps))
