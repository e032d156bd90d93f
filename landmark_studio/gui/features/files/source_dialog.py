"""The Data Set Settings dialog: which labels are open, and what is assumed about them."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QPlainTextEdit

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.opening_notices import find_problems
from landmark_studio.gui.features.files.reading_choices import LAYOUT_FIELDS, ORIGINS, ChoiceField
from landmark_studio.gui.features.files.saving import (
    has_labels_outside,
    open_without_labels,
    other_label_files,
)
from landmark_studio.gui.widgets.advice import for_window
from landmark_studio.gui.widgets.controls import STRETCH, button, label, row
from landmark_studio.gui.widgets.dialogs import Dialog, choose_folder


class SourceDialog(Dialog):
    """Shows how the data set was opened, and opens it again if the user changes any of that."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__("Data set settings", context.page)
        self._context = context
        self._open_path = context.open_path
        self._workspace = context.session.workspace
        self._image_folder = self._workspace.options.images
        source = self._workspace.source
        self.labels = QComboBox()
        kind = source.category or source.scheme.title
        self.labels.addItem(f"{source.title}: {source.path.name}, {kind}")
        self.labels.addItems([title for title, _, _ in source.alternatives])
        if has_labels_outside(self._workspace):
            self.labels.addItem(f"None: start new labels in {self._workspace.path.name}")
        origins = {source.origin: str(source.origin), **ORIGINS}  # the present one comes first
        self.origin = ChoiceField("Origin", origins).box(source.origin)
        self.exif = QCheckBox("Labels refer to the image as its EXIF tag turns it")
        self.exif.setChecked(source.exif)
        self._folder_label = label(str(self._image_folder or "Found from the labels"))
        form = QFormLayout(self, verticalSpacing=10)
        form.addRow("Place", label(str(source.path), wrap=True))
        form.addRow("Labels in use", self.labels)
        if other_label_files(self._workspace):
            note = "Only the labels in use are corrected. Others go stale."
            form.addRow("", label(note, muted=True))
        self.layout_choices: dict[str, QComboBox] = {}
        answers = self._workspace.options.layout
        for name, answer in (answers.to_json() if answers else {}).items():
            if field := LAYOUT_FIELDS.get(name):
                self.layout_choices[name] = field.box(answer)
                form.addRow(field.title, self.layout_choices[name])
        form.addRow("Origin", self.origin)
        form.addRow("Rotation", self.exif)
        form.addRow(
            "Images", row(self._folder_label, STRETCH, button("Choose…", self._choose_images))
        )
        if scheme_note := self._workspace.scheme_note():
            form.addRow("Points", label(scheme_note, wrap=True))
        self.problems = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        form.addRow("Problems", self.problems)
        form.setRowVisible(self.problems, False)
        form.addRow(self.button_box())
        self.setMinimumWidth(560)
        self.accepted.connect(self._apply)

        def show_problems(problems: list[str]) -> None:
            self.problems.setPlainText(for_window("\n\n".join(problems)))
            form.setRowVisible(self.problems, bool(problems))
            self.adjustSize()

        search = find_problems(context.session, show_problems)
        self.finished.connect(lambda: search.cancel())

    def _choose_images(self) -> None:
        def chosen(folder: Path) -> None:
            self._image_folder = folder
            self._folder_label.setText(str(folder))

        choose_folder(self, "Where the images are", chosen, self._workspace.source.root)

    def _apply(self) -> None:
        workspace = self._workspace
        source = workspace.source
        if self.labels.currentIndex() > len(source.alternatives):
            open_without_labels(self._context)
            return
        if self.labels.currentIndex() > 0:
            _, path, options = source.alternatives[self.labels.currentIndex() - 1]
            if options.pinned and path.is_relative_to(workspace.path):
                path = workspace.path  # opened by their folder, the others stay on offer
            self._open_path(path, options)
            return
        # What the user left alone stays assumed: a stated EXIF rule overrides the labels' own.
        options = replace(workspace.options, images=self._image_folder)
        if self.origin.currentData() != source.origin:
            options = replace(options, origin=self.origin.currentData())
        if self.exif.isChecked() != source.exif:
            options = replace(options, exif=self.exif.isChecked())
        if options.layout:
            answers = {name: box.currentData() for name, box in self.layout_choices.items()}
            options = replace(options, layout=replace(options.layout, **answers))
        if options != workspace.options:
            self._open_path(workspace.path, options)
