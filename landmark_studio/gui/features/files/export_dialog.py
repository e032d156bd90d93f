"""Exporting: the user chooses a format and a place, and is told what would be lost."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFormLayout

from landmark_studio.formats import format_names
from landmark_studio.formats.registry import format_named
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.outputs import (
    HOW_TO_RESTORE,
    ask_to_replace,
    note_replacement,
)
from landmark_studio.gui.widgets.controls import label
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton, ask
from landmark_studio.gui.widgets.place_field import PlaceField
from landmark_studio.support.wording import counted
from landmark_studio.tasks.export import Export, prepare_export
from landmark_studio.workspace.outputs.guard import OutputEffects

# The other formats are exported to a folder.
FILE_SUFFIXES = {"csv": ".csv", "coco": ".json", "imglab": ".xml", "tps": ".tps", "sleap": ".slp"}
MOST_LOSSES_SHOWN = 5  # the rest go under the question's details


def format_box() -> QComboBox:
    """Make a list of the formats, with the point table first and the others by their titles."""
    box = QComboBox()
    titles = {name: format_named(name).title for name in format_names()}
    for name in sorted(titles, key=lambda name: (name != "csv", titles[name].lstrip(".").lower())):
        box.addItem(titles[name], name)
    return box


class ExportDialog(Dialog):
    """Asks for the format and the place of an export, and starts it."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__("Export", context.page)
        self.format = format_box()
        self.format.activated.connect(self._match_suffix_to_format)
        self.place = PlaceField(context.session.document.output_path("-export.csv"))
        buttons = self.button_box()
        buttons.button(StandardButton.Ok).setText("Export")
        note = label("Unsaved edits are included, unconfirmed proposals are not.", muted=True)
        form = QFormLayout(self, verticalSpacing=10)
        form.addRow("Format", self.format)
        form.addRow("To", self.place.with_folder_button("Export into"))
        form.addRow("", note)
        form.addRow(buttons)
        self.setMinimumWidth(600)
        self.accepted.connect(
            lambda: start_export(context, self.place.path, self.format.currentData())
        )

    def _match_suffix_to_format(self) -> None:
        out = self.place.path
        name = out.stem + FILE_SUFFIXES.get(self.format.currentData(), "")
        self.place.setText(str(out.parent / name))


def start_export(context: FeatureContext, out: Path, format_name: str) -> None:
    """Export in the background, after a question if anything would be lost or replaced."""
    session = context.session

    def write(export: Export, force: bool = False) -> None:
        sentences = [f"Exported to {out}.", *export.plan.notes]
        if export.effects.is_restorable:
            note_replacement(out)
            sentences += [_describe_effects(export.effects, out), HOW_TO_RESTORE]
        work = partial(export.write, force=force)
        text = " ".join(sentences)
        session.jobs.start("Exporting", work, done=lambda _: session.messages.tell(text))

    def prepared(export: Export) -> None:
        effects = export.effects
        losses = list(export.losses)
        if effects.protected:
            reason = f"{effects.protected[0].name} is not an untouched export of this set."
            paragraphs = [f"{_describe_effects(effects, out)} {reason}", *losses]
            text = "\n\n".join(paragraphs[:MOST_LOSSES_SHOWN])
            details = paragraphs[MOST_LOSSES_SHOWN:]
            details += [f"Replaces {path}" for path in effects.replaced]
            details += [f"Removes {path}" for path in effects.removed]
            ask_to_replace(context.page, out, text, partial(write, export, force=True), details)
        elif losses:
            text = "\n\n".join(["Before this export is written:", *losses[:MOST_LOSSES_SHOWN]])
            all_losses = "\n".join(losses) if len(losses) > MOST_LOSSES_SHOWN else ""
            ask(context.page, "Export", text, {"Export Anyway": partial(write, export)}, all_losses)
        else:
            write(export)

    prepare = partial(prepare_export, out=out, format=format_name)
    session.jobs.start_task("Preparing the export", prepare, session.workspace, done=prepared)


def _describe_effects(effects: OutputEffects, out: Path) -> str:
    parts = []
    if effects.replaced:
        parts.append(f"replaces {counted(len(effects.replaced), 'file')}")
    if effects.removed:
        parts.append(f"removes {counted(len(effects.removed), 'file')}")
    return f"The export {' and '.join(parts)} at {out}."
