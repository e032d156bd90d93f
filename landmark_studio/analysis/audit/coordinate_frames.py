"""Finding labels that were read in the wrong coordinate frame, or under the wrong EXIF rule.

A model that was trained on such labels would agree with them, so none is used. Instead, some
objects are cut out by their labels as read in each coordinate frame. In the right one, the
cut-outs look most alike.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.audit.report import Finding, FindingKind
from landmark_studio.analysis.audit.statistics import evenly_spaced
from landmark_studio.labels import Points, Sample
from landmark_studio.locate.basics.arrays import Affine, Doubles
from landmark_studio.locate.basics.geometry import (
    extent,
    fit_mirrored,
    fit_similarity,
    grid_to_image,
)
from landmark_studio.locate.basics.handedness import sort_by_hand
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.features.gradients import DIRECTIONS, gradient_features
from landmark_studio.media.images import ImageFile
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, with_progress
from landmark_studio.support.wording import counted

_STAGE = "Checking the frame"
_MOST_IMAGES = 24
_LONGEST_SIDE = 1024  # in pixels; larger images are reduced
_CELLS_ACROSS = 64  # the shape's extent in a cut-out
_MARGIN = 6  # cells round the shape
_LEAST_INSIDE = 0.75  # the share of its points that a shape on its object has in the image
_SMALLEST_SHAPE = 4  # pixels across
_AXES = DIRECTIONS // 2  # pairs of opposite gradient directions

# Another coordinate frame must raise the likeness by so many standard errors, and by this share.
_LEAST_STANDARD_ERRORS = 4.0
_LEAST_GAIN = 0.3
_LIKENESS_NOISE = 0.03  # a floor under the standard deviation of the gains

Correction = Callable[[Points, Doubles], Points]
"""Takes (n, 2) points and the x, y of the image's last pixel, and returns the corrected points."""

# The key ends the sentence "The labels do not lie on their objects, but would if ...".
_CORRECTIONS: dict[str, Correction] = {
    "y counts up from the bottom": lambda xy, last: xy * (1, -1) + last * (0, 1),
    "x counts from the right": lambda xy, last: xy * (-1, 1) + last * (1, 0),
    "x and y are exchanged": lambda xy, last: xy[:, ::-1],
    "the images are turned upside down": lambda xy, last: last - xy,
    "the images are turned clockwise": lambda xy, last: xy[:, ::-1] * (-1, 1) + last * (1, 0),
    "the images are turned anticlockwise": lambda xy, last: xy[:, ::-1] * (1, -1) + last * (0, 1),
    "they count from the image's centre, y up": lambda xy, last: xy * (1, -1) + last / 2,
    "they are fractions of the image's size": lambda xy, last: xy * (last + 1) - 0.5,
}


class _LabelledPicture(NamedTuple):
    """One instance to cut out, with a reduced copy of its image."""

    sample: Sample
    picture: Picture
    scale: float  # of the picture against the image
    last_pixel: Doubles  # the x and y of the image's bottom right pixel
    points: Points  # in the image


def find_coordinate_fault(samples: Sequence[Sample], progress: Progress) -> Finding | None:
    """Return a finding that lists the images whose labels are misread, if there are any."""
    return _exif_fault(samples, progress) or _axis_fault(samples, progress)


def _axis_fault(samples: Sequence[Sample], progress: Progress) -> Finding | None:
    objects = _labelled_pictures(samples, progress)
    as_read = _likeness(objects, [each.points for each in objects])
    gains = {}
    for cause, correct in with_progress(_CORRECTIONS.items(), _STAGE, progress):
        shapes = [correct(each.points, each.last_pixel) for each in objects]
        gains[cause] = _clear_gain(_likeness(objects, shapes), as_read)
    cause = max(gains, key=lambda cause: gains[cause])
    if gains[cause] <= 0:
        return None
    text = f"The labels do not lie on their objects, but would if {cause}."
    return Finding(FindingKind.COORDINATE_FRAME, text, [sample.image for sample in samples])


