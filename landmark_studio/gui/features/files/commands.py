"""The commands of an open data set, in menu order."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from landmark_studio.gui.features.editing.commands import edit_commands, take_commands
from landmark_studio.gui.features.models.commands import model_commands
from landmark_studio.gui.features.view.commands import view_commands
from landmark_studio.gui.widgets.commands import Command

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench


def bench_commands(bench: Bench) -> Iterator[Command]:
    for commands in (_file, edit_commands, take_commands, _go, view_commands, model_commands):
        yield from commands(bench)


def _file(bench: Bench) -> Iterator[Command]:
    saver = bench.saver
    yield Command("save", "File#save", "Save", saver.save, ("Ctrl+S",), icon="save")
    yield Command("export", "File#save", "Export…", saver.export, ("Ctrl+E",))
    yield Command(
        "restore",
        "File#save",
        "Restore Files from Before the Last Save…",
        saver.restore,
    )
    yield Command(
        "restore-replaced",
        "File#save",
        "Restore Replaced Files…",
        partial(_restore_replaced, bench),
    )
    yield Command("reload", "File#about", "Reload from Disk", saver.reload, ("F5",))
    yield Command(
        "source", "File#about", "Data Set Settings…", partial(_show_source, bench), ("Ctrl+I",)
    )


def _restore_replaced(bench: Bench) -> None:
    from landmark_studio.gui.features.files.outputs import ask_what_to_restore

    ask_what_to_restore(bench.session, bench)


def _show_source(bench: Bench) -> None:
    from landmark_studio.gui.features.files.source_dialog import SourceDialog

    SourceDialog(bench).open()


def _go(bench: Bench) -> Iterator[Command]:
    session, editor = bench.session, bench.editor

    def search() -> None:
        bench.images.search.setFocus()
        bench.images.search.selectAll()

    yield Command(
        "previous",
        "Go#image",
        "Previous",
        partial(session.step, -1),
        ("A", "PgUp"),
        icon="previous",
    )
    yield Command(
        "next",
        "Go#image",
        "Next",
        partial(session.step, 1),
        ("D", "PgDown"),
        icon="next",
    )
    yield Command(
        "first", "Go#image", "First", lambda: session.step(-len(session.order)), ("Home",)
    )
    yield Command("last", "Go#image", "Last", lambda: session.step(len(session.order)), ("End",))
    yield Command("search", "Go#image", "Search", search, ("Ctrl+F",))
    for id, title, by, key in (("previous", "Previous", -1, "W"), ("next", "Next", 1, "S")):
        yield Command(
            f"{id}-landmark",
            "Go#point",
            f"{title} Landmark",
            partial(editor.step_landmark, by),
            (key,),
            lambda: len(session.scheme),
        )
    yield Command(
        "next-instance",
        "Go#point",
        "Next Instance",
        partial(editor.step_instance, 1),
        ("E",),
        lambda: len(session.instances) > 1,
    )
