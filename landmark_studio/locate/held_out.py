"""What the gradient levels' trials, on labels that they had not yet learned, say about a set."""

from dataclasses import dataclass, field

import numpy as np

from landmark_studio.labels.matching import finite_mean
from landmark_studio.locate.backbone.teaching import Subject, choose_subjects, with_pictures
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.examples import TrainingExamples
from landmark_studio.locate.basics.geometry import transform
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.joint.calibration import Trial
from landmark_studio.locate.joint.search import JointSolver

# These are fractions of the shape's extent.
_GOOD_ERROR = 0.017  # frontal faces and wings stay under it, and faces in the wild do not
_LARGEST_ERROR = 0.1  # of one point

_HALF_LEARNED_AT = 3  # labels, with which a good error is twice as large
_WORST_TRIAL = 2  # times the median; one wrong label says nothing about the set


@dataclass
class HeldOutTrials:
    """Collects the trials that `train_joint` makes, by the number of their instance."""

    solvers: dict[int, JointSolver] = field(default_factory=dict)
    errors: dict[int, float] = field(default_factory=dict)

    def add(self, number: int, solver: JointSolver, trial: Trial) -> None:
        by_level = np.linalg.norm(trial.errors, axis=2) / solver.prior.extent
        self.solvers[number] = solver
        self.errors[number] = float(finite_mean(by_level.clip(0, _LARGEST_ERROR)).min())

    def are_poor(self, labels: int) -> bool:
        """Say whether gradients alone fit these labels badly. Without a trial, nothing says so."""
        errors = np.array(list(self.errors.values()))
        if not len(errors):
            return False
        typical = errors.clip(0, _WORST_TRIAL * np.median(errors)).mean()
        return bool(typical > _GOOD_ERROR * (1 + _HALF_LEARNED_AT / labels))

    def supports(self, examples: TrainingExamples) -> dict[int, Doubles]:
        """Read the tried instances again, and return the support that each landmark gets."""

        def support(subject: Subject, picture: Picture) -> tuple[int, Doubles]:
            solver = self.solvers[subject.number]
            start = transform(solver.prior.pose_of(subject.points), solver.prior.mean)
            *_, fit = solver.descend(picture, start, range(1, len(solver.levels)))
            return subject.number, fit.support

        subjects = choose_subjects(examples, set(self.solvers))
        tried = [subject for subject in subjects if subject.number in self.solvers]
        return dict(with_pictures(support, tried, "Calibrating", examples))
