"""The View menu."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from landmark_studio.gui.session.pyramid import Tone
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.drawer import PANELS
from landmark_studio.gui.widgets.theme import STYLES

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

LAYERS_BY_KEY = (
    "labels",
    "joint",
    "mlll",
    "bilbo",
    "troll",
    "box",
    "regions",
    "ellipses",
    "heatmap",
)
LAYER_KEYS = {layer: str(number) for number, layer in enumerate(LAYERS_BY_KEY, 1)}


def view_commands(bench: Bench) -> Iterator[Command]:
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

    yield Command("fit", "View#zoom", "Fit", canvas.fit, ("F",), icon="fit")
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
