"""The command that exports crops: each object turned and scaled to the mean shape."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import landmark_studio as studio
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.outputs import ask_to_replace
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import ask, choose_new_file
from landmark_studio.support.wording import counted

if TYPE_CHECKING:
    from landmark_studio.tasks.crops import CropReport

CROP_SIZES = (256, 128, 512)  # pixels; the first is the default


def install(context: FeatureContext) -> None:
    run = partial(_ask_for_size, context)
    context.commands.add([Command("crops", "File#save", "Export Registered Crops…", run)])


def _ask_for_size(context: FeatureContext) -> None:
    suggestion = context.session.document.output_path("-crops")

    def ask_for_folder(size: int) -> None:
        write = partial(_write_if_allowed, context, size)
        choose_new_file(context.page, "Name a new folder for the crops", write, suggestion)

    ask(
        context.page,
        "Export registered crops",
        "Each labelled object is turned and scaled to the mean shape, and saved as a square "
        "image with its points. How large should the images be?",
        {f"{size} pixels": partial(ask_for_folder, size) for size in CROP_SIZES},
    )


def _write_if_allowed(context: FeatureContext, size: int, out: Path) -> None:
    from landmark_studio.tasks.crops import TABLE, holds_files

    write = partial(write_crops, context.session, size, out)
    if holds_files(out):
        text = f"{out} holds files. Earlier crops and {TABLE} would give way to the new ones."
        ask_to_replace(context.page, out, text, partial(write, force=True))
    else:
        write()


def write_crops(session: Session, size: int, out: Path, force: bool = False) -> None:
    """Start the job that writes crops of `size` pixels into the folder `out`."""

    def done(cropped: CropReport) -> None:
        text = f"Wrote {counted(cropped.count, 'crop')} to {out}."
        if cropped.skipped:
            text += f" Left out {len(cropped.skipped)}: {cropped.skipped[0]}"
        session.messages.tell(text)

    task = partial(studio.export_crops, out=out, size=size, force=force)
    session.jobs.start_task("Cutting crops", task, session.workspace, done=done)
