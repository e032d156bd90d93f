"""Sweeps of one or two settings, and adopting the best."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

import landmark_studio as studio
from landmark_studio.analysis.evaluation.figures import Chart, Table
from landmark_studio.analysis.evaluation.tune import Sweep, describe, suggested_values
from landmark_studio.assist.settings import adopt_settings, adopted_settings
from landmark_studio.gui.features.evaluation.base_panel import MeasuringPanel
from landmark_studio.gui.widgets.controls import button, choice, column, row, tooltip
from landmark_studio.locate import PRESETS, SETTINGS, Settings
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.options import MarkKind

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

HINT = (
    "Choose a setting and the values to try, then press Sweep.\n"
    "Each value is judged by cross-validation on your labels."
)
FIRST = "bilbo_weight"


class Axis:
    """One setting to sweep, and its values."""

    def __init__(self, panel: TuningPanel, name: str, default: str) -> None:
        self._panel, self._default = panel, default
        self.setting = choice(name, {}, lambda _: self.suggest())
        self.setting.setMinimumContentsLength(13)
        self.values = QLineEdit(placeholderText="Values, with commas")
        self.values.setAccessibleName(f"Values of the {name.lower()}")
        self.values.returnPressed.connect(panel.run)

    def offer(self, settings: Settings) -> None:
        """List the settings that have an effect under these."""
        chosen = self.setting.currentData() or self._default
        self.setting.clear()
        if not self._default:
            self.setting.addItem("No second setting", "")
        for name, each in SETTINGS.items():
            if each.templates in (None, settings.templates):
                self.setting.addItem(name, name)
                last = self.setting.count() - 1
                self.setting.setItemData(last, tooltip(each.help), Qt.ItemDataRole.ToolTipRole)
        self.setting.setCurrentIndex(max(0, self.setting.findData(chosen)))
        self.suggest()

    def suggest(self) -> None:
        name = self.setting.currentData()
        self.values.setEnabled(bool(name))
        self.values.setText(", ".join(suggested_values(name, self._panel.base)) if name else "")
        self.values.setCursorPosition(0)
        if name:
            cost = " Each value trains anew." * SETTINGS[name].needs_training
            self._panel.caption.set_text(f"{name}: {SETTINGS[name].help}.{cost}")


class TuningPanel(MeasuringPanel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench, "Tuning", "Sweep", HINT)
        starts = {"This set's settings": "", **{f"Preset {name}": name for name in PRESETS}}
        self.start = choice("The settings to start from", starts, lambda _: self._offer())
        self.start.setMinimumContentsLength(13)
        self.axes = (Axis(self, "Setting", FIRST), Axis(self, "Second setting", ""))
        self.adopt_button = button("Adopt", self._adopt)
        self.adopt_button.setToolTip("Train with the selected row's settings from now on")
        self.adopt_button.setEnabled(False)
        self.reset_button = button("Reset", partial(self._use_settings, Settings()))
        self.reset_button.setToolTip("Drop the settings that were adopted for this data set")
        controls = row(
            *(widget for axis in self.axes for widget in (axis.setting, axis.values)),
            self.run_button,
            self.options_button,
            self.export_button,
        )
        footer = row(self.start, self.caption, self.adopt_button, self.reset_button)
        footer.setStretch(1, 1)
        layout = column(controls, self.body, footer, margin=4)
        layout.setSpacing(3)
        self.setLayout(layout)
        self._offer()

    @property
    def base(self) -> Settings:
        return PRESETS.get(self.start.currentData()) or adopted_settings(self.session.workspace)

    def task(self) -> Callable[..., Any]:
        chosen = [axis for axis in self.axes if axis.setting.currentData()]
        axes = {a.setting.currentData(): a.values.text().replace(",", " ").split() for a in chosen}
        if len(axes) < len(chosen):
            raise StudioError("Choose two different settings, or no second one")
        return partial(studio.tune, axes=axes, settings=self.base, protocol=self.protocol)

    def show_result(self) -> None:
        self.adopt_button.setEnabled(False)
        self.session.jobs.start("Drawing", _figures, self.result, done=self._show, in_process=False)

    def _show(self, figures: tuple[Sweep, Table, Chart]) -> None:
        sweep, table, chart = figures
        if sweep is not self.result:
            return
        self.rows.set_table(table)
        self.chart.show_chart(chart)
        self.body.setCurrentWidget(self.figures)
        self.table.selectRow(self._variants().index(sweep.best_settings))
        self.set_caption(sweep.verdict(), sweep.evaluation)
        self.adopt_button.setEnabled(True)

    def _variants(self) -> list[Settings]:
        """The settings of each row of the table."""
        current = self.result.current
        return [current, *map(current.updated, self.result.combinations.values())]

    def _offer(self) -> None:
        for axis in reversed(self.axes):
            axis.offer(self.base)
        self.reset_button.setEnabled(adopted_settings(self.session.workspace) != Settings())

    def _adopt(self) -> None:
        self._use_settings(self._variants()[self.table.currentIndex().row()])

    def _use_settings(self, settings: Settings) -> None:
        workspace = self.session.workspace
        try:
            adopt_settings(workspace, settings)
        except StudioError as error:
            self.session.complain(str(error))
            return
        self.session.predictor.refresh()  # some settings hold at once, and for any model
        self.session.predictor.labels_changed()
        self.reset_button.setEnabled(settings != Settings())
        changes = describe(workspace.marks(MarkKind.SETTINGS)) or "the default settings"
        self.session.tell(f"This data set's models now train with {changes}.")


def _figures(sweep: Sweep, progress: Progress) -> tuple[Sweep, Table, Chart]:
    return sweep, sweep.table(), sweep.chart()
