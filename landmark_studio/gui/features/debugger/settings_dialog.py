"""The Model Settings dialog: the preset, and every parameter of the landmarker.

Some settings can be overridden for one landmark or one group. The dialog's "scope" says for which
landmarks its fields stand.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QScrollArea, QWidget

from landmark_studio.assist.adopted_settings import adopt_settings, adopted_settings
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import (
    STRETCH,
    choice,
    column,
    flat_button,
    heading,
    label,
    problem_label,
    row,
    tooltip,
)
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton
from landmark_studio.locate import PRESETS, SETTINGS, Settings, Stage
from landmark_studio.locate.settings import Setting, Value
from landmark_studio.support.errors import StudioError

CUSTOM = "custom"  # shown as the preset when the settings equal none
ALL_LANDMARKS = ""  # as the scope
# The headings, by whether a change of the settings under them needs a training.
SECTIONS = {True: "Training: a change learns the models again", False: "Locating: acts at once"}


def _as_text(value: Value) -> str:
    return str(value).lower()


def _overrides(settings: Settings, name: str) -> dict[str, Value]:
    """Return a setting's special values, by the landmark or group that each is for."""
    return {scope: value for setting, scope, value in settings.overrides if setting == name}


class SettingRow:
    """The widgets for one setting: its name, field, help and Reset button."""

    def __init__(
        self, setting: Setting, change: Callable[[Value], None], reset: Callable[[], None]
    ) -> None:
        self.about = label(muted=True, wrap=True)
        self.reset = flat_button("Reset", reset)
        self.field: QComboBox | QLineEdit
        if isinstance(setting.default, bool | str):
            options = {_as_text(value): value for value in setting.allowed}
            self.field = choice(setting.name, options, change)
        else:
            low, high = setting.allowed
            self.field = QLineEdit()
            self.field.setAccessibleName(setting.name)
            self.field.setToolTip(tooltip(f"From {low} to {high}"))
            self.field.textEdited.connect(change)
        self.field.setFixedWidth(110)
        self.widgets = (label(setting.name), self.field, self.about, self.reset)

    def show_value(self, value: Value) -> None:
        if isinstance(self.field, QComboBox):
            self.field.setCurrentText(_as_text(value))
        else:
            self.field.setText(_as_text(value))


