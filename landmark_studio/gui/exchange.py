"""Menu entries that bring other tools' predictions in, and send registered crops out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QPainter

import landmark_studio as studio
from landmark_studio.gui.background import Job
from landmark_studio.gui.canvas.layers import Scene, marker_radius
from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.commands import Command
from landmark_studio.gui.dialogs import ask, choose_file, choose_new_file
from landmark_studio.gui.session import Session
from landmark_studio.gui.theme import Style
from landmark_studio.labels import Points
from landmark_studio.workspace.reference import Reference
from landmark_studio.workspace.saving import counted
from landmark_studio.workspace.tasks.background import run_task

if TYPE_CHECKING:
    from landmark_studio.gui.bench import Bench
    from landmark_studio.workspace.tasks.crops import Cropped

LAYERS = {
    "predictions": Style("Predictions", "#f0e442", "triangle"),
    "predictions-bilbo": Style("… after BILBO", "#a99bff", "square"),
}
CROP_SIZES = (256, 128, 512)


def start_task(session: Session, title: str, task: Callable[..., Any], **callbacks: Any) -> Job:
    return session.jobs.start(title, run_task, Reference.to(session.workspace), task, **callbacks)


class Exchange:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._session = bench, bench.session
        self.layers: dict[str, dict[str, Points]] = {}
        self._loading: Job | None = None
        choose = partial(choose_file, bench, "Show the predictions in a label file", self.load)
        bench.commands.add(
            [
                Command("crops", "File#save", "Export Registered Crops…", self._ask_for_crops),
                Command("predictions", "Model#train", "Show Predictions from a File…", choose),
            ]
        )
        bench.canvas.layers.append(self._draw)

    def load(self, path: Path) -> None:
        if self._loading:
            self._loading.cancel()
        task = partial(studio.prediction_layers, path=path)
        self._loading = start_task(self._session, "Reading predictions", task, done=self._show)

    def _show(self, layers: dict[str, dict[str, Points]]) -> None:
        self.layers = layers
        for name in layers:
            self._bench.layers.add_switch(name, LAYERS[name])
            self._session.show_layer(name, True)
        self._session.tell(
            f"Showing predictions for {counted(len(layers['predictions']), 'image')}."
        )

    def _draw(self, painter: QPainter, scene: Scene) -> None:
        for name, by_image in self.layers.items():
            if self._session.view.shows(name):
                for shape in map(scene.viewport.to_screen, by_image.get(self._session.image, ())):
                    draw_markers(painter, shape, LAYERS[name], 0.8 * marker_radius(shape))

    def _ask_for_crops(self) -> None:
        root = self._session.workspace.source.root
        suggestion = root.parent / f"{root.name}-crops"

        def choose_folder(size: int) -> None:
            write = partial(self._write_crops, size)
            choose_new_file(self._bench, "Name a new folder for the crops", write, suggestion)

        ask(
            self._bench,
            "Export registered crops",
            "Each labelled object is turned and scaled to the mean shape, and saved as a square "
            "image with its points. How large should the images be?",
            {f"{size} pixels": partial(choose_folder, size) for size in CROP_SIZES},
        )

    def _write_crops(self, size: int, out: Path) -> None:
        def done(cropped: Cropped) -> None:
            skipped = [f" Left out {len(cropped.skipped)}: {why}" for why in cropped.skipped[:1]]
            self._session.tell(
                f"Wrote {counted(cropped.count, 'crop')} to {out}.{''.join(skipped)}"
            )

        task = partial(studio.export_crops, out=out, size=size)
        start_task(self._session, "Cutting crops", task, done=done)
