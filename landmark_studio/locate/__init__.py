"""The landmarker."""

from landmark_studio.locate.methods import METHOD_BY_NAME, METHODS
from landmark_studio.locate.model import Model, starter_model
from landmark_studio.locate.pipeline import Found, Locator, Method
from landmark_studio.locate.settings import PRESETS, SETTINGS, Setting, Settings, Stage, preset
from landmark_studio.locate.trace import BilboStep, Pass, Result, ScoreMap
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
