"""How the window has a task done in its background process."""

from collections.abc import Callable
from typing import Any

from landmark_studio.progress import Progress
from landmark_studio.workspace.reference import Reference


def run_task(reference: Reference, task: Callable[..., Any], progress: Progress) -> Any:
    """Call `task(workspace, progress=...)`; its other arguments are bound already."""
    with reference.open() as workspace:
        return task(workspace, progress=progress)
