"""What the user is told about a data set's files, right after it has opened."""

from functools import partial
from pathlib import Path

from landmark_studio.formats import OpenOptions
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.saving import other_label_files
from landmark_studio.gui.widgets.dialogs import choose_folder
from landmark_studio.gui.widgets.notices import NoticeButton
from landmark_studio.media.images import ImagesNotFound
from landmark_studio.support.wording import counted


def tell_about_files(context: FeatureContext) -> None:
    """Post the notices that apply. The most urgent comes last, and so is the one that stays."""
    _tell_of_other_labels(context)
    unsaved = context.session.workspace.unsaved
    if unsaved:
        context.session.messages.tell(
            f"Unsaved edits to {counted(len(unsaved), 'image')} are back."
        )
    _tell_of_missing_images(context)


def _tell_of_other_labels(context: FeatureContext) -> None:
    source = context.session.workspace.source
    others = other_label_files(context.session.workspace)
    if not others:
        return
    named = others[0] if len(others) == 1 else f"{others[0]} and {len(others) - 1} more"
    text = f"Using {source.path.name} ({source.title}). Not updated, and will go stale: {named}."
    switch = NoticeButton("Switch…", partial(context.commands.run, "source"))
    context.session.messages.offer(text, switch)


def _tell_of_missing_images(context: FeatureContext) -> None:
    workspace = context.session.workspace

    def use_folder(folder: Path) -> None:
        context.open_path(workspace.path, OpenOptions(images=folder))

    def find() -> None:
        choose_folder(
            context.page.window(), "Where the images are", use_folder, workspace.source.root
        )

    try:
        workspace.source.require_images()
    except ImagesNotFound:
        text = "The images that these labels name were not found."
        context.session.messages.complain(text, NoticeButton("Find Them…", find))
