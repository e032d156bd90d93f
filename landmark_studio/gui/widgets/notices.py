"""Messages that float over a widget: passing ones at its bottom, and the others at its top."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QFrame, QWidget

from landmark_studio.gui.widgets.advice import for_window
from landmark_studio.gui.widgets.controls import SPACING, button, label, row
from landmark_studio.gui.widgets.theme import ACCENT, ERROR, WARNING

# An informing notice stays for as long as it takes to read.
SECONDS_TO_NOTICE = 2
SECONDS_PER_LETTER = 0.07

TOP_MARGIN = 10
BOTTOM_MARGIN = 3
MAX_WIDTH = 760
PADDING = 36  # pixels of the bar's width that hold neither text nor button
STYLE_SHEET = """NoticeBar {{ background: palette(base); border: 1px solid {0};
    border-left: 5px solid {0}; border-radius: 4px }}"""


class NoticeLevel(Enum):
    """How urgent a notice is. Only INFO goes away by itself."""

    INFO = auto()
    OFFER = auto()
    WARNING = auto()
    ERROR = auto()


class NoticeButton(NamedTuple):
    """A button in a notice, which offers the next thing to do."""

    title: str
    run: Callable[[], object]


class Notice(NamedTuple):
    """A message to the user.

    One with a `refusal` is a standing offer: it gives way to any other notice, and comes back
    until the user has answered.
    """

    text: str
    level: NoticeLevel = NoticeLevel.INFO
    button: NoticeButton | None = None
    refusal: NoticeButton | None = None  # in place of Close


class NoticeBar(QFrame):
    """Shows the latest notice over another widget."""

    room_wanted = Signal(int)  # the height that a notice takes at the top, or 0 without one
    covered = Signal(QRect)  # the area of a notice that stays, which is empty without one
    hints_covered = Signal(bool)  # whether a passing notice lies on the line of hints

    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self.notice: Notice | None = None
        self._standing_offer: Notice | None = None
        self._over = over
        self._clear_top = 0
        self._text = label(wrap=True)
        self._action = button("", self._act)
        self._close = button("Close", self._refuse)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._dismiss)
        # Runs until the current event is handled, so that a remark on an edit may come before it.
        self._just_posted = QTimer(self, singleShot=True, interval=0)
        layout = row(self._text, self._action, self._close, margin=8)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        over.installEventFilter(self)
        self.hide()

    def post(self, notice: Notice) -> None:
        """Show a notice in place of the one before."""
        if notice.refusal is not None:
            self._standing_offer = notice
            if not self.isHidden():
                return
        self.notice = notice
        colour = {NoticeLevel.WARNING: WARNING, NoticeLevel.ERROR: ERROR}.get(notice.level, ACCENT)
        self.setStyleSheet(STYLE_SHEET.format(colour.name()))
        self._text.setText(for_window(notice.text))
        self._action.setText(notice.button.title if notice.button else "")
        self._action.setVisible(notice.button is not None)
        self._close.setText(notice.refusal.title if notice.refusal else "Close")
        self._close.setVisible(notice.level is not NoticeLevel.INFO)
        has_buttons = notice.button is not None or notice.level is not NoticeLevel.INFO
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, not has_buttons)
        self._just_posted.start()
        self._timer.stop()
        if notice.level is NoticeLevel.INFO:
            seconds = SECONDS_TO_NOTICE + SECONDS_PER_LETTER * len(notice.text)
            self._timer.start(round(1000 * seconds))
        self.show()
        self._place()

    def add(self, notice: Notice) -> None:
        """Post a notice without hiding the one on show, which keeps its button.

        A standing offer gives way, since it comes back by itself.
        """
        shown = self.notice
        if shown and not self.isHidden() and not shown.refusal:
            level = max(shown.level, notice.level, key=lambda level: level.value)
            notice = Notice(f"{shown.text}\n{notice.text}", level, shown.button or notice.button)
        self.post(notice)

    def keep_below(self, height: int) -> None:
        """Leave so many pixels at the top free, for a caption that must stay readable."""
        self._clear_top = height
        self._place()

    def withdraw_offer(self, button_title: str) -> None:
        """Hide the notice if it only offers this button, as the user has taken that way already."""
        notice = self.notice
        button = notice.button if notice and notice.level is NoticeLevel.OFFER else None
        if button and button.title == button_title:
            self._dismiss()

    def withdraw_notice(self, notice: Notice) -> None:
        if self.notice is notice and not self.isHidden():
            self._dismiss()

    def withdraw_remark(self) -> None:
        """Hide a passing remark, such as "Undone", which the user's next edit has outdated."""
        notice = self.notice
        is_remark = notice and notice.level is NoticeLevel.INFO and notice.button is None
        if notice and is_remark and not self._just_posted.isActive():
            self.withdraw_notice(notice)

    def withdraw_standing_offer(self) -> None:
        if self.notice is self._standing_offer:
            self.hide()
        self._standing_offer = None
        self._tell_of_place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def hideEvent(self, event: QHideEvent) -> None:
        if self.isHidden():  # and not just its window
            self._tell_of_place()

    def _act(self) -> None:
        self._dismiss(self.notice.button if self.notice else None)

    def _refuse(self) -> None:
        self._dismiss(self.notice.refusal if self.notice else None)

    def _dismiss(self, answer: NoticeButton | None = None) -> None:
        self.hide()
        if self.notice is self._standing_offer:
            self.withdraw_standing_offer()
        if answer is not None:
            answer.run()
        if self._standing_offer is not None:
            self.post(self._standing_offer)

    def _place(self) -> None:
        width = self._text.fontMetrics().horizontalAdvance(self._text.text()) + PADDING
        for widget in (self._action, self._close):
            if widget.isVisibleTo(self):
                width += widget.sizeHint().width() + SPACING
        width = min(width, self._over.width() - 24)
        if self._stays:
            width = min(width, MAX_WIDTH)
        height = self.heightForWidth(width)
        # The image must not move for a passing notice, so that takes the line of hints below it.
        at_bottom = self._over.height() - height - BOTTOM_MARGIN
        top = self._clear_top + TOP_MARGIN if self._stays else at_bottom
        self.setGeometry((self._over.width() - width) // 2, top, width, height)
        self._tell_of_place()

    @property
    def _stays(self) -> bool:
        return self.notice is not None and self.notice.level is not NoticeLevel.INFO

    def _tell_of_place(self) -> None:
        is_at_top = self._stays and not self.isHidden()
        self.covered.emit(self.geometry() if is_at_top else QRect())
        self.hints_covered.emit(not (self._stays or self.isHidden()))
        if is_at_top:
            self.room_wanted.emit(TOP_MARGIN + self.height())
        elif self._standing_offer is None:  # which would come back
            self.room_wanted.emit(0)
