"""The landmarker's settings that were adopted for a data set."""

from landmark_studio.locate import SETTINGS, Model, Settings
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace


def adopted_settings(workspace: Workspace) -> Settings:
    return Settings().updated(workspace.marks(MarkKind.SETTINGS))


def training_settings(workspace: Workspace) -> Settings:
    """Only the adopted settings that need training, so that a model outlasts changes to others."""
    marks = workspace.marks(MarkKind.SETTINGS)
    return Settings().updated({key: marks[key] for key in marks if needs_training(key)})


def locating_settings(workspace: Workspace, model: Model) -> Settings:
    """The model's settings, with the adopted ones that need no training in their place."""
    marks = workspace.marks(MarkKind.SETTINGS)
    return model.settings.updated({key: marks[key] for key in marks if not needs_training(key)})


def adopt_settings(workspace: Workspace, settings: Settings) -> None:
    """Only what differs from the defaults is kept, so that the rest follows new releases."""
    values = {name: getattr(settings, name) for name in SETTINGS}
    marks = {name: value for name, value in values.items() if value != SETTINGS[name].default}
    marks |= {f"{name}@{landmarks}": value for name, landmarks, value in settings.overrides}
    for key in [*workspace.marks(MarkKind.SETTINGS)]:
        workspace.set_mark(MarkKind.SETTINGS, key, None)
    for key, value in marks.items():
        workspace.set_mark(MarkKind.SETTINGS, key, value)


def needs_training(setting: str) -> bool:
    return SETTINGS[setting.partition("@")[0]].needs_training
