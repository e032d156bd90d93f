"""The dialog that asks which labels to open, where a folder holds several of equal rank."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QListWidget, QVBoxLayout, QWidget

from landmark_studio.formats import AmbiguousLabels, OpenOptions
from landmark_studio.gui.widgets.controls import label
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton


class LabelsDialog(Dialog):
    """Lists the candidates, and calls `open_path` with `options` extended to name the chosen."""

    def __init__(
        self,
        tie: AmbiguousLabels,
        options: OpenOptions,
        open_path: Callable[[Path, OpenOptions], object],
        parent: QWidget,
    ) -> None:
        super().__init__("Choose the labels", parent)
        self._tie = tie
        self._options = options
        self._open_path = open_path
        self.labels = QListWidget()
        self.labels.addItems([title for title, _, _ in tie.candidates])
        self.labels.setCurrentRow(0)
        self.labels.itemDoubleClicked.connect(self.accept)
        question = f"{tie.folder.name} holds several sets of labels. Which do you want to work on?"
        advice = (
            "Only these are corrected; other labels of the same images go stale. "
            "The folder opens with them from now on. To switch, use File > Data Set Settings."
        )
        layout = QVBoxLayout(self)
        layout.addWidget(label(question, wrap=True))
        layout.addWidget(self.labels)
        layout.addWidget(label(advice, wrap=True, muted=True))
        layout.addWidget(self.button_box(StandardButton.Open))
        self.setMinimumWidth(480)
        self.accepted.connect(self._open)

    def _open(self) -> None:
        _, _, chosen = self._tie.candidates[self.labels.currentRow()]
        options = replace(self._options, format=chosen.format, pinned=chosen.pinned)
        self._open_path(self._tie.folder, options)
