"""An open data set: journal, undo, saving and background jobs."""

from landmark_studio.labels.merge import Conflict, Conflicts, Side
from landmark_studio.workspace.history import Correction
from landmark_studio.workspace.save.restoring import ChangedSinceSave
from landmark_studio.workspace.save.saving import SaveReport
from landmark_studio.workspace.stranded import Stranded
from landmark_studio.workspace.workspace import Workspace

__all__ = [
    "ChangedSinceSave",
    "Conflict",
    "Conflicts",
    "Correction",
    "SaveReport",
    "Side",
    "Stranded",
    "Workspace",
]
