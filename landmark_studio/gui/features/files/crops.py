"""The menu entry that exports registered crops."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import landmark_studio as studio
from landmark_studio.gui.features.files.outputs import ask_to_replace
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import ask, choose_new_file
from landmark_studio.support.wording import counted

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench
    from landmark_studio.tasks.crops import Cropped

SIZES = (256, 128, 512)


def install(bench: Bench) -> None:
    run = partial(_ask, bench)
    bench.commands.add([Command("crops", "File#save", "Export Registered Crops…", run)])


def _ask(bench: Bench) -> None:
    suggestion = bench.session.output_path("-crops")

    def choose_folder(size: int) -> None:
        write = partial(_write_if_allowed, bench, size)
        choose_new_file(bench, "Name a new folder for the crops", write, suggestion)

    ask(
        bench,
        "Export registered crops",
        "Each labelled object is turned and scaled to the mean shape, and saved as a square "
        "image with its points. How large should the images be?",
        {f"{size} pixels": partial(choose_folder, size) for size in SIZES},
    )


def _write_if_allowed(bench: Bench, size: int, out: Path) -> None:
    from landmark_studio.tasks.crops import TABLE, holds_files

    write = partial(write_crops, bench.session, size, out)
    if holds_files(out):
        text = f"{out} holds files. Earlier crops and {TABLE} would give way to the new ones."
        ask_to_replace(bench, out, text, partial(write, force=True))
    else:
        write()


def write_crops(session: Session, size: int, out: Path, force: bool = False) -> None:
    def done(cropped: Cropped) -> None:
        skipped = [f"Left out {len(cropped.skipped)}: {why}" for why in cropped.skipped[:1]]
        session.tell(" ".join([f"Wrote {counted(cropped.count, 'crop')} to {out}.", *skipped]))

    task = partial(studio.export_crops, out=out, size=size, force=force)
    session.start_task("Cutting crops", task, done=done)
