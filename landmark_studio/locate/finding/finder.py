"""Learning to find the labelled objects in an image."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Dataset, Points
from landmark_studio.locate.basics import geometry
from landmark_studio.locate.basics.geometry import fit_similarity, invert, transform
from landmark_studio.locate.basics.model_file import Arrays, under
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding.cascade import FaceFinder, all_faces, faces_between
from landmark_studio.locate.finding.detection import Detection
from landmark_studio.locate.finding.template import TemplateFinder, overlapping
from landmark_studio.locate.finding.template_training import TemplateLearner, plausible_range
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, tracked

MOST_INSTANCES = 48
_STAGE = "Learning to find the object"
_FIRST_TRIES = 6  # images without a face, after which the cascade is given up


@dataclass(frozen=True)
class ObjectFinder:
    """The face cascade, where it fits the labels, and the learned template for what it misses."""

    template: TemplateFinder
    faces: FaceFinder | None = None
    crowded: bool = False  # whether a face that is found leaves others to look for

    def find(self, picture: Picture) -> Iterator[Detection]:
        """Every object in the image, each as soon as it is sure."""
        if self.faces and (rough := self.faces.glance(picture)):
            # In images like its own, the template sizes a face better and sooner than the cascade.
            yield from (Detection(self.template.trued(picture, f.box), f.score) for f in rough)
            return
        faces = []
        for face in all_faces(picture) if self.faces else ():
            faces.append(face)
            yield face
        if self.crowded or not faces:
            others = self.template.find(picture)
            yield from (o for o in others if not any(overlapping(o.box, f.box) for f in faces))

    def settle(self, picture: Picture, box: Points) -> Points:
        """The box that `find` would give, for the object in one that the user drew."""
        # A box round a face says all that the cascade would. Other objects may point anywhere.
        found = None if self.faces else self.template.find_in(picture, box)
        return found.box if found else box

    def arrays(self) -> dict[str, NDArray]:
        arrays = self.template.arrays("template") | {"crowded": np.array(self.crowded)}
        return arrays | (self.faces.arrays("faces") if self.faces else {})


@dataclass(frozen=True)
class FinderFit:
    """`boxes[i][j]` is the finder's box round instance j of sample i, or None where the finder
    missed it or was not run: training looks at a bounded number of instances."""

    finder: ObjectFinder
    boxes: list[list[Points | None]]


def load_finder(arrays: Arrays) -> ObjectFinder:
    return ObjectFinder(
        TemplateFinder.from_arrays(arrays, "template", 0),
        FaceFinder.from_arrays(arrays, "faces", 0) if under(arrays, "faces") else None,
        bool(arrays["crowded"]),
    )


def train_finder(dataset: Dataset, progress: Progress = silent) -> FinderFit:
    owners, shapes, mean = _usable_labels(dataset)
    chosen = np.linspace(0, len(shapes) - 1, min(len(shapes), MOST_INSTANCES)).round().astype(int)
    learner, trial = TemplateLearner(mean, shapes, len(chosen)), _CascadeTrial()
    failures, images = [], np.unique(owners[chosen, 0]).tolist()
    for image in tracked(images, _STAGE, progress):
        try:
            picture = Picture(dataset.samples[image].load())
        except StudioError as error:
            failures.append(error)
            continue
        here = chosen[owners[chosen, 0] == image]
        learner.add(picture, shapes[here])
        trial.add(picture, dict(zip(here, learner.poses(shapes[here]), strict=True)))
    if len(failures) == len(images):
        raise StudioError(f"No labelled image can be read: {failures[0]}")

    crowded = len(np.unique(owners[:, 0])) < len(owners)
    poses = learner.poses(shapes)
    if found := trial.fitting_boxes():
        box = np.median([transform(invert(poses[index]), found[index]) for index in found], axis=0)
        sides = np.linalg.norm(poses[..., 0], axis=1) * np.linalg.norm(box[1] - box[0])
        faces = trial.face_finder(sides, crowded)
    else:
        low, high = np.nanmin(learner.shape, axis=0), np.nanmax(learner.shape, axis=0)
        half = 0.6 * (high - low).max()
        box, faces = geometry.rectangle((low + high) / 2 - half, (low + high) / 2 + half), None
        found = {index: transform(poses[index], box) for index in chosen}
    boxes: list[list[Points | None]] = [[None] * len(s.instances) for s in dataset.samples]
    for index, (image, instance) in zip(found, owners[list(found)], strict=True):
        boxes[image][instance] = found[index]
    return FinderFit(ObjectFinder(learner.finish(box), faces, crowded), boxes)


def _usable_labels(dataset: Dataset) -> tuple[NDArray[np.intp], Points, Points]:
    """The sample and instance number of each shape that fixes a pose, the shapes, their mean."""
    labels = {
        (image, number): instance.points
        for image, sample in enumerate(dataset.samples)
        for number, instance in enumerate(sample.instances)
        if instance.present.any() and geometry.extent(instance.points) > 0
    }
    if not labels:
        raise StudioError("Training needs an instance with at least two labelled points, apart")
    shapes = np.array(list(labels.values()))
    mean = geometry.procrustes_mean(shapes)
    usable = np.isfinite(fit_similarity(mean, shapes)).all(axis=(1, 2))
    return np.array(list(labels))[usable], shapes[usable], mean


@dataclass
class _CascadeTrial:
    """Finds out whether the labelled objects are faces, or keep one place in a face."""

    tried: int = 0
    shared: int = 0  # objects in a face that holds another, as when each eye is an instance
    boxes: dict[int, Points] = field(default_factory=dict)
    squares: list[NDArray] = field(default_factory=list)  # the boxes' x, y, side in the window
    image_sizes: set[tuple[int, ...]] = field(default_factory=set)

    def add(self, picture: Picture, poses: dict[int, NDArray]) -> None:
        self.image_sizes.add(picture.grey.shape)
        for index, pose in poses.items():
            if self.tried >= _FIRST_TRIES and not self.boxes:
                return
            self.tried += 1
            cell, centre = np.hypot(*pose[:, 0]), pose[:, 2]
            least, greatest = 3.5, 50  # from a whole head down to a part of a face
            if len(self.squares) >= 2:
                least, greatest = np.median(self.squares, axis=0)[2] * np.array([0.75, 1.4])
            around = centre + 0.9 * greatest * cell * np.array([[-1], [1]])
            for face in faces_between(picture, least * cell, greatest * cell, around):
                box = face.box
                if (box[0] < centre).all() and (centre < box[2]).all():
                    others = (self.boxes[other] for other in poses if other in self.boxes)
                    self.shared += any(overlapping(box, other) for other in others)
                    middle = transform(invert(pose), box).mean(axis=0)
                    self.squares.append(np.array([*middle, np.ptp(box[:, 0]) / cell]))
                    self.boxes[index] = box
                    break

    def fitting_boxes(self) -> dict[int, Points]:
        """The boxes that agree on where the labels lie in them, if at least half do."""
        if not self.boxes or 4 * self.shared > self.tried:
            return {}
        usual = np.median(self.squares, axis=0)
        agree = (np.abs(self.squares - usual) < np.array([0.15, 0.15, 0.3]) * usual[2]).all(axis=1)
        boxes = {index: self.boxes[index] for index in np.array(list(self.boxes))[agree]}
        return boxes if 2 * len(boxes) >= self.tried else {}

    def face_finder(self, sides: NDArray[np.float64], crowded: bool) -> FaceFinder:
        one_camera = len(self.image_sizes) == 1 and not crowded
        usual_image = next(iter(self.image_sizes)) if one_camera else (0, 0)
        # The cascade also answers to a face a little smaller than its window.
        return FaceFinder(np.array(usual_image), (1.1 * plausible_range(sides)).clip(1))
