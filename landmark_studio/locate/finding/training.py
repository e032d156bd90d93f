"""Learning to find the labelled objects. No boxes are needed: they follow from the landmarks."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Dataset, Points
from landmark_studio.locate.basics import geometry
from landmark_studio.locate.basics.arrays import Affine, Doubles, Indices
from landmark_studio.locate.basics.geometry import fit_similarity, invert, transform
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding.cascade import FaceFinder, faces_between
from landmark_studio.locate.finding.finder import ObjectFinder
from landmark_studio.locate.finding.template import overlapping
from landmark_studio.locate.finding.template_training import TemplateLearner, plausible_range
from landmark_studio.locate.interfaces import TrainedFinder
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress

MOST_INSTANCES = 48  # that training looks at, however large the set is
_BOX_REACH = 0.6  # from the middle of the template's box to its side, in extents of the shape

_FIRST_TRIES = 6  # instances without a face, after which the cascade is given up
# The sides of the faces to look for, in the template's cells. The object may be a whole head or a
# small part of a face. Once some faces are found, the range narrows to factors on their median.
_FACE_SIDES = 3.5, 50
_FACE_SIDE_FACTORS = np.array([0.75, 1.4])
_SEARCH_REACH = 0.9  # from the object's centre, in sides of the largest face
_AGREEMENT = np.array([0.15, 0.15, 0.3])  # how far a box's x, y and side may be off, in sides
_MOST_SHARING = 0.25  # the share of the objects that may lie in one face with another
_LEAST_AGREEING = 0.5  # the share of the objects that must have a box like the others'
_CASCADE_OVERSIZE = 1.1  # the cascade also responds to a face a little smaller than its window


class _Labels(NamedTuple):
    """The instances of a data set that can be registered, one row for each."""

    shapes: Points  # (count, n, 2)
    samples: Indices  # (count,): the number of each one's sample
    numbers: Indices  # (count,): and its number within that sample
    mean: Points  # (n, 2)


def train_finder(dataset: Dataset, progress: Progress = silent) -> TrainedFinder:
    """Learn the template, and add the face cascade if it finds the labelled objects."""
    labels = _usable_labels(dataset)
    count = len(labels.shapes)
    chosen = np.linspace(0, count - 1, min(count, MOST_INSTANCES)).round().astype(int)
    learner = TemplateLearner(labels.mean, labels.shapes, len(chosen))
    trial = _CascadeTrial()
    failures = []
    samples = np.unique(labels.samples[chosen]).tolist()
    for sample in with_progress(samples, "Learning to find the object", progress):
        try:
            picture = Picture(dataset.samples[sample].load())
        except StudioError as error:
            failures.append(error)
            continue
        rows = chosen[labels.samples[chosen] == sample]
        learner.add(picture, labels.shapes[rows])
        trial.add(picture, dict(zip(rows, learner.poses(labels.shapes[rows]), strict=True)))
    if len(failures) == len(samples):
        raise StudioError(f"No labelled image can be read: {failures[0]}")

    crowded = len(np.unique(labels.samples)) < count
    poses = learner.poses(labels.shapes)
    box_of_row = trial.agreeing_boxes()
    if box_of_row:  # the template reports the box that the cascade would
        in_cells = [transform(invert(poses[row]), box) for row, box in box_of_row.items()]
        template_box = np.median(in_cells, axis=0)
        cell_sides = np.linalg.norm(poses[..., 0], axis=1)
        face_sides = cell_sides * np.linalg.norm(template_box[1] - template_box[0])
        faces = trial.face_finder(face_sides, crowded)
    else:
        template_box = _square_round(learner.shape)
        box_of_row = {row: transform(poses[row], template_box) for row in chosen}
        faces = None

    boxes: list[list[Points | None]] = [[None] * len(each.instances) for each in dataset.samples]
    for row, box in box_of_row.items():
        boxes[labels.samples[row]][labels.numbers[row]] = box
    return TrainedFinder(ObjectFinder(learner.finish(template_box), faces, crowded), boxes)


def _square_round(shape: Points) -> Points:
    middle = (np.nanmin(shape, axis=0) + np.nanmax(shape, axis=0)) / 2
    reach = _BOX_REACH * geometry.extent(shape)
    return geometry.rectangle(middle - reach, middle + reach)


def _usable_labels(dataset: Dataset) -> _Labels:
    labelled = []
    origins = []
    for sample_number, sample in enumerate(dataset.samples):
        for number, instance in enumerate(sample.instances):
            if instance.present.any() and geometry.extent(instance.points) > 0:
                labelled.append(instance.points)
                origins.append((sample_number, number))
    if not labelled:
        raise StudioError("Training needs an instance with at least two labelled points, apart")
    shapes = np.array(labelled)
    mean = geometry.procrustes_mean(shapes)
    usable = np.isfinite(fit_similarity(mean, shapes)).all(axis=(1, 2))
    samples, numbers = np.array(origins)[usable].T
    return _Labels(shapes[usable], samples, numbers, mean)


@dataclass
class _CascadeTrial:
    """Finds out whether the labelled objects are faces, or keep one place in a face."""

    tried: int = 0  # objects
    sharing: int = 0  # objects in a face that holds another, as when each eye is an instance
    boxes: dict[int, Points] = field(default_factory=dict)  # the face round each row's object
    squares: list[Doubles] = field(default_factory=list)  # their x, y and side in template cells
    image_sizes: set[tuple[int, ...]] = field(default_factory=set)

    def add(self, picture: Picture, poses: dict[int, Affine]) -> None:
        """Look for a face round each object of one image. `poses` are the template's, by row."""
        self.image_sizes.add(picture.grey.shape)
        for row, pose in poses.items():
            if self.tried >= _FIRST_TRIES and not self.boxes:
                return
            self.tried += 1
            cell_side = np.hypot(*pose[:, 0])
            box = self._face_round(picture, pose[:, 2], cell_side)
            if box is None:
                continue
            others = [self.boxes[other] for other in poses if other in self.boxes]
            if any(overlapping(box, other) for other in others):
                self.sharing += 1
            middle = transform(invert(pose), box).mean(axis=0)
            self.squares.append(np.array([*middle, np.ptp(box[:, 0]) / cell_side]))
            self.boxes[row] = box

    def _face_round(self, picture: Picture, centre: Points, cell_side: float) -> Points | None:
        """Return the box of the best face that holds the point `centre`, if there is one."""
        least, greatest = _FACE_SIDES
        if len(self.squares) >= 2:
            least, greatest = np.median(self.squares, axis=0)[2] * _FACE_SIDE_FACTORS
        region = geometry.region_around(centre, _SEARCH_REACH * greatest * cell_side)
        for face in faces_between(picture, least * cell_side, greatest * cell_side, region):
            top_left, _, bottom_right, _ = face.box
            if (top_left < centre).all() and (centre < bottom_right).all():
                return face.box
        return None

    def agreeing_boxes(self) -> dict[int, Points]:
        """Return the boxes that agree on where the labels lie in them, if enough of them do."""
        if not self.boxes or self.sharing > _MOST_SHARING * self.tried:
            return {}
        median = np.median(self.squares, axis=0)
        agrees = (np.abs(self.squares - median) < _AGREEMENT * median[2]).all(axis=1)
        boxes = {row: self.boxes[row] for row in np.array(list(self.boxes))[agrees]}
        return boxes if len(boxes) >= _LEAST_AGREEING * self.tried else {}

    def face_finder(self, sides: Doubles, crowded: bool) -> FaceFinder:
        """Return the cascade for faces whose boxes have about these sides, in pixels."""
        is_one_camera = len(self.image_sizes) == 1 and not crowded
        image_size = next(iter(self.image_sizes)) if is_one_camera else (0, 0)
        side_range = (_CASCADE_OVERSIZE * plausible_range(sides)).clip(1)
        return FaceFinder(np.array(image_size), side_range)
