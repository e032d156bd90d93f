"""The learned parts of a model, as the pipeline and the methods see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from landmark_studio.labels import Scheme
from landmark_studio.locate.backbone import weights
from landmark_studio.locate.backbone.solver import GuidedSolver
from landmark_studio.locate.basics.model_file import field_values
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.hidden import HiddenRule
from landmark_studio.locate.interfaces import Finder, Scorer, Templates
from landmark_studio.locate.joint.solver import Solver
from landmark_studio.locate.paper.haar import HaarDetectors
from landmark_studio.locate.paper.prior import HistogramPrior, Histograms
from landmark_studio.locate.settings import Settings


@dataclass(frozen=True, eq=False)
class ModelParts:
    """Everything that a run reads. `Model` adds the ways to start a run, and to save and load."""

    scheme: Scheme
    settings: Settings
    finder: Finder
    shape: ShapeModel
    templates: Templates
    histograms: Histograms  # for the MAP methods
    joint: Solver
    hidden: HiddenRule | None  # if the labels leave hidden points out, or mark them
    haar: HaarDetectors | None  # for the Viola-Jones method, if the settings ask for it

    @cached_property
    def scorers(self) -> Sequence[Scorer]:
        """The scorers of the papers' methods, from coarse to fine."""
        by_landmark = self.settings.for_landmarks(self.scheme)
        scorers = self.templates.scorers(self.joint.levels, self.shape, by_landmark)
        return (
            [self.joint.locator, scorers[-1]] if isinstance(self.joint, GuidedSolver) else scorers
        )

    @property
    def backbone(self) -> str | None:
        """The name of the pretrained features that the model needs, if any."""
        return weights.NAME if isinstance(self.joint, GuidedSolver) else None

    @cached_property
    def registered_prior(self) -> HistogramPrior:
        """Where each landmark lies when the pose comes from registration to other points."""
        return HistogramPrior(self.histograms, self.shape, self.settings, widened=False)

    @cached_property
    def box_prior(self) -> HistogramPrior:
        """Where each landmark lies when the pose comes from a box, which is less exact."""
        return HistogramPrior(self.histograms, self.shape, self.settings, widened=True)

    def __getstate__(self) -> dict[str, Any]:
        return field_values(self)
