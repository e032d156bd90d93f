"""Starting one of the command line's tasks on the open data set."""

from collections.abc import Callable
from typing import Any

from landmark_studio.gui.background import Job
from landmark_studio.gui.session import Session
from landmark_studio.workspace.reference import Reference
from landmark_studio.workspace.tasks.background import run_task


def start_task(session: Session, title: str, task: Callable[..., Any], **callbacks: Any) -> Job:
    """Run `task(workspace, progress=...)` in the background. Callbacks are as for `Jobs.start`."""
    return session.jobs.start(title, run_task, Reference.to(session.workspace), task, **callbacks)
