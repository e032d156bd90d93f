"""The debugger's menu entries and canvas layers, which exist before any panel is opened."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from landmark_studio.gui.features.debugger.loaded_predictions import ForeignLayer
from landmark_studio.gui.features.debugger.runners_up import draw_runners_up
from landmark_studio.gui.widgets.commands import Command

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench


def install(bench: Bench) -> ForeignLayer:
    foreign, drawer = ForeignLayer(bench), bench.drawer
    bench.canvas.layers += [partial(draw_runners_up, bench.canvas), foreign.draw]

    def step(by: int) -> None:
        drawer.open(drawer.current).step(by)

    def can_step() -> bool:
        return drawer.current in ("bilbo", "troll")

    bench.commands.add(
        [
            Command("settings", "Model#settings", "Model Settings…", partial(_settings, bench)),
            Command("load-predictions", "Model#foreign", "Load Predictions…", foreign.choose),
            Command(
                "drop-predictions",
                "Model#foreign",
                "Unload Predictions",
                foreign.drop,
                enabled=lambda: foreign.path,
            ),
            Command(
                "step-back",
                "Go#trace",
                "Previous Step or Pass",
                partial(step, -1),
                (",",),
                can_step,
            ),
            Command("step-on", "Go#trace", "Next Step or Pass", partial(step, 1), (".",), can_step),
        ]
    )
    return foreign


def _settings(bench: Bench) -> None:
    from landmark_studio.gui.features.debugger.settings_dialog import SettingsDialog

    SettingsDialog(bench).open()
