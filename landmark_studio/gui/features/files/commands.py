"""The File menu's commands for an open data set. Their dialogs are imported when first used."""

from collections.abc import Iterator
from functools import partial

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.saving import Saver
from landmark_studio.gui.widgets.commands import Command


def install(context: FeatureContext) -> None:
    context.commands.add(_commands(context))


def _commands(context: FeatureContext) -> Iterator[Command]:
    saver = context.get(Saver)
    yield Command("save", "File#save", "Save", saver.save, keys=("Ctrl+S",), icon="save")
    yield Command("export", "File#save", "Export…", saver.export, keys=("Ctrl+E",))
    yield Command("restore", "File#save", "Restore Files from Before the Last Save…", saver.restore)
    yield Command(
        "restore-replaced",
        "File#save",
        "Restore Replaced Files…",
        partial(_restore_replaced, context),
    )
    yield Command("reload", "File#about", "Reload from Disk", saver.reload, keys=("F5",))
    yield Command(
        "source",
        "File#about",
        "Data Set Settings…",
        partial(_show_source, context),
        keys=("Ctrl+I",),
    )


def _restore_replaced(context: FeatureContext) -> None:
    from landmark_studio.gui.features.files.outputs import ask_what_to_restore

    ask_what_to_restore(context)


def _show_source(context: FeatureContext) -> None:
    from landmark_studio.gui.features.files.source_dialog import SourceDialog

    SourceDialog(context).open()
