"""The commands of an open data set, in menu order."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from landmark_studio.gui import model_actions
from landmark_studio.gui.commands import Command
from landmark_studio.gui.panels.drawer import PANELS
from landmark_studio.gui.picture import Tone
from landmark_studio.gui.theme import STYLES
from landmark_studio.locate import METHODS

if TYPE_CHECKING:
    from landmark_studio.gui.bench import Bench

DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
NUDGES = {"": 1, "Ctrl+": 0.1, "Shift+": 10}
LAYER_KEYS = {
    "labels": "1",
    "joint": "2",
    "mlll": "3",
    "bilbo": "4",
    "troll": "5",
    "box": "6",
    "regions": "7",
    "ellipses": "8",
    "heatmap": "9",
}


def bench_commands(bench: Bench) -> Iterator[Command]:
    for commands in (_file, _edit, _take, _go, _view, _model):
        yield from commands(bench)


def _file(bench: Bench) -> Iterator[Command]:
    saver = bench.saver
    yield Command(
        "save", "File#save", "Save", saver.save, ("Ctrl+S",), icon="mdi6.content-save-outline"
    )
    yield Command("export", "File#save", "Export…", saver.export, ("Ctrl+E",))
    yield Command(
        "restore",
        "File#save",
        "Restore Files from Before the Last Save…",
        saver.restore,
    )
    yield Command("reload", "File#about", "Reload Labels from Disk", saver.reload, ("F5",))
    yield Command(
        "source", "File#about", "Data Set Settings…", partial(_show_source, bench), ("Ctrl+I",)
    )


def _show_source(bench: Bench) -> None:
    from landmark_studio.gui.source_dialog import SourceDialog

    SourceDialog(bench).open()


def _edit(bench: Bench) -> Iterator[Command]:
    session, editor, workspace = bench.session, bench.editor, bench.session.workspace

    def has_points() -> bool:
        return editor.has_points

    def has_instance() -> bool:
        return editor.has_instance

    def select_all() -> None:
        session.select(range(len(session.scheme)))

    yield Command(
        "undo",
        "Edit#undo",
        "Undo",
        session.undo,
        ("Ctrl+Z",),
        lambda: workspace.undo_title,
        icon="mdi6.undo",
    )
    yield Command(
        "redo",
        "Edit#undo",
        "Redo",
        session.redo,
        ("Ctrl+Shift+Z", "Ctrl+Y"),
        lambda: workspace.redo_title,
        icon="mdi6.redo",
    )
    yield Command(
        "select-all", "Edit#select", "Select All Points", select_all, ("Ctrl+A",), has_instance
    )
    yield Command("cancel", "Edit#select", "Cancel or Deselect", bench.canvas.cancel, ("Esc",))
    for modifier, pixels in NUDGES.items():
        for key, (dx, dy) in DIRECTIONS.items():
            nudge = partial(editor.nudge, dx * pixels, dy * pixels)
            yield Command(
                f"nudge-{key.lower()}-{pixels}",
                f"Edit#points/Nudge#{pixels}",
                f"{key} by {pixels} px",
                nudge,
                (modifier + key,),
                has_points,
            )
    yield Command(
        "occluded",
        "Edit#points",
        "Mark Occluded or Visible",
        editor.toggle_occluded,
        ("Q",),
        has_points,
    )
    yield Command(
        "missing",
        "Edit#points",
        "Mark Missing",
        editor.mark_missing,
        ("Del", "Backspace"),
        has_points,
    )
    yield Command(
        "add",
        "Edit#instance",
        "Add Instance",
        editor.add_instance,
        ("N",),
        lambda: session.can_edit and len(session.scheme),
        icon="mdi6.shape-circle-plus",
    )
    yield Command(
        "remove",
        "Edit#instance",
        "Remove Instance",
        editor.remove_instance,
        ("Shift+Del",),
        has_instance,
    )


def _take(bench: Bench) -> Iterator[Command]:
    session, editor = bench.session, bench.editor

    def take(whole: bool) -> None:
        editor.take(session.view.take_from, whole)

    def takes_from(method: str) -> bool:
        return session.view.take_from == method

    yield Command(
        "accept",
        "Edit#take",
        "Accept",
        editor.accept,
        ("Return", "Enter"),
        lambda: editor.has_proposals,
        icon="mdi6.check",
    )
    yield Command(
        "take-point",
        "Edit#take",
        "Take Result for Selected Points",
        partial(take, False),
        ("T",),
        lambda: session.selected and editor.has_result,
    )
    yield Command(
        "take-shape",
        "Edit#take",
        "Take Result for Whole Shape",
        partial(take, True),
        ("Shift+T",),
        lambda: editor.has_result,
    )
    for method in ("", *METHODS):
        title = STYLES[method].title if method else "The Most Accurate Method"
        yield Command(
            f"take-from-{method}",
            "Edit#take/Take Results From",
            title,
            partial(session.set_view, take_from=method),
            checked=partial(takes_from, method),
        )


def _go(bench: Bench) -> Iterator[Command]:
    session, editor = bench.session, bench.editor

    def search() -> None:
        bench.images.search.setFocus()
        bench.images.search.selectAll()

    yield Command(
        "previous",
        "Go#image",
        "Previous",
        partial(session.step, -1),
        ("A", "PgUp"),
        icon="mdi6.chevron-left",
    )
    yield Command(
        "next",
        "Go#image",
        "Next",
        partial(session.step, 1),
        ("D", "PgDown"),
        icon="mdi6.chevron-right",
    )
    yield Command(
        "first", "Go#image", "First", lambda: session.step(-len(session.order)), ("Home",)
    )
    yield Command("last", "Go#image", "Last", lambda: session.step(len(session.order)), ("End",))
    yield Command("search", "Go#image", "Search", search, ("Ctrl+F",))
    for id, title, by, key in (("previous", "Previous", -1, "W"), ("next", "Next", 1, "S")):
        yield Command(
            f"{id}-landmark",
            "Go#point",
            f"{title} Landmark",
            partial(editor.step_landmark, by),
            (key,),
            lambda: len(session.scheme),
        )
    yield Command(
        "next-instance",
        "Go#point",
        "Next Instance",
        partial(editor.step_instance, 1),
        ("E",),
        lambda: len(session.instances) > 1,
    )


def _view(bench: Bench) -> Iterator[Command]:
    session, canvas, drawer = bench.session, bench.canvas, bench.drawer

    def switch(id: str, menu: str, title: str, field: str, *keys: str) -> Command:
        def is_on() -> bool:
            return bool(getattr(session.view, field))

        return Command(
            id, menu, title, lambda: session.set_view(**{field: not is_on()}), keys, checked=is_on
        )

    def layer_switch(layer: str, title: str) -> Command:
        def is_on() -> bool:
            return layer in session.view.layers

        keys = (LAYER_KEYS[layer],) if layer in LAYER_KEYS else ()
        return Command(
            f"layer-{layer}",
            "View#layers/Layers",
            title,
            lambda: session.show_layer(layer, not is_on()),
            keys,
            checked=is_on,
        )

    def is_open(id: str) -> bool:
        return drawer.current == id

    yield Command("fit", "View#zoom", "Fit", canvas.fit, ("F",), icon="mdi6.fit-to-screen-outline")
    yield Command("fit-instance", "View#zoom", "Fit the Instance", canvas.fit_instance, ("Z",))
    yield Command("actual-size", "View#zoom", "Actual Size", canvas.actual_size, ("Ctrl+0",))
    yield Command(
        "zoom-in", "View#zoom", "Zoom In", partial(canvas.zoom_by, 1.5), ("+", "=", "Ctrl++")
    )
    yield Command(
        "zoom-out", "View#zoom", "Zoom Out", partial(canvas.zoom_by, 1 / 1.5), ("-", "Ctrl+-")
    )
    yield switch("keep-zoom", "View#zoom", "Keep Zoom Between Images", "keep_zoom")
    yield switch("hide", "View#layers", "Hide Overlays", "hidden", "H")
    yield from (
        layer_switch(layer, style.title) for layer, style in STYLES.items() if layer != "proposals"
    )
    yield layer_switch("heatmap", "Heatmap")
    yield switch("heat-of-all", "View#layers", "Heatmap of All Points", "heat_of_all", "0")
    yield Command(
        "reset-tone",
        "View#layers",
        "Reset Brightness and Contrast",
        partial(session.set_view, tone=Tone()),
    )
    for number, spec in enumerate(PANELS, 1):
        yield Command(
            f"panel-{spec.id}",
            "View#panels",
            spec.title,
            partial(drawer.toggle, spec.id),
            (f"Ctrl+{number}",),
            checked=partial(is_open, spec.id),
            icon=spec.icon,
        )


def _model(bench: Bench) -> Iterator[Command]:
    session, predictor = bench.session, bench.session.predictor

    def has_model() -> bool:
        return session.prediction is not None and session.prediction.model is not None

    yield Command(
        "box",
        "Model#start",
        "Start from a Drawn Box",
        partial(model_actions.draw_box, bench.canvas),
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
        partial(model_actions.toggle_excluded, session),
        ("X",),
        checked=lambda: session.image in session.workspace.marks("excluded"),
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
        "load-model", "Model#train", "Use a Model File…", partial(model_actions.load_model, bench)
    )
    yield Command(
        "save-model",
        "Model#train",
        "Save the Learned Model…",
        partial(model_actions.save_model, bench),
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
