"""The guide of a second pass, which shows which landmark is which and gives no label away."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from landmark_studio.labels import Instance, Points
from landmark_studio.locate.basics.handedness import sort_by_hand
from landmark_studio.media.encoding import encode_image
from landmark_studio.media.reference import ImageReference
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace

_IMAGES_SEARCHED = 30
_LONGEST_SIDE = 600  # pixels of the picture
_MARGIN_SHARE = 0.1  # of the example's extent
_LEAST_MARGIN = 20  # pixels


def make_guide(
    workspace: Workspace, drawn: Sequence[tuple[str, Instance]], picture: Path
) -> Points:
    """Write a `picture` of an example from an image outside the sample, and return its points.

    If no other image has all the sample's landmarks, return the sample's mean shape alone.
    """
    shapes = np.array([instance.points for _, instance in drawn])
    is_needed = np.isfinite(shapes[..., 0]).any(axis=0)
    barred = {image for image, _ in drawn}.union(workspace.marks(MarkKind.EXCLUDED))
    others = (image for image in workspace.images if image not in barred)
    for image in islice(filter(workspace.has_labels, others), _IMAGES_SEARCHED):
        with suppress(StudioError):  # broken labels, or an image that is not there
            sample = workspace.sample(image)
            for instance in sample.instances:
                if instance.present[is_needed].all():
                    return _write_crop(sample.reference, instance.points, picture)
    return sort_by_hand(shapes)[1]


def _write_crop(image: ImageReference, points: Points, picture: Path) -> Points:
    import cv2  # slow to import

    pixels = image.pixels()
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = max(_MARGIN_SHARE * (high - low).max(), _LEAST_MARGIN)
    left, top = (low - margin).clip(0).astype(int)
    right, bottom = (high + margin).clip(0).astype(int)
    crop = pixels[top:bottom, left:right]
    if not crop.size:
        raise StudioError(f"{image.path}: its labels lie outside it")
    size = np.array(crop.shape[1::-1])
    new_size = np.ceil(size * min(_LONGEST_SIDE / size.max(), 1)).astype(int)
    small = cv2.resize(crop, new_size.tolist(), interpolation=cv2.INTER_AREA)
    shown = (small * (255 / max(small.max(), 1))).astype(np.uint8)
    replace_file(picture, encode_image(shown))
    return (points - (left, top) + 0.5) * new_size / size - 0.5
