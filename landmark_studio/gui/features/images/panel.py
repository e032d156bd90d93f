"""The image list, with search, filter and sort."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from PySide6.QtCore import QModelIndex, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QLineEdit, QTableView, QWidget

from landmark_studio.assist.survey import broken_images
from landmark_studio.gui.features.images.rows import ROW_HEIGHT, THUMBNAIL, ImageRows, RowPainter
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import Line, choice, column, row, table
from landmark_studio.gui.widgets.ui_thread import Soon
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.options import MarkKind

FILTERS = ("All images", "Labelled", "No labels", "Not saved", "Unconfirmed", "Left out", "Broken")
SORTS = ("File order", "Reversed", "Edited first")
REST_MS = 60  # thumbnails wait until the list stands still and the overlays are there


class ImagesPanel(QWidget):
    def __init__(self, session: Session, leave: Callable[[], None]) -> None:
        super().__init__()
        self._session = session
        self._broken: Collection[str] = ()
        self._rankings: dict[str, Mapping[str, float]] = {}
        self._pixel_ratio = 1.0
        self._thumbnails = Prefetcher(self._thumbnail, self._repaint, threads=1, spare=300)
        self.rows = ImageRows(session, self._thumbnails)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.filter = choice("Filter", {name: name for name in FILTERS}, self._filter_chosen)
        self.sort = choice("Sort", {name: name for name in SORTS}, lambda name: self._arrange())
        self.list = self._make_list()
        self.count = Line(muted=True)
        controls = column(self.search, row(self.filter, self.sort), margin=8)
        self.setLayout(column(controls, self.list, self.count))
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self._fetch_thumbnails)
        self.search.textChanged.connect(self._arrange)
        self.search.returnPressed.connect(leave)
        self._soon = Soon(self, self._follow)
        session.image_changed.connect(self._soon.request)
        session.images_reloaded.connect(self._forget_thumbnails)
        session.order_changed.connect(self._follow)
        session.labels_changed.connect(self._repaint)

    @property
    def is_settled(self) -> bool:
        return self._thumbnails.is_idle and not (self._rest.isActive() or self._soon.isActive())

    def stop(self) -> None:
        self._rest.stop()
        self._soon.stop()
        self._thumbnails.close()

    def offer_ranking(self, title: str, scores: Mapping[str, float]) -> None:
        """Add a sort order that puts the images with the highest scores first."""
        if title not in self._rankings:
            self.sort.addItem(title, title)
        self._rankings[title] = scores

    def _make_list(self) -> QTableView:
        # A table, because a list view lays out every row, which takes a second for 100,000.
        view = table("Images", self.rows, ROW_HEIGHT)
        view.setItemDelegate(RowPainter(self.rows))
        view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        view.horizontalHeader().hide()
        view.pressed.connect(self._row_chosen)
        view.selectionModel().currentChanged.connect(self._row_chosen)
        view.verticalScrollBar().valueChanged.connect(lambda: self._rest.start())
        view.verticalScrollBar().rangeChanged.connect(lambda: self._rest.start())
        return view

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid():
            self._session.show(self._session.order[index.row()], index.row())

    def _follow(self) -> None:
        session = self._session
        self.list.setCurrentIndex(self.rows.index(session.row))
        listed, total = len(session.order), len(session.workspace.images)
        text = f"{session.row + 1:,} of {listed:,}" + (
            f" (of {total:,} in all)" if listed < total else ""
        )
        self.count.set_text(f" {text}" if listed else " No match. Change search or filter.")
        self._rest.start()

    def _filter_chosen(self, name: str) -> None:
        def found(broken: Collection[str]) -> None:
            self._broken = broken
            self._arrange()

        if name == "Broken":
            self._session.start_task("Checking every file", broken_images, done=found)
        self._arrange()

    def _arrange(self) -> None:
        session = self._session
        images = self._filtered(self.filter.currentData())
        if text := self.search.text().strip().casefold():
            images = [image for image in images if text in image.casefold()]
        self.rows.beginResetModel()
        session.order = self._sorted(images, self.sort.currentData())
        self.rows.endResetModel()
        session.set_order(session.order)
        if session.row < 0 and session.order:
            session.show(session.order[0], 0)

    def _filtered(self, name: str) -> Sequence[str]:
        workspace = self._session.workspace

        def is_unconfirmed(image: str) -> bool:
            with suppress(StudioError):
                if image in workspace.touched:
                    return any(instance.proposed.any() for instance in workspace.instances(image))
            return False

        tests: dict[str, Callable[[str], bool]] = {
            "Labelled": workspace.has_labels,
            "No labels": lambda image: not workspace.has_labels(image),
            "Not saved": workspace.unsaved.__contains__,
            "Unconfirmed": is_unconfirmed,
            "Left out": workspace.marks(MarkKind.EXCLUDED).__contains__,
            "Broken": self._broken.__contains__,
        }
        return list(filter(tests[name], workspace.images)) if name in tests else workspace.images

    def _sorted(self, images: Sequence[str], name: str) -> Sequence[str]:
        if name == "File order":
            return images
        if name == "Reversed":
            return images[::-1]
        scores = self._rankings.get(name) or dict.fromkeys(self._session.workspace.touched, 1.0)
        return sorted(images, key=lambda image: -scores.get(image, 0))

    def _fetch_thumbnails(self) -> None:
        session = self._session
        if not (session.has_all_results or session.picture_error or session.is_settled):
            self._rest.start()
            return
        self._pixel_ratio = self.devicePixelRatioF()
        first = max(0, self.list.rowAt(0))
        self._thumbnails.want(self._session.order[first : first + self.height() // ROW_HEIGHT + 2])

    def _forget_thumbnails(self) -> None:
        self._thumbnails.forget()
        self._rest.start()

    def _thumbnail(self, image: str) -> QImage:
        picture = self._session.picture_of(image)
        thumbnail = picture.thumbnail(round(THUMBNAIL * self._pixel_ratio))
        thumbnail.setDevicePixelRatio(self._pixel_ratio)
        return thumbnail

    def _repaint(self, _: object) -> None:
        self.list.viewport().update()
