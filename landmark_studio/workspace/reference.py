"""How a background process gets at the data set that a window has open."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from landmark_studio.formats import OpenOptions
from landmark_studio.workspace.workspace import Workspace


@dataclass(frozen=True)
class Reference:
    """Sent in place of the labels, which the window would be too slow to read and pickle."""

    path: Path
    options: OpenOptions

    @classmethod
    def to(cls, workspace: Workspace) -> Reference:
        return cls(workspace.path, workspace.options)

    def open(self) -> Workspace:
        """A read-only view that includes the unsaved edits."""
        return Workspace.open(self.path, self.options, "look")
