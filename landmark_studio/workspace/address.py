"""How a background process gets at the data set that a window has open."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from landmark_studio.formats import OpenOptions
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.options import Mode
from landmark_studio.workspace.workspace import Workspace


@dataclass(frozen=True)
class WorkspaceAddress:
    """All that another process needs to open the same data set as a `Workspace`.

    It is sent in place of the labels, which the window would be too slow to read and pickle.
    The options are pinned to the label source, so other labels in the folder never stand in.
    """

    path: Path
    options: OpenOptions

    @classmethod
    def to(cls, workspace: Workspace) -> WorkspaceAddress:
        return cls(workspace.path, workspace.options)

    def open(self) -> Workspace:
        """Open the data set read-only, with its unsaved edits."""
        return Workspace.open(self.path, self.options, Mode.LOOK)

    def run(self, task: Callable[..., Any], progress: Progress) -> Any:
        """Open the data set, and return `task(workspace, progress=progress)`."""
        with self.open() as workspace:
            return task(workspace, progress=progress)
