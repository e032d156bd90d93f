"""The landmarker: it learns from labels, finds objects in an image, and locates their landmarks.

`train` makes a `Model`, and `Model.locate` runs it. `pipeline` has the steps of a run, `methods`
the ways to combine them, and `recipes` chooses the finder, the features and the templates.

The methods come from two papers by G. M. Beumer and R. N. J. Veldhuis. Equation, figure, table and
appendix numbers refer to "the paper", *A Practical Subspace Approach to Landmarking*. "The MAP
paper" is *A MAP Approach to Landmarking*.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from landmark_studio.locate.methods import METHOD_BY_NAME, METHODS
from landmark_studio.locate.pipeline import Found, Locator, Method
from landmark_studio.locate.settings import PRESETS, SETTINGS, Setting, Settings, Stage, preset
from landmark_studio.locate.trace import BilboStep, Pass, Result, ScoreMap

if TYPE_CHECKING:
    from landmark_studio.locate.model import Model, starter_model
    from landmark_studio.locate.training import train


__all__ = [
    "METHODS",
    "METHOD_BY_NAME",
    "PRESETS",
    "SETTINGS",
    "BilboStep",
    "Found",
    "Locator",
    "Method",
    "Model",
    "Pass",
    "Result",
    "ScoreMap",
    "Setting",
    "Settings",
    "Stage",
    "preset",
    "starter_model",
    "train",
]

# These bring in all the numerics, which the window must not wait for before its first image.
_IMPORTED_ON_USE = {"Model": "model", "starter_model": "model", "train": "training"}


def __getattr__(name: str) -> object:
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_IMPORTED_ON_USE[name]}"), name)
