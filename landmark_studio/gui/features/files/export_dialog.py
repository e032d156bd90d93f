"""Export: choose format and place, hear what would be lost, then write."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from landmark_studio.formats import format_names
from landmark_studio.formats.registry import format_named
from landmark_studio.gui.features.files.outputs import (
    HOW_TO_RESTORE,
    ask_to_replace,
    note_replacement,
)
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import button, label, row
from landmark_studio.gui.widgets.dialogs import ask, choose_folder
from landmark_studio.support.wording import counted
from landmark_studio.tasks.export import Export, prepare_export
from landmark_studio.workspace.outputs.guard import Effects

FILE_SUFFIXES = {"csv": ".csv", "coco": ".json", "imglab": ".xml", "tps": ".tps"}
Button = QDialogButtonBox.StandardButton


class ExportDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.format = QComboBox()
        for name in sorted(format_names(), key=lambda name: name != "csv"):
            self.format.addItem(format_named(name).title, name)
        self.place = QLineEdit(str(session.output_path("-export.csv")))
        self.format.activated.connect(self._follow_format)
        buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        buttons.button(Button.Ok).setText("Export")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self, verticalSpacing=10)
        form.addRow("Format", self.format)
        form.addRow("To", row(self.place, button("Choose Folder…", self._choose_folder)))
        form.addRow(
            "", label("Unsaved edits are included, unconfirmed proposals are not.", muted=True)
        )
        form.addRow(buttons)
        self.setMinimumWidth(600)
        self.accepted.connect(
            lambda: start_export(session, parent, self._out, self.format.currentData())
        )

    @property
    def _out(self) -> Path:
        return Path(self.place.text().strip() or "export").expanduser().absolute()

    def _follow_format(self) -> None:
        name = self._out.stem + FILE_SUFFIXES.get(self.format.currentData(), "")
        self.place.setText(str(self._out.parent / name))

    def _choose_folder(self) -> None:
        choose_folder(
            self,
            "Export into",
            lambda to: self.place.setText(str(to / self._out.name)),
            self._out.parent,
        )


def start_export(session: Session, parent: QWidget, out: Path, format: str) -> None:
    def write(export: Export, force: bool = False) -> None:
        told = [f"Exported to {out}.", *export.plan.notes]
        if export.effects.is_restorable:
            note_replacement(out)
            told += [_extent(export.effects, out), HOW_TO_RESTORE]
        work = partial(export.write, force=force)
        session.jobs.start("Exporting", work, done=lambda _: session.tell(" ".join(told)))

    def prepared(export: Export) -> None:
        effects, losses = export.effects, list(export.losses)
        if effects.protected:
            others = f"{effects.protected[0].name} is not an untouched export of this set."
            text = "\n\n".join([f"{_extent(effects, out)} {others}", *losses[:4]])
            details = [f"Replaces {path}" for path in effects.replaced]
            details += [f"Removes {path}" for path in effects.removed]
            ask_to_replace(parent, out, text, partial(write, export, True), losses[4:] + details)
        elif losses:
            text = "\n\n".join(["Before this export is written:", *losses[:5]])
            more = "\n".join(losses) if len(losses) > 5 else ""
            ask(parent, "Export", text, {"Export Anyway": partial(write, export)}, more)
        else:
            write(export)

    prepare = partial(prepare_export, out=out, format=format)
    session.start_task("Preparing the export", prepare, done=prepared)


def _extent(effects: Effects, out: Path) -> str:
    parts = []
    if effects.replaced:
        parts.append(f"replaces {counted(len(effects.replaced), 'file')}")
    if effects.removed:
        parts.append(f"removes {counted(len(effects.removed), 'file')}")
    return f"The export {' and '.join(parts)} at {out}."
