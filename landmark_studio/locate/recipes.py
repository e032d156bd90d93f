"""The one place that chooses a model's finder, features and templates.

Training and loading both ask `recipe_for`, so a model file needs to name only its settings. To add
a kind of part, implement its protocol from `interfaces`, and give it a recipe here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from landmark_studio.labels import Dataset
from landmark_studio.locate.basics.examples import TrainingExamples
from landmark_studio.locate.basics.model_file import Arrays
from landmark_studio.locate.features.gradients import GradientFeatures
from landmark_studio.locate.finding.finder import load_finder
from landmark_studio.locate.finding.training import train_finder
from landmark_studio.locate.interfaces import Features, Finder, Templates, TrainedFinder
from landmark_studio.locate.joint.level import LevelTemplates
from landmark_studio.locate.paper.pixels import load_pixel_templates, train_pixel_templates
from landmark_studio.locate.settings import Settings
from landmark_studio.support.progress import Progress


@dataclass(frozen=True)
class Recipe:
    """How to train the parts of one kind of model, and how to load them from a model file."""

    train_finder: Callable[[Dataset, Progress], TrainedFinder]
    load_finder: Callable[[Arrays], Finder]
    features: Features  # what the joint method's levels see
    train_templates: Callable[[TrainingExamples], Templates]
    load_templates: Callable[[Arrays, Sequence[Settings]], Templates]  # settings by landmark


_GRADIENTS = Recipe(
    train_finder=train_finder,
    load_finder=load_finder,
    features=GradientFeatures(),
    train_templates=lambda examples: LevelTemplates(),
    load_templates=lambda arrays, settings: LevelTemplates(),
)
_PIXELS = replace(
    _GRADIENTS, train_templates=train_pixel_templates, load_templates=load_pixel_templates
)
_BY_TEMPLATES = {"gradients": _GRADIENTS, "pixels": _PIXELS}


def recipe_for(settings: Settings) -> Recipe:
    """Return the recipe of a model with these settings."""
    return _BY_TEMPLATES[settings.templates]
