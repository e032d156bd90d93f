"""The objects that the audit found without a label, and what the user has decided about each."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import QObject, Signal

from landmark_studio.analysis.audit.report import UnlabelledObject
from landmark_studio.assist.review.unlabelled_objects import (
    ObjectStatus,
    addition_edit,
    dismiss,
    label_of,
    object_status,
)
from landmark_studio.gui.session.session import Session


class UnlabelledQueue(QObject):
    """Holds the objects apart from the suspects. One is in view from a visit until the user leaves.

    The user leaves it by going to another image, or by selecting a point of another instance.
    """

    changed = Signal()  # a status, or which object is in view
    visited = Signal()  # the user was taken to an object

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.objects: Sequence[UnlabelledObject] = ()
        self._session = session
        self._scene = session.scene
        self._visited: UnlabelledObject | None = None
        self._statuses: dict[int, ObjectStatus] = {}  # by row, read when they are first needed
        session.document.replayed.connect(self._return_to_reopened)
        session.document.labels_changed.connect(self._labels_changed)
        session.viewer.image_changed.connect(self._leave_if_elsewhere)
        session.viewer.selection_changed.connect(self._leave_if_elsewhere)

    def set_objects(self, objects: Sequence[UnlabelledObject]) -> None:
        if objects is not self.objects:
            self.objects = objects
            self._statuses = {}
            self.leave()

    def status(self, row: int) -> ObjectStatus:
        if row not in self._statuses:
            self._statuses[row] = object_status(self._session.workspace, self.objects[row])
        return self._statuses[row]

    @property
    def row(self) -> int | None:
        """The row of the object that is being visited, whose image may still be loading."""
        if self._visited is None:
            return None
        return next(row for row, each in enumerate(self.objects) if each is self._visited)

    @property
    def status_in_view(self) -> ObjectStatus | None:
        """The status of the object on screen, or None if there is none."""
        row = self.row
        return self.status(row) if row is not None and self._session.viewer.can_edit else None

    def next_open_row(self) -> int | None:
        """Return the next object that is still open, other than the one in view."""
        current = self.row
        count = len(self.objects)
        rows = range(count) if current is None else [*range(current + 1, count), *range(current)]
        return next((row for row in rows if self.status(row) is ObjectStatus.OPEN), None)

    def visit(self, row: int) -> None:
        found = self.objects[row]
        self._session.viewer.show(found.image)
        self._select_label(found)
        self._visited = found
        self.changed.emit()
        self.visited.emit()

    def leave(self) -> None:
        if self._visited is not None:
            self._visited = None
            self.changed.emit()

    def add(self) -> None:
        """Label the object in view with its proposed points, and stay so that they can be moved."""
        found = self._visited
        assert found is not None
        self._session.document.apply(addition_edit(self._session.workspace, found))
        self._select_label(found)

    def toggle_dismissed(self) -> None:
        """Declare that the object in view needs no label, or take that back."""
        found = self._visited
        assert found is not None
        dismiss(self._session.workspace, found, self.status_in_view is ObjectStatus.OPEN)
        self._session.document.announce_change([found.image])

    def _select_label(self, found: UnlabelledObject) -> None:
        label = label_of(found, self._scene.instances)
        self._session.viewer.select((), None if label is None else label.key)

    def _leave_if_elsewhere(self) -> None:
        found = self._visited
        scene = self._scene
        if found is None:
            return
        is_on_its_label = scene.instance is label_of(found, scene.instances)
        if scene.image != found.image or (scene.selected and not is_on_its_label):
            self.leave()

    def _labels_changed(self, images: Collection[str]) -> None:
        for row in self._rows_read_in(images):
            self._statuses[row] = object_status(self._session.workspace, self.objects[row])
        if self.objects:
            self.changed.emit()

    def _return_to_reopened(self, images: Collection[str]) -> None:
        """After an undo has taken back one decision, go to that object again."""
        if len(images) != 1:
            return
        for row in self._rows_read_in(images):
            before = self._statuses.pop(row)
            if before is not ObjectStatus.OPEN and self.status(row) is ObjectStatus.OPEN:
                self.visit(row)

    def _rows_read_in(self, images: Collection[str]) -> list[int]:
        return [row for row in self._statuses if self.objects[row].image in images]
