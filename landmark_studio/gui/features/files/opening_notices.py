"""What the user is told about a data set's files, right after it has opened."""

from collections.abc import Callable
from functools import partial
from itertools import filterfalse
from pathlib import Path

from landmark_studio.formats import OpenOptions
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.saving import (
    has_labels_outside,
    open_without_labels,
    other_label_files,
)
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.advice import is_about_lost_images
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.dialogs import choose_folder
from landmark_studio.gui.widgets.notices import Notice, NoticeButton, NoticeLevel
from landmark_studio.media.images import ImagesNotFound
from landmark_studio.media.video.names import frame_named
from landmark_studio.support.wording import counted

MOST_PROBLEMS_TOLD = 3  # in the notice, which covers a part of the image


def tell_about_files(context: FeatureContext) -> None:
    """Post the notices that apply. The most urgent comes last, and so is the one that stays.

    The set's problems are looked for in the background, and then join that notice.
    """
    _tell_of_labels_outside(context)
    _tell_of_other_labels(context)
    unsaved = context.session.workspace.unsaved
    if unsaved:
        context.session.messages.tell(
            f"Unsaved edits to {counted(len(unsaved), 'image')} are back."
        )
    all_are_lost = _tell_of_missing_images(context)
    _offer_schemes(context)
    find_problems(context.session, partial(_tell_of_problems, context, all_are_lost))


def find_problems(session: Session, done: Callable[[list[str]], object]) -> Job:
    """Look for the faults of the set as a whole, which goes through all its files and videos."""
    source = session.workspace.source
    return session.jobs.start(
        "Checking the files", lambda progress: source.problems(), done=done, own_process=False
    )


def _offer_schemes(context: FeatureContext) -> None:
    workspace = context.session.workspace
    note = workspace.scheme_note()
    if note and workspace.possible_schemes():
        choose = NoticeButton("Choose a Scheme…", partial(context.commands.run, "scheme"))
        context.session.messages.add(Notice(note, NoticeLevel.INFO, choose))


def _tell_of_problems(context: FeatureContext, all_are_lost: bool, problems: list[str]) -> None:
    if all_are_lost:  # which the notice on show says already
        problems = list(filterfalse(is_about_lost_images, problems))
    if not problems:
        return
    lines = problems[:MOST_PROBLEMS_TOLD]
    if len(problems) > len(lines):
        lines.append(f"{key_of('source')} lists all {len(problems)} problems.")
    button = NoticeButton("Details…", partial(context.commands.run, "source"))
    if all(map(is_about_lost_images, problems)):
        button = _find_button(context)
    context.session.messages.add(Notice("\n".join(lines), NoticeLevel.WARNING, button))


def _tell_of_labels_outside(context: FeatureContext) -> None:
    workspace = context.session.workspace
    if has_labels_outside(workspace):
        text = f"Using the labels in {workspace.source.path.name}, outside the folder you opened."
        anew = NoticeButton("Start Without Them", partial(open_without_labels, context))
        context.session.messages.post(Notice(text, NoticeLevel.INFO, anew))


def _tell_of_other_labels(context: FeatureContext) -> None:
    source = context.session.workspace.source
    others = other_label_files(context.session.workspace)
    if not others:
        return
    named = others[0] if len(others) == 1 else f"{others[0]} and {len(others) - 1} more"
    in_use = f"{source.path.name} ({source.title})"
    if source.path.is_dir():
        in_use = f"the {source.title} files"
    text = f"Using {in_use}. Not updated, and will go stale: {named}."
    switch = NoticeButton("Switch…", partial(context.commands.run, "source"))
    if not context.session.workspace.scheme:
        text += f" Or choose new points to place, with {key_of('add')}."
    context.session.messages.offer(text, switch)


def _tell_of_missing_images(context: FeatureContext) -> bool:
    """Return whether all seem to be missing."""
    workspace = context.session.workspace
    try:
        workspace.source.require_images()
    except ImagesNotFound:
        frame = frame_named(workspace.images[0])
        lost, example = ("videos", frame.video) if frame else ("images", workspace.images[0])
        text = f"The {lost} that these labels name, such as {example}, were not found."
        context.session.messages.complain(text, _find_button(context))
        return True
    return False


def _find_button(context: FeatureContext) -> NoticeButton:
    workspace = context.session.workspace
    title = f"Where the {'videos' if frame_named(workspace.images[0]) else 'images'} are"

    def use_folder(folder: Path) -> None:
        context.open_path(workspace.path, OpenOptions(images=folder))

    def find() -> None:
        choose_folder(context.page.window(), title, use_folder, workspace.source.root)

    return NoticeButton("Find Them…", find)
