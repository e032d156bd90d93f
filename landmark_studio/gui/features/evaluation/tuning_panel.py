"""The Tuning panel: trying values of one or two settings, and adopting the best."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QWidget

import landmark_studio as studio
from landmark_studio.analysis.evaluation.tune import Sweep, combination_name, suggested_values
from landmark_studio.analysis.reports.charts import Chart
from landmark_studio.analysis.reports.tables import Table
from landmark_studio.assist.adopted_settings import adopt_settings, adopted_settings
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.evaluation.base_panel import MeasuringPanel
from landmark_studio.gui.widgets.controls import button, choice, column, row, tooltip
from landmark_studio.locate import PRESETS, SETTINGS, Settings
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.options import MarkKind

HINT = (
    "Choose a setting and the values to try, then press Sweep.\n"
    "Each value is judged by cross-validation on your labels."
)
FIRST_SETTING = "bilbo_weight"


class SweepAxis:
    """The widgets for one setting to sweep: a list of the settings, and a field for the values.

    An axis without a `default` setting is optional. `chosen` is called when the user picks one.
    """

    def __init__(self, name: str, default: str, chosen: Callable[[SweepAxis], None]) -> None:
        self._default = default
        self.setting = choice(name, {}, lambda _: chosen(self))
        self.setting.setMinimumContentsLength(13)
        self.values = QLineEdit(placeholderText="Values, with commas")
        self.values.setAccessibleName(f"Values of the {name.lower()}")

    @property
    def setting_name(self) -> str:
        """The chosen setting, or an empty string for none."""
        return self.setting.currentData() or ""

    def typed_values(self) -> list[str]:
        return self.values.text().replace(",", " ").split()

    def list_settings(self, base: Settings) -> None:
        """Offer the settings that have an effect with the templates of `base`."""
        chosen = self.setting_name or self._default
        self.setting.clear()
        if not self._default:
            self.setting.addItem("No second setting", "")
        for name, setting in SETTINGS.items():
            if setting.templates in (None, base.templates):
                self.setting.addItem(name, name)
                last = self.setting.count() - 1
                self.setting.setItemData(last, tooltip(setting.help), Qt.ItemDataRole.ToolTipRole)
        self.setting.setCurrentIndex(max(0, self.setting.findData(chosen)))

    def suggest_values(self, base: Settings) -> None:
        name = self.setting_name
        self.values.setEnabled(bool(name))
        self.values.setText(", ".join(suggested_values(name, base)) if name else "")
        self.values.setCursorPosition(0)


class TuningPanel(MeasuringPanel):
    """Runs a sweep, which cross-validates each combination of values, with a row for each."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context, "Tuning", "Sweep", HINT)
        starts = {"This set's settings": "", **{f"Preset {name}": name for name in PRESETS}}
        self.start = choice("The settings to start from", starts, lambda _: self._fill_axes())
        self.start.setMinimumContentsLength(13)
        self.axes = (
            SweepAxis("Setting", FIRST_SETTING, self._suggest),
            SweepAxis("Second setting", "", self._suggest),
        )
        self.adopt_button = button("Adopt", self._adopt_selected_row)
        self.adopt_button.setToolTip("Train with the selected row's settings from now on")
        self.adopt_button.setEnabled(False)
        self.reset_button = button("Reset", partial(self._adopt, Settings()))
        self.reset_button.setToolTip("Drop the settings that were adopted for this data set")
        axis_widgets: list[QWidget] = []
        for axis in self.axes:
            axis.values.returnPressed.connect(self.run)
            axis_widgets += [axis.setting, axis.values]
        controls = row(*axis_widgets, self.run_button, self.options_button, self.export_button)
        footer = row(self.start, self.caption, self.adopt_button, self.reset_button)
        footer.setStretchFactor(self.caption, 1)
        layout = column(controls, self.body, footer, margin=4)
        layout.setSpacing(3)
        self.setLayout(layout)
        self._fill_axes()

    @property
    def _base(self) -> Settings:
        """The settings that the sweep starts from."""
        return PRESETS.get(self.start.currentData()) or adopted_settings(self.session.workspace)

    def task(self) -> Callable[..., Any]:
        used = [axis for axis in self.axes if axis.setting_name]
        values = {axis.setting_name: axis.typed_values() for axis in used}
        if len(values) < len(used):
            raise StudioError("Choose two different settings, or no second one")
        return partial(studio.tune, axes=values, settings=self._base, protocol=self.protocol)

    def show_result(self) -> None:
        sweep: Sweep = self.result

        def work(progress: Progress) -> tuple[Table, Chart]:
            return sweep.table(), sweep.chart()

        def show(table_and_chart: tuple[Table, Chart]) -> None:
            if sweep is self.result:
                self.show_figures(*table_and_chart, sweep.verdict(), sweep.evaluation)
                self.table.selectRow(self._row_settings().index(sweep.best_settings))
                self.adopt_button.setEnabled(True)

        self.adopt_button.setEnabled(False)
        self.session.jobs.start("Drawing", work, done=show, own_process=False)

    def _row_settings(self) -> list[Settings]:
        """Return the settings that each row of the table stands for."""
        current = self.result.current
        return [current, *map(current.updated, self.result.combinations.values())]

    def _fill_axes(self) -> None:
        for axis in reversed(self.axes):  # so that the caption ends up explaining the first
            axis.list_settings(self._base)
            self._suggest(axis)
        self.reset_button.setEnabled(adopted_settings(self.session.workspace) != Settings())

    def _suggest(self, axis: SweepAxis) -> None:
        axis.suggest_values(self._base)
        if axis.setting_name:
            setting = SETTINGS[axis.setting_name]
            cost = " Each value trains anew." if setting.needs_training else ""
            self.caption.set_text(f"{setting.name}: {setting.help}.{cost}")

    def _adopt_selected_row(self) -> None:
        self._adopt(self._row_settings()[self.table.currentIndex().row()])

    def _adopt(self, settings: Settings) -> None:
        session = self.session
        try:
            adopt_settings(session.workspace, settings)
        except StudioError as error:
            session.messages.complain(str(error))
            return
        session.predictor.refresh()  # some settings hold at once, and for any model
        session.predictor.train_soon()
        self.reset_button.setEnabled(settings != Settings())
        changes = (
            combination_name(session.workspace.marks(MarkKind.SETTINGS)) or "the default settings"
        )
        session.messages.tell(f"This data set's models now train with {changes}.")
