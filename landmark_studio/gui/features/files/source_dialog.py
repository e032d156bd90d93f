"""Which labels are open and what is assumed about them, with the means to change it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QFormLayout

from landmark_studio.gui.session.session import Notice
from landmark_studio.gui.widgets.controls import button, label, row
from landmark_studio.gui.widgets.dialogs import choose_folder

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

ORIGINS = {
    0.0: "0: first pixel's centre",
    0.5: "0.5: counted from its corner",
    1.0: "1: as in MATLAB and iBUG",
}
Button = QDialogButtonBox.StandardButton


def tell_of_other_labels(bench: Bench) -> None:
    """Say which labels are in use, where the folder holds others that saves leave behind."""
    source = bench.session.workspace.source
    others = [title for title, _, options in source.alternatives if options.category is None]
    if not others:
        return
    named = others[0] if len(others) == 1 else f"{others[0]} and {len(others) - 1} more"
    text = f"Using {source.path.name} ({source.title}). Not updated, and will go stale: {named}."
    switch = "Switch…", lambda: SourceDialog(bench).open()
    bench.notices.post(Notice(text, "offer", switch))


class SourceDialog(QDialog):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.setWindowTitle("Data set settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._bench, self._workspace = bench, bench.session.workspace
        source = self._workspace.source
        self._images = self._workspace.options.images
        self.labels, self.origin = QComboBox(), QComboBox()
        self.labels.addItem(
            f"{source.title}: {source.path.name}, {source.category or source.scheme.title}"
        )
        self.labels.addItems([title for title, _, _ in source.alternatives])
        for value, title in {source.origin: str(source.origin), **ORIGINS}.items():
            self.origin.addItem(title, value)
        self.exif = QCheckBox("Labels refer to the image as its EXIF tag turns it")
        self.exif.setChecked(source.exif)
        self._folder = label(str(self._images or "Found from the labels"))
        buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self, verticalSpacing=10)
        form.addRow("Place", label(str(source.path), wrap=True))
        form.addRow("Labels in use", self.labels)
        if source.alternatives:
            form.addRow(
                "", label("Only the labels in use are corrected. Others go stale.", muted=True)
            )
        form.addRow("Origin", self.origin)
        form.addRow("Rotation", self.exif)
        form.addRow("Images", row(self._folder, None, button("Choose…", self._choose_images)))
        if problems := source.problems():
            more = [f"… and {len(problems) - 5} more"] * (len(problems) > 5)
            form.addRow("Problems", label("\n".join(problems[:5] + more), wrap=True))
        form.addRow(buttons)
        self.setMinimumWidth(560)
        self.accepted.connect(self._apply)

    def _choose_images(self) -> None:
        def chosen(folder: Path) -> None:
            self._images = folder
            self._folder.setText(str(folder))

        choose_folder(self, "Where the images are", chosen, self._workspace.source.root)

    def _apply(self) -> None:
        workspace, source = self._workspace, self._workspace.source
        if index := self.labels.currentIndex():
            _, path, how = source.alternatives[index - 1]
            if how.pinned and path.is_relative_to(workspace.path):
                path = workspace.path  # opened by their folder, the others stay on offer
            self._bench.reopen(path, how)
            return
        # What the user left alone stays assumed: a stated EXIF rule overrides the labels' own.
        options = replace(workspace.options, images=self._images)
        if self.origin.currentData() != source.origin:
            options = replace(options, origin=self.origin.currentData())
        if self.exif.isChecked() != source.exif:
            options = replace(options, exif=self.exif.isChecked())
        if options != workspace.options:
            self._bench.reopen(workspace.path, options)
