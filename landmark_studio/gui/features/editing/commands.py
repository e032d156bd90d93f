"""The Edit menu, and the commands that step through landmarks and instances."""

from collections.abc import Iterator
from functools import partial

from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.session.document import LabelDocument
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.session.viewer import Viewer
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.locate import METHOD_BY_NAME

DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
NUDGE_PIXELS = {"": 1, "Ctrl+": 0.1, "Shift+": 10}  # by the modifier of the arrow key


def install(context: FeatureContext) -> None:
    session = context.session
    context.commands.add(undo_commands(session.document))
    context.commands.add(point_commands(session, context.canvas))
    context.commands.add(_result_commands(session, context.canvas))
    context.commands.add(stepping_commands(session.viewer, context.canvas))


def undo_commands(document: LabelDocument) -> Iterator[Command]:
    yield Command(
        "undo",
        "Edit#undo",
        "Undo",
        document.undo,
        keys=("Ctrl+Z",),
        enabled=lambda: document.can_undo,
        icon="undo",
    )
    yield Command(
        "redo",
        "Edit#undo",
        "Redo",
        document.redo,
        keys=("Ctrl+Shift+Z", "Ctrl+Y"),
        enabled=lambda: document.can_redo,
        icon="redo",
    )


def point_commands(session: Session, canvas: Canvas) -> Iterator[Command]:
    editor = session.editor
    landmarks = range(len(session.scene.scheme))

    def has_points() -> bool:
        return editor.has_points

    def has_instance() -> bool:
        return editor.has_instance

    yield Command(
        "select-all",
        "Edit#select",
        "Select All Points",
        lambda: session.viewer.select(landmarks),
        keys=("Ctrl+A",),
        enabled=has_instance,
    )
    yield Command("cancel", "Edit#select", "Cancel or Deselect", canvas.cancel, keys=("Esc",))
    for modifier, pixels in NUDGE_PIXELS.items():
        for key, (dx, dy) in DIRECTIONS.items():
            yield Command(
                f"nudge-{key.lower()}-{pixels}",
                f"Edit#points/Nudge#{pixels}",
                f"{key} by {pixels} px",
                partial(editor.nudge, dx * pixels, dy * pixels),
                keys=(modifier + key,),
                enabled=has_points,
            )
    yield Command(
        "occluded",
        "Edit#points",
        "Mark Occluded or Visible",
        editor.toggle_occluded,
        keys=("Q",),
        enabled=has_points,
    )
    yield Command(
        "missing",
        "Edit#points",
        "Mark Missing",
        editor.mark_missing,
        keys=("Del", "Backspace"),
        enabled=has_points,
    )
    yield Command(
        "add",
        "Edit#instance",
        "Add Instance",
        editor.add_instance,
        keys=("N",),
        enabled=lambda: session.viewer.can_edit and len(landmarks) > 0,
        icon="add",
    )
    yield Command(
        "remove",
        "Edit#instance",
        "Remove Instance",
        editor.remove_instance,
        keys=("Shift+Del",),
        enabled=has_instance,
    )


def _result_commands(session: Session, canvas: Canvas) -> Iterator[Command]:
    """Yield the commands that turn what the model found into labels."""
    editor = session.editor
    scene = session.scene

    def accept() -> None:
        editor.accept()
        if editor.has_proposals:  # of another instance, which must not be accepted unseen
            canvas.reveal_instance()

    def take(whole_shape: bool) -> None:
        editor.take_result(scene.options.take_from, whole_shape=whole_shape)

    def takes_from(method: str) -> bool:
        return scene.options.take_from == method

    yield Command(
        "accept",
        "Edit#take",
        "Accept",
        accept,
        keys=("Return", "Enter"),
        enabled=lambda: editor.has_proposals,
        icon="accept",
    )
    yield Command(
        "take-point",
        "Edit#take",
        "Take Result for Selected Points",
        partial(take, whole_shape=False),
        keys=("T",),
        enabled=lambda: scene.selected and editor.has_result,
    )
    yield Command(
        "take-shape",
        "Edit#take",
        "Take Result for Whole Shape",
        partial(take, whole_shape=True),
        keys=("Shift+T",),
        enabled=lambda: editor.has_result,
    )
    titles = {"": "The Most Accurate Method"}
    titles |= {name: method.title for name, method in METHOD_BY_NAME.items()}
    for method, title in titles.items():
        yield Command(
            f"take-from-{method}",
            "Edit#take/Take Results From",
            title,
            partial(session.viewer.set_options, take_from=method),
            checked=partial(takes_from, method),
        )


def stepping_commands(viewer: Viewer, canvas: Canvas) -> Iterator[Command]:
    scene = viewer.scene
    count = len(scene.scheme)

    def step_landmark(by: int) -> None:
        if scene.selected:
            viewer.select([(scene.selected[-1] + by) % count])
        else:
            viewer.select([0 if by > 0 else count - 1])

    def next_instance() -> None:
        assert scene.instance is not None
        keys = [instance.key for instance in scene.instances]
        index = (keys.index(scene.instance.key) + 1) % len(keys)
        viewer.select(scene.selected, keys[index])
        canvas.reveal_instance()

    yield Command(
        "previous-landmark",
        "Go#point",
        "Previous Landmark",
        partial(step_landmark, -1),
        keys=("W",),
        enabled=lambda: count > 0,
    )
    yield Command(
        "next-landmark",
        "Go#point",
        "Next Landmark",
        partial(step_landmark, 1),
        keys=("S",),
        enabled=lambda: count > 0,
    )
    yield Command(
        "next-instance",
        "Go#point",
        "Next Instance",
        next_instance,
        keys=("E",),
        enabled=lambda: len(scene.instances) > 1,
    )
