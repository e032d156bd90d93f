"""Learning the `Scanner`, from coarse views that show each label at random sizes and angles."""

import math

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.backbone.framing_choice import are_upright
from landmark_studio.locate.backbone.scan import QUARTER_TURNS, SPANS, Scanner
from landmark_studio.locate.backbone.scorer_training import Lesson, lesson_of, train_scorer
from landmark_studio.locate.backbone.teaching import (
    Subject,
    mirror_order_of,
    own_mirror,
    rounded_place,
    with_pictures,
)
from landmark_studio.locate.backbone.views import RegisteredFraming, View
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.examples import TrainingExamples
from landmark_studio.locate.basics.geometry import compose
from landmark_studio.locate.basics.picture import Picture

_MOST_PARTS = 9
_CLUSTERING_ROUNDS = 5
_SIDE = 14  # tokens
_MOST_SUBJECTS = 96
_COPIES_UP_TO = (4, 12), (20, 4), (60, 2)  # so many labels, and the views of each
_LARGEST_ANGLE = np.radians(50)
_EXEMPLARS = 1200
_SIZE_MARGIN = 1.4  # beyond the sizes of the labels


def train_scanner(
    examples: TrainingExamples, subjects: list[Subject], framing: RegisteredFraming
) -> Scanner:
    seed = examples.settings.seed
    mirror_order = mirror_order_of(examples)
    members = _part_members(framing)
    subjects = sorted(subjects, key=lambda subject: subject.random().random())[:_MOST_SUBJECTS]
    copies = next((copies for most, copies in _COPIES_UP_TO if len(subjects) <= most), 1)

    def teach(subject: Subject, picture: Picture) -> tuple[list[Lesson], float]:
        shapes = np.array([framing.completed(each.points) for each in subject.sample.instances])
        centre, axis = rounded_place(framing, subject.points)
        mirror = own_mirror(subject.points, mirror_order)
        lessons = []
        for copy in range(copies):
            random = subject.random(seed, copy, 1)
            span = np.exp(random.uniform(*np.log(SPANS)))
            turn = np.exp(1j * random.uniform(-_LARGEST_ANGLE, _LARGEST_ANGLE))
            step = axis * framing.span / span * turn
            room = (_SIDE - span) / 2 + 1
            shift = complex(*random.uniform(-room, room, 2))
            view = View.around(centre + step * shift, step, _SIDE, _SIDE)
            shown = shapes
            if mirror is not None and random.random() < 0.5:
                view = view._replace(to_image=compose(mirror, view.to_image))
                shown = shapes[:, mirror_order]
            targets = view.in_tokens(members @ shown)
            lessons.append(lesson_of(view.tokens(picture), targets, np.ones(1), 0, random))
        return lessons, math.hypot(*picture.grey.shape)

    taught = list(with_pictures(teach, subjects, "Learning to find the object", examples))
    lessons = [lesson for own, _ in taught for lesson in own]
    diagonals = [diagonal for _, diagonal in taught]
    axes = np.array([framing.place_of(subject.points)[1] for subject in subjects])
    usual_turns = np.ones(len(QUARTER_TURNS), bool)
    if are_upright(axes):
        usual_turns[1:] = False
    spans = np.quantile(abs(axes), [0.02, 0.98]) * framing.span
    return Scanner(
        scorer=train_scorer(lessons, _EXEMPLARS, 0, seed, examples.check_cancelled).scorer,
        parts=(members @ framing.mean / framing.span).clip(-1, 1),
        usual_turns=usual_turns,
        spans=spans * [1 / _SIZE_MARGIN, _SIZE_MARGIN],
        diagonals=np.array([min(diagonals), max(diagonals)]),
    )


def _part_members(framing: RegisteredFraming) -> Doubles:
    """Group the landmarks into parts, and return the (k, n) weights that give their centres."""
    points = framing.mean[framing.seen]
    centres = points[[np.linalg.norm(points, axis=1).argmax()]]
    while len(centres) < _MOST_PARTS and (gaps := _distances(points, centres).min(axis=1)).any():
        centres = np.vstack([centres, points[gaps.argmax()]])
    for _ in range(_CLUSTERING_ROUNDS):
        nearest = _distances(points, centres).argmin(axis=1)
        weights = (nearest == np.unique(nearest)[:, None]).astype(float)
        weights /= weights.sum(axis=1, keepdims=True)
        centres = weights @ points
    members = np.zeros((len(weights), len(framing.mean)))
    members[:, framing.seen] = weights
    return members


def _distances(points: Points, centres: Points) -> Doubles:
    return np.linalg.norm(points[:, None] - centres, axis=2)
