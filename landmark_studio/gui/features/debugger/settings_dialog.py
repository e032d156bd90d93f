"""The preset and every parameter of the landmarker, for all landmarks or for some."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from landmark_studio.assist.settings import adopt_settings, adopted_settings
from landmark_studio.gui.widgets.controls import (
    choice,
    column,
    flat_button,
    heading,
    label,
    row,
    tooltip,
)
from landmark_studio.gui.widgets.theme import ERROR
from landmark_studio.locate import SETTINGS, Settings, Stage
from landmark_studio.locate.settings import PRESETS, Setting, Value
from landmark_studio.support.errors import StudioError

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

Button = QDialogButtonBox.StandardButton
CUSTOM = "custom"
SECTIONS = {True: "Training: a change learns the models again", False: "Locating: acts at once"}


def _text(value: Value) -> str:
    return str(value).lower()


class SettingRow:
    """One setting's name, field, help and reset button."""

    def __init__(self, setting: Setting, dialog: SettingsDialog) -> None:
        self.name, self.about = label(setting.name), label(muted=True, wrap=True)
        self.reset = flat_button("Reset", partial(dialog.reset, setting.name))
        self.field: QComboBox | QLineEdit
        if isinstance(setting.default, bool | str):
            options = {_text(value): value for value in setting.allowed}
            self.field = choice(setting.name, options, partial(dialog.change, setting.name))
            self.field.installEventFilter(dialog)
        else:
            self.field = edit = QLineEdit()
            edit.setAccessibleName(setting.name)
            edit.setToolTip(tooltip("From {} to {}".format(*setting.allowed)))
            edit.textEdited.connect(partial(dialog.change, setting.name))
        self.field.setFixedWidth(110)
        self.widgets = self.name, self.field, self.about, self.reset

    def show_value(self, value: Value) -> None:
        if isinstance(self.field, QComboBox):
            self.field.setCurrentText(_text(value))
        else:
            self.field.setText(_text(value))


