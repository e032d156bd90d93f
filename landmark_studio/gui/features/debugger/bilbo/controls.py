"""BILBO's settings on sliders, to try and then to adopt."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from landmark_studio.gui.features.debugger.bilbo.input import BilboInput
from landmark_studio.gui.features.debugger.bilbo.set_counts import SetCounts
from landmark_studio.gui.widgets.controls import Line, button, column, label, slider
from landmark_studio.locate import SETTINGS, Settings
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.options import MarkKind

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench


class Knob(NamedTuple):
    title: str
    notches: int  # to a unit
    usual_end: float  # the slider goes further only for a value beyond it


KNOBS = {
    "bilbo_weight": Knob("Weight c", 100, 4),
    "bilbo_threshold": Knob("Min. threshold", 1000, 0.15),
    "bilbo_modes": Knob("Modes", 1, 0),
}


class BilboControls(QWidget):
    changed = Signal()

    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._session = bench.session
        self.changes: dict[str, float] = {}  # on trial

        grid, self.sliders, self._values = QGridLayout(), {}, {}
        grid.setVerticalSpacing(4)
        for line, (name, knob) in enumerate(KNOBS.items()):
            self.sliders[name] = slider(knob.title, 0, 1, 0, partial(self._slide, name))
            self.sliders[name].setToolTip(SETTINGS[name].help)
            self._values[name] = value = label()
            value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            value.setFixedWidth(self.fontMetrics().horizontalAdvance("auto 64"))
            for place, widget in enumerate((label(knob.title), self.sliders[name], value)):
                grid.addWidget(widget, line, place)
        self.here, self.counts = Line(), SetCounts(bench.session)
        self.reset, self.adopt = button("Reset", self._reset), button("Adopt", self._adopt)
        self.adopt.setToolTip("Keep these settings for this data set")
        self.buttons = self.reset, self.adopt  # for the panel to place
        self.setLayout(column(grid, self.here, self.counts, None))
        self.setFixedWidth(self.fontMetrics().averageCharWidth() * 42)

    def on_trial(self, given: BilboInput) -> Settings:
        """Show the input's settings under the changes."""
        base = given.settings
        self.changes = {n: v for n, v in self.changes.items() if v != getattr(base, n)}
        settings = base.updated(self.changes)
        for name, knob in KNOBS.items():
            value, widget = getattr(settings, name), self.sliders[name]
            end = max(knob.usual_end or len(given.shape.modes), getattr(base, name))
            with QSignalBlocker(widget):
                widget.setMaximum(round(end * knob.notches))
                widget.setPageStep(max(1, widget.maximum() // 20))
                widget.setValue(round(value * knob.notches))
            is_auto = name == "bilbo_modes" and not value
            self._values[name].setText(
                f"auto {given.shape.usual_modes}" if is_auto else f"{value:g}"
            )
        for each in self.buttons:
            each.setEnabled(bool(self.changes))
        return settings

    def _slide(self, name: str, notch: int) -> None:
        self.changes[name] = notch / KNOBS[name].notches
        self.changed.emit()

    def _reset(self) -> None:
        self.changes = {}
        self.changed.emit()

    def _adopt(self) -> None:
        session = self._session
        try:
            # Even a default is stored, since it has to overrule a model file's own value.
            for name, value in self.changes.items():
                session.workspace.set_mark(MarkKind.SETTINGS, name, SETTINGS[name].parse(value))
        except StudioError as error:
            session.complain(f"The settings were not kept. {error}")
        else:
            session.predictor.refresh()
            session.tell("BILBO's settings are kept with this data set.")
