"""One open data set as the window sees it. Widgets listen to this, never to each other."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, Signal

from landmark_studio.assist.models import ModelChoice
from landmark_studio.gui.session.display import View
from landmark_studio.gui.session.jobs import Job, Jobs
from landmark_studio.gui.session.prediction import Prediction
from landmark_studio.gui.session.predictor import Predictor
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.gui.session.pyramid import Picture
from landmark_studio.gui.session.rejections import Rejections
from landmark_studio.gui.session.scene import Sight
from landmark_studio.gui.widgets.ui_thread import Soon
from landmark_studio.labels import Edit, Instances
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import Cancelled, StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress

PREFETCH_BYTES = 110e6
INSTANCES_AT_ONCE = 20  # an undo step with more would hold the window


@dataclass(frozen=True)
class Notice:
    """A message over the canvas, perhaps with a button. Only an "info" goes away by itself."""

    text: str
    level: Literal["info", "offer", "warning", "error"] = "info"
    action: tuple[str, Callable[[], object]] | None = None


class Session(Sight, QObject):
    image_changed = Signal()  # another image, or its picture has arrived
    images_reloaded = Signal()  # whatever was made from their pixels is out of date
    prediction_changed = Signal()
    labels_changed = Signal(object)  # the images concerned
    selection_changed = Signal()
    view_changed = Signal()
    order_changed = Signal()
    changed = Signal()  # any of the above
    noticed = Signal(Notice)

    def __init__(
        self, workspace: Workspace, model: ModelChoice = None, view: View | None = None
    ) -> None:
        QObject.__init__(self)
        Sight.__init__(self, workspace.scheme, view or View())
        self.workspace = workspace
        self.jobs = Jobs()
        self.order: Sequence[str] = workspace.images  # as listed: filtered and sorted
        self.row = 0  # of the image in `order`, or -1 where a filter hides it
        self.picture_error = self.label_error = ""
        self._direction, self._is_held, self._is_unlearned = 1, False, False
        self._has_jumped = self.is_replaying = False
        self._room = 1  # how many pictures of the present size to decode ahead
        self._edited: set[str] = set()  # by the user, so new proposals stay away
        self.rejections = Rejections(workspace)
        self._pictures = Prefetcher(self._prepare, self._picture_arrived, threads=2, spare=1)
        self.predictor = Predictor(
            workspace, self.jobs, model, self._pixels, self._prediction_arrived
        )
        self._after_paint = Soon(self, self._look_ahead, 2)
        self._read_steps()
        self.jobs.failed.connect(self.complain)
        for signal in (
            self.image_changed,
            self.prediction_changed,
            self.labels_changed,
            self.selection_changed,
            self.view_changed,
            self.order_changed,
            self.jobs.changed,
        ):
            signal.connect(self.changed)

    def close(self) -> None:
        self._after_paint.stop()
        self.order = ()  # so that nothing looks ahead any more
        self.predictor.close()
        self.jobs.close()
        self._pictures.close()
        self.workspace.close()

    def tell(self, text: str) -> None:
        self.noticed.emit(Notice(text))

    def complain(self, text: str) -> None:
        self.noticed.emit(Notice(text, "error"))

    def start_task(self, title: str, task: Callable[..., Any], **callbacks: Any) -> Job:
        """Run `task(workspace, progress=...)` in a process. Callbacks are as for `Jobs.start`."""
        return self.jobs.start(title, WorkspaceAddress.to(self.workspace).run, task, **callbacks)

    def output_path(self, ending: str) -> Path:
        """Where to suggest that a file made from the data set goes: beside its folder."""
        root = self.workspace.source.root
        return root.parent / (root.name + ending)

    # Which image

    @property
    def is_loading(self) -> bool:
        return self.picture is None and not self.picture_error

    @property
    def is_settled(self) -> bool:
        is_decoded = self._pictures.get(self.image) is not None
        return is_decoded and not self._after_paint.isActive() and self.predictor.is_settled

    def show(self, image: str, row: int | None = None) -> None:
        """Go to an image. Giving its `row` saves a search of the list."""
        if image == self.image:
            return
        row = self._row_of(image) if row is None else row
        self._has_jumped = abs(row - self.row) != 1
        self.image, self.row = image, row
        self.key = None
        self._take_picture()
        self._learn()

    def step(self, by: int) -> None:
        self._direction = 1 if by > 0 else -1
        if self.order:
            row = min(max(self.row + by, 0), len(self.order) - 1)
            self.show(self.order[row], row)

    def show_next_of(self, images: Sequence[str]) -> None:
        """Each call goes to the next of these, round and round."""
        place = images.index(self.image) + 1 if self.image in images else 0
        self.show(images[place % len(images)])

    def upcoming(self) -> Sight | None:
        """What one more step the same way will show, if its picture has arrived."""
        row = self.row + self._direction
        image = self.order[row] if 0 <= row < len(self.order) else ""
        picture, prediction = self._pictures.get(image), self.predictor.get(image)
        with suppress(StudioError):
            if isinstance(picture, Picture):
                labels = self._shown_labels(image, prediction)
                return Sight(
                    self.scheme, self.view, image, picture, prediction, labels, self.selected
                )
        return None

    def set_order(self, images: Sequence[str]) -> None:
        self.order = images
        self.row = self._row_of(self.image)
        self.order_changed.emit()

    def _row_of(self, image: str) -> int:
        return self.order.index(image) if image in self.order else -1

    def reload_images(self) -> None:
        """Decode and predict anew. The present picture stays until its successor is there."""
        self._pictures.forget()
        self._look_ahead()
        self.predictor.refresh()
        self.images_reloaded.emit()

    def _prepare(self, image: str) -> Picture:
        with suppress(StudioError):  # told when the image is shown
            self.workspace.instances(image)  # parsed here, and so at hand for the UI thread
        return self._decode(image)

    def _decode(self, image: str) -> Picture:
        return Picture(self.workspace.source.reference(image).pixels())

    def picture_of(self, image: str) -> Picture:
        """For background threads: decodes the image unless it is at hand."""
        picture = self._pictures.get(image)
        return picture if isinstance(picture, Picture) else self._decode(image)

    def _pixels(self, image: str) -> Pixels:
        return self.picture_of(image).pixels

    def _picture_arrived(self, image: str) -> None:
        if image == self.image:
            self._take_picture()
        else:
            self._look_ahead()

    def _take_picture(self) -> None:
        value = self._pictures.get(self.image)
        self.picture = value if isinstance(value, Picture) else None
        self.picture_error = str(value) if isinstance(value, StudioError) else ""
        self.prediction = self.predictor.get(self.image)
        if self.picture is None or (self._has_jumped and self.prediction is None):
            self._look_ahead()
        else:
            self._after_paint.request()  # busy threads would slow the paint down
        self._read_labels()
        self.image_changed.emit()

    def _look_ahead(self) -> None:
        rows = [self.row + self._direction * step for step in (1, 2, -1)]
        near = [self.order[row] for row in rows if 0 <= row < len(self.order)]
        if self.picture is not None:
            self._room = max(1, int(PREFETCH_BYTES // self.picture.pixels.nbytes))
        # After a jump both cores go to this image, until its overlays are there.
        has_jumped = self._has_jumped and not (self.has_all_results or self.picture_error)
        images = [self.image, *near[: 0 if has_jumped else self._room]]
        self._pictures.want(images)
        ahead = [] if self.is_loading else images[:2]  # decoding comes first
        decoded = [image for image in ahead if isinstance(self._pictures.get(image), Picture)]
        self.predictor.want(decoded, self.view.layers | {self.view.traced[0], self.view.take_from})

    def hold(self, is_held: bool) -> None:
        """While the mouse is down, no new proposal may replace the one under it."""
        self._is_held = is_held
        if not is_held and self.predictor.get(self.image) not in (None, self.prediction):
            self._prediction_arrived()

    def _prediction_arrived(self) -> None:
        prediction, shown = self.predictor.get(self.image), self.prediction
        is_fuller = prediction and not (prediction.is_preview and shown and not shown.is_preview)
        if is_fuller and prediction is not shown and not self._is_held:
            self.prediction = prediction
            self._read_labels()
            self._after_paint.request()
        self.prediction_changed.emit()

    def set_view(self, **changes: Any) -> None:
        self.view = replace(self.view, **changes)
        self._look_ahead()
        self.view_changed.emit()

    def show_layer(self, layer: str, shown: bool) -> None:
        layers = self.view.layers
        self.set_view(layers=layers | {layer} if shown else layers - {layer}, hidden=False)

    def select(self, landmarks: Iterable[int], key: int | None = None) -> None:
        """Select these landmarks, of the instance with `key` or else of the same one."""
        self.selected = tuple(int(index) for index in landmarks)
        self.key = self.key if key is None else key
        self.selection_changed.emit()

    # The labels

    @property
    def can_edit(self) -> bool:
        return self.picture is not None and not (self.label_error or self.is_replaying)

    def apply(self, edit: Edit, amend: bool = False) -> bool:
        """The one way in which the window changes labels. False if it failed."""
        if self.is_replaying:
            self.tell("One moment: the last step is still being undone or redone.")
            return False
        try:
            notes = (self.workspace.amend if amend else self.workspace.apply)(edit)
        except StudioError as error:
            self.complain(f"The edit was not made. {error}")
            self.reload_labels(())
            return False
        self._edited.update(edit.images)
        self.reload_labels(edit.images.keys())
        self._is_unlearned = True
        if all(one.is_complete for one in edit.images.get(self.image, ())):
            self._learn()  # else the user is not done with this image
        if notes:
            self.noticed.emit(Notice(" ".join(notes[:3]), "warning"))
        return True

    def _learn(self) -> None:
        if self._is_unlearned:
            self._is_unlearned = False
            self.predictor.labels_changed()

    def undo(self) -> None:
        self._replay(redo=False)

    def redo(self) -> None:
        self._replay(redo=True)

    def _replay(self, *, redo: bool) -> None:
        """A large step runs in the background. It cannot be cancelled, only taken back."""
        replay = self.workspace.redo if redo else self.workspace.undo
        reveal = partial(self._reveal, "Redone" if redo else "Undone")
        if self.workspace.step_size(redo=redo) <= INSTANCES_AT_ONCE:
            reveal(replay())
            return

        def run(progress: Progress) -> None:
            def report(stage: str, done: int, total: int) -> None:
                with suppress(Cancelled):
                    progress(stage, done, total)

            edits.append(replay(report))

        def ended() -> None:
            self.is_replaying = False
            self._read_steps()
            reveal(edits[0] if edits else None)

        edits: list[Edit | None] = []
        self.is_replaying, self.can_undo, self.can_redo = True, False, False
        self.jobs.start("Redoing" if redo else "Undoing", run, ended=ended, in_process=False)

    def _reveal(self, verb: str, edit: Edit | None) -> None:
        if edit is None:
            return
        self._edited.difference_update(edit.images if verb == "Undone" else ())
        images = dict.fromkeys([*edit.images, *(image for _, image in edit.marks)])
        if images and self.image not in images:
            self.show(next(iter(images)))
        self.reload_labels(images.keys())
        self.predictor.labels_changed()
        self.tell(f"{verb}: {edit.title}")

    def reload_labels(self, images: Collection[str]) -> None:
        """Tell everyone that the labels of these images, or their state, have changed."""
        self._read_labels()
        self._read_steps()
        self.labels_changed.emit(images)

    def _read_steps(self) -> None:
        """Kept at hand, since asking the journal during a save would stall the window."""
        self.can_undo = not self.is_replaying and bool(self.workspace.undo_title)
        self.can_redo = not self.is_replaying and bool(self.workspace.redo_title)

    def _read_labels(self) -> None:
        try:
            self.instances, self.label_error = self._shown_labels(self.image, self.prediction), ""
        except StudioError as error:
            self.instances, self.label_error = (), str(error)

    def _shown_labels(self, image: str, prediction: Prediction | None) -> Instances:
        instances = self.workspace.instances(image)
        is_untouched = all((i.proposed == i.present).all() and i.present.any() for i in instances)
        if is_untouched and prediction and image not in self._edited:
            # The newest model's. Not journalled until the user touches one: looking writes nothing.
            return self.rejections.others(image, prediction.proposals) or instances
        return instances