def _exif_fault(samples: Sequence[Sample], progress: Progress) -> Finding | None:
    turned = {}
    for sample in with_progress(samples, _STAGE, progress):
        if _under_other_rule(sample):
            turned[sample.image] = sample
    doubted = _labelled_pictures(list(turned.values()), progress)
    if not doubted:
        return None
    unturned = _labelled_pictures(
        [sample for sample in samples if sample.image not in turned], progress
    )
    objects = doubted + unturned

    shapes = [each.points for each in objects]
    as_read = _likeness(objects, shapes)[: len(doubted)]
    for row, each in enumerate(doubted):
        reference = each.sample.reference
        other = _under_other_rule(each.sample)
        assert other and isinstance(reference, ImageFile)
        shapes[row] = other.points_for(reference, each.points)
    if _clear_gain(_likeness(objects, shapes)[: len(doubted)], as_read) <= 0:
        return None

    if other and other.exif:
        how = "with"
        option = "--exif"
    else:
        how = "without"
        option = "--no-exif"
    text = (
        f"The labels of {counted(len(turned), 'image')} were made {how} the turn in their EXIF "
        f"data. Change that in Data Set Settings, or with {option}."
    )
    return Finding(FindingKind.EXIF_MISMATCH, text, list(turned))


def _under_other_rule(sample: Sample) -> ImageFile | None:
    """Return the image under the opposite EXIF rule, or None if that makes no difference."""
    if isinstance(sample.reference, ImageFile):
        other = sample.reference.by_rule(not sample.reference.exif)
        with suppress(StudioError):
            if other.turn() != sample.reference.turn():
                return other
    return None


def _labelled_pictures(samples: Sequence[Sample], progress: Progress) -> list[_LabelledPicture]:
    """Return the most complete instance of each of a few readable images."""
    objects = []
    for row in with_progress(evenly_spaced(len(samples), _MOST_IMAGES).tolist(), _STAGE, progress):
        sample = samples[row]
        points = max(sample.instances, key=lambda instance: instance.present.sum()).points
        if not extent(points):
            continue
        try:
            picture = Picture(sample.load())
        except StudioError:
            continue
        size = np.array(picture.grey.shape[::-1])
        scale = min(1, _LONGEST_SIDE / size.max())
        if scale < 1:
            reduced = picture.crop(np.eye(2, 3) / scale, (size * scale + 1).astype(int).tolist())
            picture = Picture(reduced.astype(np.uint8))
        objects.append(_LabelledPicture(sample, picture, scale, size - 1.0, points))
    return objects


def _likeness(objects: Sequence[_LabelledPicture], shapes: Sequence[Points]) -> Doubles:
    """Cut each object out by its shape, and return the mean cosine of each with the others."""
    if len(objects) < 2:
        return np.zeros(len(objects))
    reduced = np.array([shape * each.scale for shape, each in zip(shapes, objects, strict=True)])
    _, mean = sort_by_hand(reduced)
    mean = (mean - np.nanmin(mean, axis=0)) / extent(mean)
    width, height = (np.nanmax(mean, axis=0) * _CELLS_ACROSS + 2 * _MARGIN + 1).astype(int).tolist()

    vectors = np.zeros((len(objects), width * height * _AXES))
    for vector, each, shape in zip(vectors, objects, reduced, strict=True):
        # A poor fit shrinks the shape, so take the fit with the larger scale.
        pose = max(fit_similarity(mean, shape), fit_mirrored(mean, shape), key=_scale_of)
        # Outside the image, cut-outs repeat its edge and look falsely alike.
        is_inside = ((shape >= 0) & (shape < each.picture.grey.shape[::-1])).all(axis=1)
        is_outside = is_inside.sum() < _LEAST_INSIDE * np.isfinite(shape[:, 0]).sum()
        if is_outside or _scale_of(pose) < _SMALLEST_SHAPE:
            continue
        to_image = grid_to_image(pose, _CELLS_ACROSS, (-_MARGIN, -_MARGIN))
        features = gradient_features(each.picture.crop(to_image, (width, height)))
        # Opposite directions cancel, so that only structure that the images share is left.
        vector[:] = (features[..., :_AXES] - features[..., _AXES:DIRECTIONS]).ravel()
        vector /= np.linalg.norm(vector) + 1e-6
    return (vectors @ vectors.sum(axis=0) - np.vecdot(vectors, vectors)) / (len(vectors) - 1)


def _scale_of(pose: Affine) -> float:
    return float(np.nan_to_num(np.hypot(*pose[:, 0])))


def _clear_gain(corrected: Doubles, as_read: Doubles) -> float:
    """Return how much a correction raises the mean likeness, or 0 unless that is beyond doubt."""
    gains = corrected - as_read
    if not len(gains):
        return 0
    standard_error = np.sqrt((gains.var() + _LIKENESS_NOISE**2) / len(gains))
    least = max(_LEAST_STANDARD_ERRORS * standard_error, _LEAST_GAIN * as_read.mean())
    return float(gains.mean()) if gains.mean() > least else 0
