"""The landmarker."""

from landmark_studio.locate.model import Model, starter_model
from landmark_studio.locate.pipeline import METHODS, Found, Locator
from landmark_studio.locate.settings import PRESETS, SETTINGS, Setting, Settings, Stage, preset
from landmark_studio.locate.trace import BilboStep, Pass, Result, ScoreMap
from landmark_studio.locate.training import train

__all__ = [
    "METHODS",
    "PRESETS",
    "SETTINGS",
    "BilboStep",
    "Found",
    "Locator",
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
