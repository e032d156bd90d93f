"""The labels of the open data set: editing them, and undoing and redoing the edits."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from landmark_studio.assist.propagation.stored import carried_in, without_same
from landmark_studio.gui.session.jobs import JobRunner
from landmark_studio.gui.session.messages import Messages
from landmark_studio.gui.session.prediction import Prediction
from landmark_studio.gui.session.rejections import Rejections
from landmark_studio.labels import Edit, Instances
from landmark_studio.labels.differences import by_key
from landmark_studio.labels.proposals import is_only_proposed
from landmark_studio.support.errors import Cancelled, StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.individuals import changed_images
from landmark_studio.workspace.options import IMAGE_MARKS

if TYPE_CHECKING:
    from landmark_studio.assist.refining.machine_labels import MachineLabels

INSTANCES_AT_ONCE = 20  # a larger step is undone in the background, as it would stall the window
MOST_NOTES = 3  # of the warnings about one edit


class LabelDocument(QObject):
    """The window's way to change labels. It passes edits to the workspace, and tells the widgets.

    The workspace writes each edit to its journal. Label files change only on a save.
    """

    labels_changed = Signal(object)  # the names of the images concerned
    edited = Signal(object)  # an Edit that the user has just made
    replayed = Signal(object)  # the names of the images that an undo or a redo has changed
    undone = Signal(object)  # the same for an undo alone, just before `replayed`
    files_changed = Signal()  # they were reloaded or restored, so any image may have other labels

    def __init__(self, workspace: Workspace, jobs: JobRunner, messages: Messages) -> None:
        super().__init__()
        self.workspace = workspace
        self.rejections = Rejections(workspace)
        self.machine_labels: MachineLabels | None = None  # proposed in place of the model's
        self.is_busy = False  # while an undo, a redo or a large edit runs in the background
        self.can_undo = False
        self.can_redo = False
        self._jobs = jobs
        self._messages = messages
        self._edited_images: set[str] = set()  # new proposals stay away from these
        self._read_history()

    def shown_instances(self, image: str, prediction: Prediction | None) -> Instances:
        """Return an image's instances, or the newest proposals if the user has not touched it.

        Where the label file has boxes without points, the proposals are for those instances.
        Landmarks that were added to the scheme are proposed wherever they are missing.
        Proposals enter the journal only when the user edits one: looking writes nothing.
        """
        shown = self._with_proposals(image, prediction)
        if carried_in(self.workspace, image):  # what was carried comes before any model's own
            own = self.workspace.instances(image)
            keys = by_key(own)
            return (*own, *without_same(tuple(one for one in shown if one.key not in keys), own))
        return shown

    def _with_proposals(self, image: str, prediction: Prediction | None) -> Instances:
        if self.machine_labels and (shown := self.machine_labels.shown(self.workspace, image)):
            return shown
        instances = self._labels_or_proposals(image, prediction)
        added = self.workspace.added_landmarks
        if added and prediction is not None and self.workspace.has_labels(image):
            return prediction.with_proposed(
                instances, partial(self.rejections.wanted_points, added)
            )
        return instances

    def _labels_or_proposals(self, image: str, prediction: Prediction | None) -> Instances:
        instances = self.workspace.instances(image)
        if image in self._edited_images or prediction is None:
            return instances
        saved = by_key(self.workspace.saved_instances(image))
        if all(is_only_proposed(one) and one.key not in saved for one in instances):
            return self.rejections.filtered(image, prediction.proposals) or instances
        if in_boxes := prediction.box_proposals(instances):
            return tuple((by_key(instances) | by_key(in_boxes)).values())
        return instances

    def apply(self, edit: Edit, amend: bool = False) -> bool:
        """Make an edit, and return whether that worked. If not, the user is told why.

        The edit is one undo step, or with `amend` a part of the step before.
        """
        if self._tell_if_busy():
            return False
        try:
            edit = self._with_rejections(edit)
            notes = self.workspace.amend(edit) if amend else self.workspace.apply(edit)
        except StudioError as error:
            self._messages.complain(f"The edit was not made. {error}")
            self.announce_change()
            return False
        self._announce_edit(edit, notes)
        return True

    def apply_in_background(
        self,
        title: str,
        make: Callable[[Progress], Edit],
        done: Callable[[Edit], object] = lambda edit: None,
        *,
        keeps_points: bool = False,
    ) -> None:
        """Work out an edit to many images and apply all or none of it. The user may look meanwhile.

        An edit that `keeps_points` cannot reject a machine label, which spares a long search.
        """

        def work(progress: Progress) -> tuple[Edit, list[str]]:
            edit = make(progress)
            if not keeps_points:
                edit = self._with_rejections(edit)
            return edit, self.workspace.apply_in_batches(edit, _to_the_end(progress))

        def announce(outcome: tuple[Edit, list[str]]) -> None:
            edit, notes = outcome
            done(edit)
            self._announce_edit(edit, notes)

        if not self._tell_if_busy():
            self._run_alone(title, work, announce)

    def _with_rejections(self, edit: Edit) -> Edit:
        machine = self.machine_labels
        return machine.with_rejections(self.workspace, edit) if machine else edit

    def _run_alone[T](
        self, title: str, work: Callable[[Progress], T], announce: Callable[[T], None]
    ) -> None:
        """Run a step on a thread, and take no other until it has ended."""
        outcomes: list[T] = []  # a job drops its result if it is cancelled, but the step is made

        def ended() -> None:
            self.is_busy = False
            if outcomes:
                announce(outcomes[0])
            else:
                self.announce_change()

        self.is_busy = True
        self._read_history()
        self._jobs.start(
            title, lambda progress: outcomes.append(work(progress)), ended=ended, own_process=False
        )

    def _tell_if_busy(self) -> bool:
        if self.is_busy:
            self._messages.tell("One moment: the last step is still under way.")
        return self.is_busy

    def _announce_edit(self, edit: Edit, notes: list[str]) -> None:
        self._edited_images.update(edit.images)
        self.announce_change(changed_images(edit))
        self.edited.emit(edit)
        if notes:
            self._messages.warn(" ".join(notes[:MOST_NOTES]))

    def undo(self) -> None:
        self._replay(redo=False)

    def redo(self) -> None:
        self._replay(redo=True)

    def announce_change(self, images: Collection[str] = ()) -> None:
        """Tell the widgets that the labels of these images have changed, or their saved state.

        Call this after changing the workspace by any other means than `apply`.
        """
        self._read_history()
        self.labels_changed.emit(images)

    def output_path(self, ending: str) -> Path:
        """Suggest a place for a file made from the data set: its folder's path plus `ending`."""
        folder = self.workspace.folder
        return folder.parent / (folder.name + ending)

    def _replay(self, *, redo: bool) -> None:
        replay = self.workspace.redo if redo else self.workspace.undo
        announce = partial(self._announce_replay, redo=redo)
        if self.workspace.step_size(redo=redo) <= INSTANCES_AT_ONCE:
            announce(replay())
        else:
            title = "Redoing" if redo else "Undoing"
            self._run_alone(title, lambda progress: replay(_to_the_end(progress)), announce)

    def _announce_replay(self, edit: Edit | None, *, redo: bool) -> None:
        self._read_history()
        if edit is None:
            return
        if not redo:
            self._edited_images.difference_update(edit.images)
        marked_images = [image for kind, image in edit.marks if kind in IMAGE_MARKS]
        images = dict.fromkeys([*edit.images, *marked_images]).keys()  # in order, each once
        if not redo:
            self.undone.emit(images)
        self.replayed.emit(images)
        self.announce_change(images)
        verb = "Redone" if redo else "Undone"
        self._messages.tell(f"{verb}: {edit.title}")

    def _read_history(self) -> None:
        # Kept in attributes, since asking the journal during a save would stall the window.
        self.can_undo = not self.is_busy and bool(self.workspace.undo_title)
        self.can_redo = not self.is_busy and bool(self.workspace.redo_title)


def _to_the_end(progress: Progress) -> Progress:
    """Return a way to report that does not cancel, since half a step must not be left behind."""

    def report(stage: str, done: int, total: int) -> None:
        with suppress(Cancelled):
            progress(stage, done, total)

    return report
