"""The rows of the image list. Only those in view are ever looked at."""

from dataclasses import dataclass

from PySide6.QtCore import QAbstractListModel, QRect, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import Index, tooltip
from landmark_studio.gui.widgets.theme import ACCENT, ERROR, WARNING
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import readable
from landmark_studio.workspace.options import MarkKind

THUMBNAIL = 46
ROW_HEIGHT = THUMBNAIL + 8


@dataclass(frozen=True)
class Status:
    text: str
    colour: QColor | None = None
    detail: str = ""


def label_status(session: Session, image: str) -> Status:
    workspace = session.workspace
    try:
        instances = workspace.instances(image)
    except StudioError as error:
        return Status("Broken labels", ERROR, str(error))
    if image in workspace.unsaved:
        return Status("Edited, not saved", WARNING)
    if any(instance.proposed.any() for instance in instances):
        return Status("Unconfirmed")
    if image in workspace.marks(MarkKind.EXCLUDED):
        return Status("Left out of training")
    if not instances:
        return Status("No labels")
    placed, wanted = sum(i.present.sum() for i in instances), len(session.scheme) * len(instances)
    if placed < wanted:
        return Status(f"{placed} of {wanted} points")
    return Status("Labelled" if len(instances) == 1 else f"{len(instances)} instances")


class ImageRows(QAbstractListModel):
    def __init__(self, session: Session, thumbnails: Prefetcher[str, QImage]) -> None:
        super().__init__()
        self.session, self.thumbnails = session, thumbnails
        self._statuses: dict[str, Status] = {}
        session.labels_changed.connect(self.forget_statuses)

    def forget_statuses(self) -> None:
        self._statuses.clear()

    def status(self, image: str) -> Status:
        if isinstance(error := self.thumbnails.get(image), StudioError):
            return Status("Broken image", ERROR, str(error))
        if image not in self._statuses:
            if len(self._statuses) > 200:
                self._statuses.clear()
            self._statuses[image] = label_status(self.session, image)
        return self._statuses[image]

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.session.order)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        image = self.session.order[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(readable(f"{image}\n{self.status(image).detail}".strip()))
        return readable(image) if role == Qt.ItemDataRole.DisplayRole else None


class RowPainter(QStyledItemDelegate):
    def __init__(self, rows: ImageRows) -> None:
        super().__init__(rows)
        self._rows = rows

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        image = self._rows.session.order[index.row()]
        status, rect, palette = self._rows.status(image), option.rect, option.palette
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, palette.base())
            painter.fillRect(rect, QColor(ACCENT.red(), ACCENT.green(), ACCENT.blue(), 60))
            painter.fillRect(rect.x(), rect.y(), 3, rect.height(), ACCENT)
        well = QRect(rect.x() + 8, rect.y() + 4, THUMBNAIL, THUMBNAIL)
        if isinstance(thumbnail := self._rows.thumbnails.get(image), QImage):
            target = QRect(well.topLeft(), thumbnail.deviceIndependentSize().toSize())
            target.moveCenter(well.center())
            painter.drawImage(target.topLeft(), thumbnail)
        else:
            painter.fillRect(well, palette.midlight())
        left, middle = well.right() + 10, rect.center().y()
        name = option.fontMetrics.elidedText(
            readable(image), Qt.TextElideMode.ElideLeft, rect.right() - left - 4
        )
        painter.setPen(palette.text().color())
        painter.drawText(left, middle - 3, name)
        painter.setPen(status.colour or palette.placeholderText().color())
        painter.drawText(left, middle + option.fontMetrics.ascent() + 2, status.text)
