"""The landmarker's settings that were adopted for a data set."""

from landmark_studio.locate import SETTINGS, Settings
from landmark_studio.workspace.workspace import Workspace

KIND = "settings"  # of the marks, whose keys are as `Settings.updated` takes them


def adopted_settings(workspace: Workspace) -> Settings:
    return Settings().updated(workspace.marks(KIND))


def adopt_settings(workspace: Workspace, settings: Settings) -> None:
    """Only what differs from the defaults is kept, so that the rest follows new releases."""
    values = {name: getattr(settings, name) for name in SETTINGS}
    marks = {name: value for name, value in values.items() if value != SETTINGS[name].default}
    marks |= {f"{name}@{landmarks}": value for name, landmarks, value in settings.overrides}
    for key in [*workspace.marks(KIND)]:
        workspace.set_mark(KIND, key, None)
    for key, value in marks.items():
        workspace.set_mark(KIND, key, value)


def needs_training(setting: str) -> bool:
    return SETTINGS[setting.partition("@")[0]].needs_training
