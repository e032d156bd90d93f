"""Cutting labelled objects out of their images, all in the same pose and size.

This is *registration*, for which the papers locate landmarks in the first place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from landmark_studio.labels import Dataset, Instance, Points
from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.locate.basics.geometry import (
    extent,
    fit_mirrored,
    fit_similarity,
    invert,
    procrustes_mean,
    transform,
)
from landmark_studio.locate.basics.handedness import flipped, leaning_of, other_hands
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError

DEFAULT_CROP_SIZE = 256  # the default side of a crop, in pixels
DEFAULT_CROP_MARGIN = 0.25  # the default room on each side of the shape, as a share of its extent

_SMALLEST_SIZE = 8
_LARGEST_SIZE = 4096
_LARGEST_MARGIN = 10
_LONGEST_STEP = 1.5  # in source pixels; sampling with longer steps aliases


class RegisteredCrop(NamedTuple):
    """One object's square crop, and its labels in the crop's coordinates."""

    pixels: Pixels
    instance: Instance


def reference_shape(
    dataset: Dataset, size: int = DEFAULT_CROP_SIZE, margin: float = DEFAULT_CROP_MARGIN
) -> Points:
    """Return where the landmarks go in a crop: the mean shape, centred, with a margin round it."""
    if not (_SMALLEST_SIZE <= size <= _LARGEST_SIZE and 0 <= margin <= _LARGEST_MARGIN):
        raise StudioError(
            f"A crop's size must be {_SMALLEST_SIZE} to {_LARGEST_SIZE}, "
            f"and its margin 0 to {_LARGEST_MARGIN}"
        )
    shapes = _registrable_shapes(dataset)
    mean = procrustes_mean(flipped(shapes, other_hands(dataset.scheme, shapes)))
    middle = (np.nanmin(mean, axis=0) + np.nanmax(mean, axis=0)) / 2
    return (mean - middle) * size / (extent(mean) * (1 + 2 * margin)) + (size - 1) / 2


def has_both_hands(dataset: Dataset) -> bool:
    """Say whether the labels hold both left and right forms of their object."""
    return bool(other_hands(dataset.scheme, _registrable_shapes(dataset)).any())


def _registrable_shapes(dataset: Dataset) -> Points:
    shapes = [instance.points for sample in dataset.samples for instance in sample.instances]
    shapes = [points for points in shapes if np.isfinite(fit_similarity(points, points)).all()]
    if not shapes:
        raise StudioError("Registration needs an object with at least two labelled points")
    return np.array(shapes)


def registered_crops(
    pixels: Pixels,
    instances: Sequence[Instance],
    reference: Points,
    size: int = DEFAULT_CROP_SIZE,
    may_mirror: bool = False,
) -> list[RegisteredCrop | None]:
    """Cut out each instance of an image so that its points lie on the `reference_shape`.

    An instance with too few points gives None. With `may_mirror`, one of the other hand than the
    reference is mirrored.
    """
    crops: list[RegisteredCrop | None] = []
    pyramid = [pixels]
    for instance in instances:
        is_mirrored = may_mirror and leaning_of(reference, instance.points) < 0
        fit = fit_mirrored if is_mirrored else fit_similarity
        to_image = fit(reference, instance.points)
        if np.isnan(to_image).any():
            crops.append(None)
            continue
        in_crop = Instance.of(transform(invert(to_image), instance.points), instance.states)
        crops.append(RegisteredCrop(_cut_out(pyramid, to_image, size), in_crop))
    return crops


def _cut_out(pyramid: list[Pixels], to_image: Affine, size: int) -> Pixels:
    """Sample a square in the image's own colour and depth, with black beyond its edge.

    `pyramid` holds the image and its halved copies, and grows as more of those are needed.
    """
    halvings = 0
    while np.hypot(*to_image[:, 0]) > _LONGEST_STEP and min(pyramid[halvings].shape[:2]) > 1:
        halvings += 1
        to_image = to_image / 2
        if halvings == len(pyramid):
            pyramid.append(cv2.pyrDown(pyramid[-1]))
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pyramid[halvings], to_image, (size, size), flags=flags)
