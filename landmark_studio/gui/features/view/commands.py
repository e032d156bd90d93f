"""The View menu: the zoom, the layers and the panels."""

from collections.abc import Iterator
from functools import partial

from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.editing.landmarks_panel import LandmarksPanel
from landmark_studio.gui.features.view.landmark_names import draw_landmark_names
from landmark_studio.gui.session.pyramid import NEUTRAL_TONE
from landmark_studio.gui.session.viewer import Viewer
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.drawer import Drawer
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES

ZOOM_STEP = 1.5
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
    "names": "Shift+N",
}


def install(context: FeatureContext) -> None:
    viewer = context.session.viewer
    context.canvas.layers.append(draw_landmark_names)
    context.commands.add(zoom_commands(viewer, context.canvas))
    context.commands.add(_layer_commands(viewer))
    context.commands.add(_panel_commands(context.drawer))
    search = context.get(LandmarksPanel).search.start
    context.commands.add(
        [
            Command(
                "search-landmarks", "Go#image", "Search Landmarks", search, keys=("Ctrl+Shift+F",)
            )
        ]
    )


def zoom_commands(viewer: Viewer, canvas: Canvas) -> Iterator[Command]:
    scene = viewer.scene
    zoom_in = partial(canvas.zoom_by, ZOOM_STEP)
    zoom_out = partial(canvas.zoom_by, 1 / ZOOM_STEP)
    yield Command("fit", "View#zoom", "Fit", canvas.fit, keys=("F",), icon="fit")
    yield Command("fit-instance", "View#zoom", "Fit the Instance", canvas.fit_instance, keys=("Z",))
    yield Command("actual-size", "View#zoom", "Actual Size", canvas.actual_size, keys=("Ctrl+0",))
    yield Command("zoom-in", "View#zoom", "Zoom In", zoom_in, keys=("+", "=", "Ctrl++"))
    yield Command("zoom-out", "View#zoom", "Zoom Out", zoom_out, keys=("-", "Ctrl+-"))
    yield Command(
        "keep-zoom",
        "View#zoom",
        "Keep Zoom Between Images",
        lambda: viewer.set_options(keeps_zoom=not scene.options.keeps_zoom),
        checked=lambda: scene.options.keeps_zoom,
    )


def _layer_commands(viewer: Viewer) -> Iterator[Command]:
    scene = viewer.scene
    yield Command(
        "hide",
        "View#layers",
        "Hide Overlays",
        lambda: viewer.set_options(hides_overlays=not scene.options.hides_overlays),
        keys=("H",),
        checked=lambda: scene.options.hides_overlays,
    )
    for layer, style in LAYER_STYLES.items():
        yield _layer_switch(viewer, layer, style.title)
    yield Command(
        "heat-of-all",
        "View#layers",
        "Heatmap of All Points",
        lambda: viewer.set_options(heatmap_of_all=not scene.options.heatmap_of_all),
        keys=("0",),
        checked=lambda: scene.options.heatmap_of_all,
    )
    yield Command(
        "reset-tone",
        "View#layers",
        "Reset Brightness and Contrast",
        partial(viewer.set_options, tone=NEUTRAL_TONE),
    )


def _layer_switch(viewer: Viewer, layer: str, title: str) -> Command:
    def is_on() -> bool:
        return layer in viewer.scene.options.layers

    return Command(
        f"layer-{layer}",
        "View#layers/Layers",
        title,
        lambda: viewer.show_layer(layer, not is_on()),
        keys=(LAYER_KEYS[layer],) if layer in LAYER_KEYS else (),
        checked=is_on,
    )


def _panel_commands(drawer: Drawer) -> Iterator[Command]:
    def is_open(panel_id: str) -> bool:
        return drawer.current == panel_id

    for spec in drawer.specs:
        yield Command(
            f"panel-{spec.id}",
            f"View#panels/Panels#{spec.view}",
            spec.title,
            partial(drawer.toggle, spec.id),
            keys=(spec.key,) if spec.key else (),
            checked=partial(is_open, spec.id),
            icon=spec.icon,
            about=spec.about,
        )
