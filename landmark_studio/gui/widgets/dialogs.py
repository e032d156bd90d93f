"""Questions to the user. None of them blocks the event loop."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QPushButton, QWidget


def ask(
    parent: QWidget,
    title: str,
    text: str,
    answers: Mapping[str, Callable[[], object]],
    details: str = "",
) -> QMessageBox:
    """The first answer is the default. There is always a way to cancel, or to close a message."""
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setDetailedText(details)
    buttons: dict[object, Callable[[], object]] = {
        box.addButton(name.replace("&", "&&"), QMessageBox.ButtonRole.AcceptRole): run
        for name, run in answers.items()
    }
    leave = box.addButton("Cancel" if answers else "Close", QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(cast(QPushButton, next(iter(buttons), leave)))
    box.setEscapeButton(leave)
    box.finished.connect(lambda: buttons.get(box.clickedButton(), lambda: None)())
    box.open()
    return box


def choose_from(
    parent: QWidget, title: str, text: str, names: Sequence[str], chosen: Callable[[str], object]
) -> None:
    """For more answers than fit on buttons."""
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.setLabelText(text)
    dialog.setComboBoxItems(names)
    dialog.setOption(QInputDialog.InputDialogOption.UseListViewForComboBoxItems)
    dialog.textValueSelected.connect(chosen)
    dialog.open()


def choose_file(
    parent: QWidget, title: str, chosen: Callable[[Path], object], start: Path | None = None
) -> None:
    _file_dialog(parent, title, chosen, start, QFileDialog.FileMode.ExistingFile).open()


def choose_folder(
    parent: QWidget, title: str, chosen: Callable[[Path], object], start: Path | None = None
) -> None:
    _file_dialog(parent, title, chosen, start, QFileDialog.FileMode.Directory).open()


def choose_new_file(
    parent: QWidget, title: str, chosen: Callable[[Path], object], suggestion: Path
) -> None:
    dialog = _file_dialog(parent, title, chosen, suggestion.parent, QFileDialog.FileMode.AnyFile)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)  # `gui.outputs` knows when to ask
    dialog.setDefaultSuffix(suggestion.suffix.lstrip("."))
    dialog.selectFile(suggestion.name)
    dialog.open()


def _file_dialog(
    parent: QWidget,
    title: str,
    chosen: Callable[[Path], object],
    start: Path | None,
    mode: QFileDialog.FileMode,
) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(start or ""))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    return dialog
