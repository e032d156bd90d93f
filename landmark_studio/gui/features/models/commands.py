"""The Model menu."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from landmark_studio.assist.training import learned_model
from landmark_studio.gui.canvas.gestures import Box
from landmark_studio.gui.canvas.widget import Canvas, Tool
from landmark_studio.gui.session.editing import Editor
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import choose_file, choose_new_file
from landmark_studio.labels import Points
from landmark_studio.locate import Model
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.options import MarkKind

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench


def model_commands(bench: Bench) -> Iterator[Command]:
    session, predictor = bench.session, bench.session.predictor

    def has_model() -> bool:
        return session.prediction is not None and session.prediction.model is not None

    yield Command(
        "box",
        "Model#start",
        "Start from a Drawn Box",
        partial(_draw_box, bench.canvas, bench.editor),
        ("B",),
        has_model,
    )
    yield Command(
        "refine",
        "Model#start",
        "Start from These Labels",
        bench.editor.start_model,
        ("R",),
        lambda: bench.editor.can_start_model,
    )
    yield Command(
        "exclude",
        "Model#train",
        "Leave This Image Out of Training",
        partial(_toggle_excluded, session),
        ("X",),
        checked=lambda: session.image in session.workspace.marks(MarkKind.EXCLUDED),
    )
    yield Command(
        "train",
        "Model#train",
        "Learn from the Labels",
        partial(predictor.use, None),
        checked=lambda: predictor.models.choice is None,
    )
    yield Command(
        "starter",
        "Model#train",
        "Use the Starter Face Model",
        partial(predictor.use, "starter"),
        checked=lambda: predictor.models.choice == "starter",
    )
    yield Command("load-model", "Model#train", "Use a Model File…", partial(_load_model, bench))
    yield Command(
        "save-model",
        "Model#train",
        "Save the Learned Model…",
        partial(_save_model, bench),
        (),
        lambda: predictor.models.trained,
    )
    yield Command(
        "cancel-job",
        "Model#jobs",
        "Cancel the Running Job",
        bench.status.cancel_job,
        ("Ctrl+.",),
        lambda: session.jobs.running,
    )


def _draw_box(canvas: Canvas, editor: Editor) -> None:
    def start(corners: Points) -> None:
        canvas.set_tool(None)
        if (corners[2] - corners[0]).min() > 0:
            editor.start_in_box(corners)

    canvas.set_tool(
        Tool("Drag a box round the object. Esc cancels.", partial(Box, canvas, use=start))
    )


def _toggle_excluded(session: Session) -> None:
    workspace, image = session.workspace, session.image
    leave_out = image not in workspace.marks(MarkKind.EXCLUDED)
    workspace.set_mark(MarkKind.EXCLUDED, image, True if leave_out else None)
    session.reload_labels([image])
    session.predictor.labels_changed()
    session.tell(
        "This image is left out of training." if leave_out else "This image is used for training."
    )


def _load_model(bench: Bench) -> None:
    choose_file(bench, "Use a model file", bench.session.predictor.use)


def _save_model(bench: Bench) -> None:
    from landmark_studio.gui.features.files.outputs import write_if_allowed
    from landmark_studio.tasks.train import write_model

    session = bench.session

    def save(path: Path, force: bool, model: Model) -> None:
        def write(progress: Progress) -> None:
            write_model(session.workspace.source, model, path, force)

        told = f"Saved the model as {path}"
        session.jobs.start(
            "Saving the model", write, done=lambda _: session.tell(told), in_process=False
        )

    def learn(path: Path, force: bool) -> None:
        """The model at hand may be older than the labels or the settings."""
        reference, done = WorkspaceAddress.to(session.workspace), partial(save, path, force)
        session.jobs.start("Saving the model", learned_model, reference, done=done)

    chosen = partial(write_if_allowed, session, bench, learn)
    choose_new_file(bench, "Save the learned model", chosen, session.output_path(".model"))
