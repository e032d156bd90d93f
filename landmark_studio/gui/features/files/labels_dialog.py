"""The question which of a folder's label sources to open."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QListWidget, QVBoxLayout, QWidget

from landmark_studio.formats import AmbiguousLabels, OpenOptions
from landmark_studio.gui.widgets.controls import label

Button = QDialogButtonBox.StandardButton


class LabelsDialog(QDialog):
    """Calls `open_path` with the labels chosen, and with the `options` that were given."""

    def __init__(
        self,
        tie: AmbiguousLabels,
        options: OpenOptions,
        open_path: Callable[[Path, OpenOptions], object],
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose the labels")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._tie, self._options, self._open_path = tie, options, open_path
        self.labels = QListWidget()
        self.labels.addItems([title for title, _, _ in tie.candidates])
        self.labels.setCurrentRow(0)
        self.labels.itemDoubleClicked.connect(self.accept)
        buttons = QDialogButtonBox(Button.Open | Button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        question = f"{tie.folder.name} holds several sets of labels. Which do you want to work on?"
        advice = (
            "Only these are corrected; other labels of the same images go stale. "
            "The folder opens with them from now on. To switch, use File > Data Set Settings."
        )
        layout = QVBoxLayout(self)
        layout.addWidget(label(question, wrap=True))
        layout.addWidget(self.labels)
        layout.addWidget(label(advice, wrap=True, muted=True))
        layout.addWidget(buttons)
        self.setMinimumWidth(480)
        self.accepted.connect(self._open)

    def _open(self) -> None:
        _, _, how = self._tie.candidates[self.labels.currentRow()]
        self._open_path(
            self._tie.folder, replace(self._options, format=how.format, pinned=how.pinned)
        )
