"""BILBO's settings on sliders, so that the user can try values and then adopt them."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QSlider, QWidget

from landmark_studio.gui.features.debugger.bilbo.input import BilboInput
from landmark_studio.gui.features.debugger.bilbo.set_counts import SetCounts
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import STRETCH, ElidedLine, button, column, label, slider
from landmark_studio.locate import SETTINGS, Settings
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.options import MarkKind


class SliderSpec(NamedTuple):
    """How one setting is put on a slider."""

    title: str
    notches_per_unit: int
    end: float | None  # exceeded only to reach a stored value; None is the number of shape modes


SLIDERS = {
    "bilbo_weight": SliderSpec("Weight c", 100, 4),
    "bilbo_threshold": SliderSpec("Min. threshold", 1000, 0.15),
    "bilbo_modes": SliderSpec("Modes", 1, None),
}


class BilboControls(QWidget):
    """The sliders, and under them what their values do to this image and to the whole set.

    The `reset` and `adopt` buttons are left for the panel to lay out.
    """

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.trial_values: dict[str, float] = {}  # those that differ from the stored settings
        self.sliders: dict[str, QSlider] = {}
        self._value_labels: dict[str, QLabel] = {}
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        for line, (name, spec) in enumerate(SLIDERS.items()):
            self.sliders[name] = slider(spec.title, 0, 1, 0, partial(self._slide, name))
            self.sliders[name].setToolTip(SETTINGS[name].help)
            value = label()
            value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            value.setFixedWidth(self.fontMetrics().horizontalAdvance("auto 64"))
            self._value_labels[name] = value
            grid.addWidget(label(spec.title), line, 0)
            grid.addWidget(self.sliders[name], line, 1)
            grid.addWidget(value, line, 2)
        self.this_image = ElidedLine()
        self.counts = SetCounts(session)
        self.reset = button("Reset", self._reset)
        self.adopt = button("Adopt", self._adopt)
        self.adopt.setToolTip("Keep these settings for this data set")
        self.setLayout(column(grid, self.this_image, self.counts, STRETCH))
        self.setFixedWidth(self.fontMetrics().averageCharWidth() * 42)

    def trial_settings(self, given: BilboInput) -> Settings:
        """Return the input's settings with the trial values, and show them on the sliders."""
        stored = given.settings
        self.trial_values = {
            name: value
            for name, value in self.trial_values.items()
            if value != getattr(stored, name)
        }
        settings = stored.updated(self.trial_values)
        for name, spec in SLIDERS.items():
            value = getattr(settings, name)
            end = max(spec.end or len(given.shape_model.modes), getattr(stored, name))
            widget = self.sliders[name]
            with QSignalBlocker(widget):
                widget.setMaximum(round(end * spec.notches_per_unit))
                widget.setPageStep(max(1, widget.maximum() // 20))
                widget.setValue(round(value * spec.notches_per_unit))
            text = f"{value:g}"
            if name == "bilbo_modes" and not value:
                text = f"auto {given.shape_model.default_modes}"
            self._value_labels[name].setText(text)
        self.reset.setEnabled(bool(self.trial_values))
        self.adopt.setEnabled(bool(self.trial_values))
        return settings

    def _slide(self, name: str, notch: int) -> None:
        self.trial_values[name] = notch / SLIDERS[name].notches_per_unit
        self.changed.emit()

    def _reset(self) -> None:
        self.trial_values = {}
        self.changed.emit()

    def _adopt(self) -> None:
        session = self._session
        try:
            # Even a default is stored, since it has to overrule a model file's own value.
            for name, value in self.trial_values.items():
                session.workspace.set_mark(MarkKind.SETTINGS, name, SETTINGS[name].parse(value))
        except StudioError as error:
            session.messages.complain(f"The settings were not kept. {error}")
        else:
            session.predictor.refresh()
            session.messages.tell("BILBO's settings are kept with this data set.")
