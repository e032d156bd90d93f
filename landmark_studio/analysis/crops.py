"""Objects cut out in one pose and size: registration, the papers' reason for landmarking."""

from collections.abc import Sequence

import cv2
import numpy as np

from landmark_studio.labels import Dataset, Instance, Points
from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.locate.basics.geometry import (
    extent,
    fit_similarity,
    invert,
    procrustes_mean,
    transform,
)
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError

SIZE, MARGIN = 256, 0.25
SMALLEST, LARGEST = 8, 4096


def reference_shape(dataset: Dataset, size: int = SIZE, margin: float = MARGIN) -> Points:
    """The mean shape in the middle of a square crop, with `margin` times its extent round it."""
    if not (SMALLEST <= size <= LARGEST and 0 <= margin <= 10):
        raise StudioError(f"A crop's size must be {SMALLEST} to {LARGEST}, and its margin 0 to 10")
    shapes = [i.points for sample in dataset.samples for i in sample.instances]
    shapes = [points for points in shapes if np.isfinite(fit_similarity(points, points)).all()]
    if not shapes:
        raise StudioError("Registration needs an object with at least two labelled points")
    mean = procrustes_mean(np.array(shapes))
    middle = (np.nanmin(mean, axis=0) + np.nanmax(mean, axis=0)) / 2
    return (mean - middle) * size / (extent(mean) * (1 + 2 * margin)) + (size - 1) / 2


def registered_crops(
    pixels: Pixels, instances: Sequence[Instance], reference: Points, size: int = SIZE
) -> list[tuple[Pixels, Instance] | None]:
    """Each instance's crop and its points there; None for one that cannot be registered."""
    crops: list[tuple[Pixels, Instance] | None] = []
    halved = [pixels]
    for instance in instances:
        to_image = fit_similarity(reference, instance.points)
        if np.isnan(to_image).any():
            crops.append(None)
            continue
        points = transform(invert(to_image), instance.points)
        crops.append((_cut(halved, to_image, size), Instance.of(points, instance.states)))
    return crops


def _cut(halved: list[Pixels], to_image: Affine, size: int) -> Pixels:
    """Colour and depth are kept, and what lies beyond the image is black."""
    level = 0
    while np.hypot(*to_image[:, 0]) > 1.5 and min(halved[level].shape[:2]) > 1:  # against aliasing
        level, to_image = level + 1, to_image / 2
        if level == len(halved):
            halved.append(cv2.pyrDown(halved[-1]))
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(halved[level], to_image, (size, size), flags=flags)