class SettingsDialog(QDialog):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.setWindowTitle("Model settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, scheme = bench.session, bench.session.scheme
        self._refusals: dict[str, str] = {}  # by setting, for text that is no value
        try:
            self.settings = self._adopted = adopted_settings(self._session.workspace)
        except StudioError as error:
            self.settings = self._adopted = Settings()
            self._session.complain(f"The stored settings cannot be used. {error}")
        self.presets = choice("Preset", {name: name for name in (*PRESETS, CUSTOM)}, self._preset)
        scopes = {"All landmarks": ""}
        scopes |= {f"Group: {name}": name for name in scheme.groups if name not in scheme.names}
        scopes |= {name: name for name in scheme.names}
        self.scope = choice("Landmarks", scopes, lambda _: self._show_all())
        self.presets.setMinimumWidth(110)
        self.scope.setMinimumWidth(220)
        self.rows = {name: SettingRow(setting, self) for name, setting in SETTINGS.items()}
        self._headings = {trains: heading(text) for trains, text in SECTIONS.items()}
        self.note, self.refusal = label(muted=True, wrap=True), label(wrap=True)
        self.refusal.setStyleSheet(f"color: {ERROR.name()}")
        self.buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        top = row(label("Preset"), self.presets, None, label("Set for"), self.scope)
        self.setLayout(column(top, self._form(), self.refusal, self.note, self.buttons, margin=12))
        self.resize(780, 620)
        self._show_all()
        self.accepted.connect(self._apply)

    def _form(self) -> QScrollArea:
        page, grid = QWidget(), QGridLayout()
        for trains, title in self._headings.items():
            grid.addWidget(title, grid.rowCount(), 0, 1, 4)
            for name in (n for n, each in SETTINGS.items() if each.needs_training == trains):
                line = grid.rowCount()
                for place, widget in enumerate(self.rows[name].widgets):
                    grid.addWidget(widget, line, place)
        grid.setColumnStretch(2, 1)
        page.setLayout(column(grid, None, margin=8))
        area = QScrollArea(widgetResizable=True)
        area.setWidget(page)
        return area

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The wheel scrolls the form, and never changes a choice that passes under it."""
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True

    @property
    def _landmarks(self) -> str:
        return self.scope.currentData()

    @property
    def _base(self) -> Settings:
        """The preset that the settings started from."""
        alike = (each for each in PRESETS.values() if each.templates == self.settings.templates)
        return next(alike)

    def change(self, name: str, value: Value) -> None:
        self._refusals.pop(name, None)
        try:
            if self._landmarks:
                self.settings = self._without(name).updated({f"{name}@{self._landmarks}": value})
            else:
                self.settings = self.settings.updated({name: value})
        except StudioError as error:
            self._refusals[name] = str(error)
        self._show_state()

    def reset(self, name: str) -> None:
        if self._landmarks:
            self.settings = self._without(name)
        else:
            self.settings = self.settings.updated(self._as_preset(name))
        self._refusals.pop(name, None)
        self.rows[name].show_value(getattr(self._in_scope(), name))
        self._show_state()

    def _as_preset(self, name: str) -> dict[str, Value]:
        special = {f"{n}@{to}": value for n, to, value in self._base.overrides if n == name}
        return {name: getattr(self._base, name), **special}

    def _without(self, name: str) -> Settings:
        others = [each for each in self.settings.overrides if each[:2] != (name, self._landmarks)]
        return replace(self.settings, overrides=tuple(others))

    def _in_scope(self) -> Settings:
        """What holds for the chosen landmarks; for a group, for its first."""
        scheme, chosen = self._session.scheme, self._landmarks
        if not chosen:
            return self.settings
        index = scheme.names.index(chosen) if chosen in scheme.names else scheme.groups[chosen][0]
        known = {*scheme.names, *scheme.groups}
        usable = [each for each in self.settings.overrides if each[1] in known or "*" in each[1]]
        return replace(self.settings, overrides=tuple(usable)).for_landmarks(scheme)[index]

    def _preset(self, name: str) -> None:
        self.settings = PRESETS.get(name, self.settings)
        self._show_all()

    def _show_all(self) -> None:
        self._refusals.clear()
        settings = self._in_scope()
        for name, line in self.rows.items():
            line.show_value(getattr(settings, name))
        self._show_state()

    def _show_state(self) -> None:
        """All but the fields' text, which the user may be typing."""
        settings, chosen, sections = self.settings, self._landmarks, set()
        for name, line in self.rows.items():
            setting = SETTINGS[name]
            shown = setting.templates in (None, settings.templates)
            shown &= setting.per_landmark or not chosen
            special = {to: value for each, to, value in settings.overrides if each == name}
            if chosen:
                is_changed = chosen in special
            else:
                usual = {to: value for each, to, value in self._base.overrides if each == name}
                is_changed = (getattr(settings, name), special) != (
                    getattr(self._base, name),
                    usual,
                )
            exceptions = ", ".join(f"{_text(value)} for {to}" for to, value in special.items())
            line.about.setText(setting.help + (f" ({exceptions})" if exceptions else ""))
            for widget in line.widgets:
                widget.setVisible(shown)
            line.reset.setEnabled(is_changed or name in self._refusals)
            sections |= {setting.needs_training} if shown else set()
        for trains, title in self._headings.items():
            title.setVisible(trains in sections)
        self.presets.setCurrentText(next((n for n, s in PRESETS.items() if s == settings), CUSTOM))
        self.refusal.setText(next(iter(self._refusals.values()), ""))
        self.refusal.setVisible(bool(self._refusals))
        self.buttons.button(Button.Ok).setEnabled(not self._refusals)
        self.note.setText(self._consequence())

    @property
    def _needs_training(self) -> bool:
        return self._adopted.stage_of_change(self.settings) > Stage.RUN

    def _consequence(self) -> str:
        if not self._needs_training:
            return "The settings are kept with this data set."
        text = "OK learns the models again from this data set's labels, in the background."
        if self.settings.templates == "pixels":
            text += (
                " At the paper's sizes, pixel templates take about a minute and 0.2 GB of memory"
                f" for each landmark, and this set has {len(self._session.scheme)}."
            )
        return text

    def _apply(self) -> None:
        session = self._session
        try:
            adopt_settings(session.workspace, self.settings)
        except StudioError as error:
            session.complain(f"The settings were not kept. {error}")
            return
        if self._needs_training:
            session.predictor.use(None)
        else:
            session.predictor.refresh()
        if self.settings.viola_jones and not self._adopted.viola_jones:
            session.show_layer("viola-jones", True)
