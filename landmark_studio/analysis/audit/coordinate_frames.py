"""Labels that are right in another frame: a flipped axis, or an image turned by its EXIF data.

A model trained on such labels would agree with them, so none is used. Instead the images are cut
out by their labels as read in each frame: in the right one, the cut-outs look most alike.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.audit.report import Finding
from landmark_studio.analysis.audit.usual import Array, spread_over
from landmark_studio.labels import Points, Sample
from landmark_studio.locate.basics.geometry import (
    extent,
    fit_mirrored,
    fit_similarity,
    grid_to_image,
    procrustes_mean,
)
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.features.gradients import gradient_features
from landmark_studio.media.images import ImageFile
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, tracked
from landmark_studio.support.wording import counted

TRIED = 24  # images
CELLS, MARGIN = 64, 6  # across the shape, and round it
CLEARLY = 4.0  # standard errors by which another frame has to win
INSIDE = 0.75  # the share of its points that a shape on its object has in the image
SMALLEST = 4  # pixels across a shape
STAGE = "Checking the frame"

Reframe = Callable[[Points, Array], Points]
"""Takes points and the image's last pixel as x, y."""

MISREADINGS: dict[str, Reframe] = {
    "y counts up from the bottom": lambda xy, last: xy * (1, -1) + last * (0, 1),
    "x counts from the right": lambda xy, last: xy * (-1, 1) + last * (1, 0),
    "x and y are exchanged": lambda xy, last: xy[:, ::-1],
    "the images are turned upside down": lambda xy, last: last - xy,
    "the images are turned clockwise": lambda xy, last: xy[:, ::-1] * (-1, 1) + last * (1, 0),
    "the images are turned anticlockwise": lambda xy, last: xy[:, ::-1] * (1, -1) + last * (0, 1),
    "they count from the image's centre, y up": lambda xy, last: xy * (1, -1) + last / 2,
    "they are fractions of the image's size": lambda xy, last: xy * (last + 1) - 0.5,
}


class _Look(NamedTuple):
    """One instance, in a reduced copy of its image."""

    picture: Picture
    scale: float
    last: Array
    points: Points


def frame_fault(samples: Sequence[Sample], progress: Progress) -> Finding | None:
    """Its `images` are those whose labels are in the wrong frame."""
    return _exif_fault(samples, progress) or _axis_fault(samples, progress)


def _axis_fault(samples: Sequence[Sample], progress: Progress) -> Finding | None:
    looks = [look for _, look in _looks(samples, progress)]
    plain = _likeness(looks, [look.points for look in looks])
    leads = {
        cause: _lead(_likeness(looks, [change(each.points, each.last) for each in looks]), plain)
        for cause, change in tracked(MISREADINGS.items(), STAGE, progress)
    }
    cause = max(leads, key=leads.__getitem__)
    if leads[cause] <= 0:
        return None
    text = f"The labels do not lie on their objects, but would if {cause}."
    return Finding("frame", text, [sample.image for sample in samples])


def _exif_fault(samples: Sequence[Sample], progress: Progress) -> Finding | None:
    turned = {
        sample.image: sample for sample in tracked(samples, STAGE, progress) if _other(sample)
    }
    doubted = list(_looks(list(turned.values()), progress))
    if not doubted:
        return None
    others = _looks([sample for sample in samples if sample.image not in turned], progress)
    looks = [look for _, look in (*doubted, *others)]
    shapes = [look.points for look in looks]
    plain = _likeness(looks, shapes)
    for row, (sample, look) in enumerate(doubted):
        other = _other(sample)
        assert other and isinstance(sample.reference, ImageFile)
        shapes[row] = other.points_for(sample.reference, look.points)
    if _lead(_likeness(looks, shapes)[: len(doubted)], plain[: len(doubted)]) <= 0:
        return None
    option, how = ("--exif", "with") if other and other.exif else ("--no-exif", "without")
    text = (
        f"The labels of {counted(len(turned), 'image')} were made {how} the turn in their EXIF "
        f"data. Change that in Data Set Settings, or with {option}."
    )
    return Finding("exif", text, list(turned))


def _other(sample: Sample) -> ImageFile | None:
    """The image under the opposite EXIF rule, if that makes a difference."""
    if isinstance(sample.reference, ImageFile):
        other = sample.reference.by_rule(not sample.reference.exif)
        with suppress(StudioError):
            return other if other.turn() != sample.reference.turn() else None
    return None


def _looks(samples: Sequence[Sample], progress: Progress) -> Iterator[tuple[Sample, _Look]]:
    for row in tracked(spread_over(len(samples), TRIED).tolist(), STAGE, progress):
        sample = samples[row]
        points = max(sample.instances, key=lambda instance: instance.present.sum()).points
        if not extent(points):
            continue
        with suppress(StudioError):
            picture = Picture(sample.load())
            size = np.array(picture.grey.shape[::-1])
            scale = min(1, 1024 / size.max())
            if scale < 1:
                small = picture.crop(np.eye(2, 3) / scale, (size * scale + 1).astype(int).tolist())
                picture = Picture(small.astype(np.uint8))
            yield sample, _Look(picture, scale, size - 1.0, points)


def _likeness(looks: Sequence[_Look], shapes: Sequence[Points]) -> Array:
    """For each look, the mean cosine of its gradients round the landmarks with the others'."""
    if len(looks) < 2:
        return np.zeros(len(looks))
    stack = np.array([shape * look.scale for shape, look in zip(shapes, looks, strict=True)])
    mean = procrustes_mean(stack)
    mean = (mean - np.nanmin(mean, axis=0)) / extent(mean)
    size = (np.nanmax(mean, axis=0) * CELLS + 2 * MARGIN + 1).astype(int).tolist()
    rows = np.zeros((len(looks), size[0] * size[1] * 4))
    for row, look, shape in zip(rows, looks, stack, strict=True):
        pose = max(fit_similarity(mean, shape), fit_mirrored(mean, shape), key=_scale)
        # Beyond the image its edge continues, which looks alike in any two.
        inside = ((shape >= 0) & (shape < look.picture.grey.shape[::-1])).all(axis=1)
        if _scale(pose) < SMALLEST or inside.sum() < INSIDE * np.isfinite(shape[:, 0]).sum():
            continue
        features = gradient_features(
            look.picture.crop(grid_to_image(pose, CELLS, (-MARGIN,) * 2), size)
        )
        # Opposite directions cancel, so that only structure that the images share is left.
        row[:] = (features[..., :4] - features[..., 4:8]).ravel()
        row /= np.linalg.norm(row) + 1e-6
    return (rows @ rows.sum(axis=0) - np.vecdot(rows, rows)) / (len(rows) - 1)


def _scale(pose: Array) -> float:
    """The better of two fits to one shape is the larger."""
    return float(np.nan_to_num(np.hypot(*pose[:, 0])))


def _lead(rival: Array, plain: Array) -> float:
    """How much more alike the rival's cut-outs are; 0 unless that is beyond doubt."""
    gains = rival - plain
    if not len(gains):
        return 0
    doubt = np.sqrt((gains.var() + 0.03**2) / len(gains))
    return float(gains.mean()) if gains.mean() > max(CLEARLY * doubt, 0.3 * plain.mean()) else 0
