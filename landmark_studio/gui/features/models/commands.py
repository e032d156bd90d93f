"""The Model menu."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from landmark_studio.assist.model_training import learned_model
from landmark_studio.gui.canvas.gestures import BoxGesture, Tool
from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.session.manual_start import ManualStarter
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import choose_file
from landmark_studio.labels import Points
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.options import MarkKind

if TYPE_CHECKING:
    from landmark_studio.locate import Model


def install(context: FeatureContext) -> None:
    context.commands.add(_commands(context))


def _commands(context: FeatureContext) -> Iterator[Command]:
    session = context.session
    scene = session.scene
    predictor = session.predictor
    yield Command(
        "box",
        "Model#start",
        "Start from a Drawn Box",
        partial(_draw_box, context.canvas, session.starter),
        keys=("B",),
        enabled=lambda: scene.prediction is not None and scene.prediction.model is not None,
    )
    yield Command(
        "refine",
        "Model#start",
        "Start from These Labels",
        session.starter.start_from_labels,
        keys=("R",),
        enabled=lambda: session.starter.can_start_from_labels,
    )
    yield Command(
        "exclude",
        "Model#train",
        "Leave This Image Out of Training",
        partial(_toggle_excluded, session),
        keys=("X",),
        enabled=lambda: not session.document.is_busy,
        checked=lambda: scene.image in session.workspace.marks(MarkKind.EXCLUDED),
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
    yield Command(
        "load-model",
        "Model#train",
        "Use a Model File…",
        partial(choose_file, context.page, "Use a model file", predictor.use),
    )
    yield Command(
        "save-model",
        "Model#train",
        "Save the Learned Model…",
        partial(_save_model, context),
        enabled=lambda: predictor.models.trained,
    )
    yield Command(
        "cancel-job",
        "Model#jobs",
        "Cancel the Running Job",
        session.jobs.cancel_foremost,
        keys=("Ctrl+.",),
        enabled=lambda: session.jobs.running,
    )


def _draw_box(canvas: Canvas, starter: ManualStarter) -> None:
    def start(corners: Points) -> None:
        canvas.set_tool(None)
        top_left, _, bottom_right, _ = corners
        if (bottom_right - top_left).min() > 0:
            starter.start_in_box(corners)

    hint = "Drag a box round the object. Esc cancels."
    canvas.set_tool(Tool(hint, partial(BoxGesture, canvas, use=start)))


def _toggle_excluded(session: Session) -> None:
    image = session.scene.image
    if image in session.workspace.marks(MarkKind.EXCLUDED):
        session.workspace.set_mark(MarkKind.EXCLUDED, image, None)
        message = "This image is used for training."
    else:
        session.workspace.set_mark(MarkKind.EXCLUDED, image, True)
        message = "This image is left out of training."
    session.document.announce_change([image])
    session.predictor.train_soon()
    session.messages.tell(message)


def _save_model(context: FeatureContext) -> None:
    from landmark_studio.gui.features.files.outputs import choose_output
    from landmark_studio.tasks.train import write_model

    session = context.session

    def learn(path: Path, force: bool) -> None:
        # The model at hand may be older than the labels or the settings.
        address = WorkspaceAddress.to(session.workspace)
        done = partial(save, path, force)
        session.jobs.start("Saving the model", learned_model, address, done=done)

    def save(path: Path, force: bool, model: Model) -> None:
        session.jobs.start(
            "Saving the model",
            lambda progress: write_model(session.workspace.source, model, path, force),
            done=lambda _: session.messages.tell(f"Saved the model as {path}"),
            own_process=False,
        )

    choose_output(context, "Save the learned model", ".model", learn)