class SettingsDialog(Dialog):
    """Edits a copy of the data set's settings, checking each value, and adopts it on OK."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__("Model settings", parent)
        self._session = session
        self._scheme = session.scene.scheme
        self._refusals: dict[str, str] = {}  # why a field's text is no valid value, by setting
        try:
            self._stored = adopted_settings(session.workspace)
        except StudioError as error:
            self._stored = Settings()
            session.messages.complain(f"The stored settings cannot be used. {error}")
        self.settings = self._stored
        presets = {name: name for name in (*PRESETS, CUSTOM)}
        self.presets = choice("Preset", presets, self._choose_preset)
        self.presets.setMinimumWidth(110)
        self.scope = choice("Landmarks", self._scopes(), lambda _: self._show_all())
        self.scope.setMinimumWidth(220)
        self.rows = {name: self._make_row(setting) for name, setting in SETTINGS.items()}
        self._headings = {
            needs_training: heading(text) for needs_training, text in SECTIONS.items()
        }
        self.note = label(muted=True, wrap=True)
        self.refusal = problem_label()
        self.buttons = self.button_box()
        top = row(label("Preset"), self.presets, STRETCH, label("Set for"), self.scope)
        self.setLayout(
            column(top, self._make_form(), self.refusal, self.note, self.buttons, margin=12)
        )
        self.resize(780, 620)
        self._show_all()
        self.accepted.connect(self._adopt)

    def _scopes(self) -> dict[str, str]:
        names = self._scheme.names
        groups = {f"Group: {name}": name for name in self._scheme.groups if name not in names}
        return {"All landmarks": ALL_LANDMARKS, **groups, **{name: name for name in names}}

    def _make_row(self, setting: Setting) -> SettingRow:
        name = setting.name
        widgets = SettingRow(setting, partial(self._change, name), partial(self._reset, name))
        if isinstance(widgets.field, QComboBox):
            widgets.field.installEventFilter(self)
        return widgets

    def _make_form(self) -> QScrollArea:
        grid = QGridLayout()
        for needs_training, title in self._headings.items():
            grid.addWidget(title, grid.rowCount(), 0, 1, 4)
            for name, setting in SETTINGS.items():
                if setting.needs_training == needs_training:
                    line = grid.rowCount()
                    for index, widget in enumerate(self.rows[name].widgets):
                        grid.addWidget(widget, line, index)
        grid.setColumnStretch(2, 1)
        page = QWidget()
        page.setLayout(column(grid, STRETCH, margin=8))
        area = QScrollArea(widgetResizable=True)
        area.setWidget(page)
        return area

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # The wheel scrolls the form, and never changes a drop-down list that passes under it.
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True

    # Changing the settings

    @property
    def _scope(self) -> str:
        return self.scope.currentData()

    @property
    def _base_preset(self) -> Settings:
        """The preset that Reset goes back to: the first with the same kind of templates."""
        return next(each for each in PRESETS.values() if each.templates == self.settings.templates)

    def _choose_preset(self, name: str) -> None:
        self.settings = PRESETS.get(name, self.settings)
        self._show_all()

    def _change(self, name: str, value: Value) -> None:
        self._refusals.pop(name, None)
        try:
            if self._scope == ALL_LANDMARKS:
                self.settings = self.settings.updated({name: value})
            else:
                self.settings = self._without_override(name).updated(
                    {f"{name}@{self._scope}": value}
                )
        except StudioError as error:
            self._refusals[name] = str(error)
        self._show_state()

    def _reset(self, name: str) -> None:
        if self._scope == ALL_LANDMARKS:
            values = {name: getattr(self._base_preset, name)}
            for scope, value in _overrides(self._base_preset, name).items():
                values[f"{name}@{scope}"] = value
            self.settings = self.settings.updated(values)
        else:
            self.settings = self._without_override(name)
        self._refusals.pop(name, None)
        self.rows[name].show_value(getattr(self._settings_in_scope(), name))
        self._show_state()

    def _without_override(self, name: str) -> Settings:
        """Return the settings without this setting's special value for the chosen scope."""
        others = [each for each in self.settings.overrides if each[:2] != (name, self._scope)]
        return replace(self.settings, overrides=tuple(others))

    def _settings_in_scope(self) -> Settings:
        """Return what holds for the chosen landmark, or for the first of the chosen group."""
        scheme = self._scheme
        if self._scope == ALL_LANDMARKS:
            return self.settings
        if self._scope in scheme.names:
            landmark = scheme.names.index(self._scope)
        else:
            landmark = scheme.groups[self._scope][0]
        known = {*scheme.names, *scheme.groups}
        usable = []  # a preset may name landmarks that this scheme lacks
        for override in self.settings.overrides:
            _, scope, _ = override
            if scope in known or "*" in scope:
                usable.append(override)
        return replace(self.settings, overrides=tuple(usable)).for_landmarks(scheme)[landmark]

    # Showing them

    def _show_all(self) -> None:
        self._refusals.clear()
        settings = self._settings_in_scope()
        for name, widgets in self.rows.items():
            widgets.show_value(getattr(settings, name))
        self._show_state()

    def _show_state(self) -> None:
        """Update all but the fields' text, which the user may be typing."""
        shown_sections = set()
        for name, widgets in self.rows.items():
            setting = SETTINGS[name]
            has_effect = setting.templates in (None, self.settings.templates)
            is_shown = has_effect and (setting.per_landmark or self._scope == ALL_LANDMARKS)
            if is_shown:
                shown_sections.add(setting.needs_training)
            for widget in widgets.widgets:
                widget.setVisible(is_shown)
            widgets.about.setText(self._help_for(setting))
            widgets.reset.setEnabled(self._is_changed(name) or name in self._refusals)
        for needs_training, title in self._headings.items():
            title.setVisible(needs_training in shown_sections)
        equal_presets = (name for name, preset in PRESETS.items() if preset == self.settings)
        self.presets.setCurrentText(next(equal_presets, CUSTOM))
        self.refusal.setText(next(iter(self._refusals.values()), ""))
        self.refusal.setVisible(bool(self._refusals))
        self.buttons.button(StandardButton.Ok).setEnabled(not self._refusals)
        self.note.setText(self._consequence())

    def _help_for(self, setting: Setting) -> str:
        overrides = _overrides(self.settings, setting.name)
        if not overrides:
            return setting.help
        listed = ", ".join(f"{_as_text(value)} for {scope}" for scope, value in overrides.items())
        return f"{setting.help} ({listed})"

    def _is_changed(self, name: str) -> bool:
        overrides = _overrides(self.settings, name)
        if self._scope != ALL_LANDMARKS:
            return self._scope in overrides
        preset = self._base_preset
        has_other_value = getattr(self.settings, name) != getattr(preset, name)
        return has_other_value or overrides != _overrides(preset, name)

    @property
    def _needs_training(self) -> bool:
        return self._stored.stage_of_change(self.settings) > Stage.RUN

    def _consequence(self) -> str:
        if not self._needs_training:
            return "The settings are kept with this data set."
        text = "OK learns the models again from this data set's labels, in the background."
        if self.settings.templates == "pixels":
            text += (
                " At the paper's sizes, pixel templates take about a minute and 0.2 GB of memory"
                f" for each landmark, and this set has {len(self._scheme)}."
            )
        return text

    def _adopt(self) -> None:
        session = self._session
        try:
            adopt_settings(session.workspace, self.settings)
        except StudioError as error:
            session.messages.complain(f"The settings were not kept. {error}")
            return
        if self._needs_training:
            session.predictor.use(None)
        else:
            session.predictor.refresh()
        if self.settings.viola_jones and not self._stored.viola_jones:
            session.viewer.show_layer("viola-jones", True)
