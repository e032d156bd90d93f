"""The landmarker's settings that the user has adopted for one data set, such as after tuning.

They are kept as marks in the journal. The key of a mark is the name of a setting, or
`NAME@LANDMARKS` where the value holds for some landmarks only.
"""

from typing import TYPE_CHECKING

from landmark_studio.locate import SETTINGS, Settings
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace

if TYPE_CHECKING:
    from landmark_studio.locate import Model


def adopted_settings(workspace: Workspace) -> Settings:
    """Return the default settings with all the adopted ones in their place."""
    return Settings().updated(workspace.marks(MarkKind.SETTINGS))


def training_settings(workspace: Workspace) -> Settings:
    """Return the default settings with those adopted ones in place that affect training.

    The others are left out so that a cached model outlasts a change to them.
    """
    adopted = workspace.marks(MarkKind.SETTINGS)
    changes = {key: value for key, value in adopted.items() if needs_training(key)}
    return Settings().updated(changes)


def locating_settings(workspace: Workspace, model: Model) -> Settings:
    """Return the model's settings with those adopted ones in place that need no training."""
    adopted = workspace.marks(MarkKind.SETTINGS)
    changes = {key: value for key, value in adopted.items() if not needs_training(key)}
    return model.settings.updated(changes)


def adopt_settings(workspace: Workspace, settings: Settings) -> None:
    """Make these the data set's settings, in place of any that it had.

    Only what differs from the defaults is stored, so that the rest follows new releases.
    """
    marks = {}
    for name, setting in SETTINGS.items():
        value = getattr(settings, name)
        if value != setting.default:
            marks[name] = value
    for name, landmarks, value in settings.overrides:
        marks[f"{name}@{landmarks}"] = value

    for key in list(workspace.marks(MarkKind.SETTINGS)):
        workspace.set_mark(MarkKind.SETTINGS, key, None)
    for key, value in marks.items():
        workspace.set_mark(MarkKind.SETTINGS, key, value)


def needs_training(key: str) -> bool:
    """Whether a change to the setting with this key takes effect only in a new model."""
    name = key.partition("@")[0]
    return SETTINGS[name].needs_training
