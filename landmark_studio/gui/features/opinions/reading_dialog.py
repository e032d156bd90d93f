"""The dialog in which the user says how to read another source, and which landmark is which."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from PySide6.QtCore import QStringListModel, Signal
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QFormLayout, QScrollArea, QWidget

from landmark_studio.analysis.opinions.landmarks import UnmatchedLandmarks
from landmark_studio.assist.opinions import AmbiguousOther
from landmark_studio.formats import OpenOptions
from landmark_studio.formats.table_layout import TableLayout
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.reading_choices import LAYOUT_FIELDS, ORIGINS, ChoiceField
from landmark_studio.gui.features.files.table_dialog import TableDialog
from landmark_studio.gui.features.opinions.added_source import AddedSource
from landmark_studio.gui.widgets.controls import column, heading, label, problem_label
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.opinion_choices import OpinionChoice

NOT_COMPARED = "(not compared)"
QUESTIONS = (AmbiguousOther, UnmatchedLandmarks)  # the errors that `ask_about` can ask about


class ReadingDialog(Dialog):
    """Has a list of our landmarks beside each of theirs. It starts with `mapping`."""

    confirmed = Signal(object)  # an OpinionChoice

    def __init__(
        self,
        choice: OpinionChoice,
        our_names: Sequence[str],
        their_names: Sequence[str],
        mapping: Mapping[str, str],
        parent: QWidget,
    ) -> None:
        super().__init__(f"How to read {choice.path.name}", parent)
        self._choice = choice
        self._our_names = our_names
        self._mapping_in_use: Mapping[str, str] | None = None
        self.fields: dict[str, QComboBox] = {}  # on its coordinates
        self._form = QFormLayout()
        self.problem = problem_label()
        self.buttons = self.button_box()

        self.boxes: dict[str, QComboBox] = {}  # by their name
        names = QStringListModel([NOT_COMPARED, *our_names], self)
        pairs = QFormLayout()
        pairs.addRow(heading("Its landmark"), heading("Yours"))
        for name in their_names:
            box = self.boxes[name] = QComboBox()
            box.setAccessibleName(name)
            box.setModel(names)
            box.activated.connect(self._check)
            pairs.addRow(label(name), box)
        content = QWidget()
        content.setLayout(pairs)
        scrolling = QScrollArea(widgetResizable=True)
        scrolling.setWidget(content)
        advice = label("Check which landmark is which. Your answer is remembered.", wrap=True)
        self.setLayout(column(self._form, advice, scrolling, self.problem, self.buttons, margin=12))
        self.resize(460, 480)
        self.accepted.connect(lambda: self.confirmed.emit(self._answer()))
        self.show_mapping(mapping)

    @classmethod
    def for_report(cls, source: AddedSource, parent: QWidget) -> ReadingDialog:
        """Make the dialog for a source that has been read, where its coordinates can change too."""
        report = source.report
        assert report is not None
        match = report.opinion.landmarks
        names = match.ours.source.names, match.theirs.source.names
        dialog = cls(source.choice, *names, match.mapping, parent)
        dialog._mapping_in_use = match.mapping
        origin = report.opinion.origin
        if report.warnings:
            dialog._form.addRow(label(" ".join(report.warnings), wrap=True))
        if report.likely_origin in ORIGINS:
            origin = report.likely_origin
            dialog._form.addRow(label("That origin is chosen below. Press OK to use it."))
        origins = ChoiceField("Origin", {origin: f"{origin:g}"} | ORIGINS)
        dialog._add_field("origin", origins, origin)
        if report.is_table:
            layout = source.choice.layout or TableLayout()
            y_axis = LAYOUT_FIELDS["y_axis"]
            dialog._add_field(
                "y_axis", y_axis._replace(texts={None: "As assumed"} | y_axis.texts), layout.y_axis
            )
        by_position = dialog.buttons.addButton(
            "Match by Position", QDialogButtonBox.ButtonRole.ResetRole
        )
        by_position.clicked.connect(lambda: dialog.show_mapping(report.suggestion))
        return dialog

    def show_mapping(self, mapping: Mapping[str, str]) -> None:
        for name, box in self.boxes.items():
            box.setCurrentIndex(self._our_names.index(mapping[name]) + 1 if name in mapping else 0)
        self._check()

    def _add_field(self, name: str, field: ChoiceField, value: object) -> None:
        self.fields[name] = field.box(value)
        self._form.addRow(field.title, self.fields[name])

    def _mapping(self) -> dict[str, str]:
        chosen = {name: box.currentIndex() for name, box in self.boxes.items()}
        return {name: self._our_names[index - 1] for name, index in chosen.items() if index}

    def _check(self) -> None:
        mapping = self._mapping()
        ours = list(mapping.values())
        twice = next((name for name in ours if ours.count(name) > 1), None)
        problem = "" if twice is None else f"{twice} is chosen twice."
        if not mapping and mapping != self._mapping_in_use:
            problem = "Choose at least one landmark."
        self.problem.setText(problem)
        self.buttons.button(StandardButton.Ok).setEnabled(not problem)

    def _answer(self) -> OpinionChoice:
        choice = self._choice
        if self._mapping() != self._mapping_in_use:  # or derived landmarks would be lost
            choice = replace(choice, mapping=self._mapping(), our_names=tuple(self._our_names))
        if "origin" in self.fields:
            choice = replace(choice, origin=self.fields["origin"].currentData())
        if "y_axis" in self.fields:
            y_axis = self.fields["y_axis"].currentData()
            layout = replace(choice.layout or TableLayout(), y_axis=y_axis)
            choice = replace(choice, layout=layout if layout.to_json() else None)
        return choice


def ask_about(
    error: StudioError,
    choice: OpinionChoice,
    context: FeatureContext,
    read: Callable[[OpinionChoice], object],
) -> bool:
    """Ask the question that keeps a source from being read. Return whether the error is one."""

    def read_table(options: OpenOptions) -> None:
        read(replace(choice, origin=options.origin, layout=options.layout))

    if isinstance(error, AmbiguousOther):
        options = replace(choice.options, images=error.images)
        TableDialog(error.table, options, read_table, context.page).open()
    elif isinstance(error, UnmatchedLandmarks):
        names = context.session.scene.scheme.names, error.their_names
        dialog = ReadingDialog(choice, *names, error.suggestion, context.page)
        dialog.confirmed.connect(read)
        dialog.open()
    else:
        return False
    return True
