"""Messages that float over a widget, and so never shift what the user is aiming at."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from landmark_studio.gui.session.session import Notice
from landmark_studio.gui.widgets.controls import button, label, row
from landmark_studio.gui.widgets.theme import ACCENT, ERROR, WARNING

SECONDS_PER_LETTER = 0.07
LOOK = """NoticeBar {{ background: palette(base); border: 1px solid {0};
    border-left: 5px solid {0}; border-radius: 4px }}"""


class NoticeBar(QFrame):
    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self.notice: Notice | None = None
        self._over = over
        self._text = label(wrap=True)
        self._action = button("", self._act)
        self._close = button("Close", self.hide)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.hide)
        layout = row(self._text, self._action, self._close, margin=8)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        over.installEventFilter(self)
        self.hide()

    def post(self, notice: Notice) -> None:
        self.notice = notice
        colour = {"info": ACCENT, "offer": ACCENT, "warning": WARNING, "error": ERROR}[notice.level]
        self.setStyleSheet(LOOK.format(colour.name()))
        self._text.setText(notice.text)
        self._action.setText(notice.action[0] if notice.action else "")
        self._action.setVisible(notice.action is not None)
        self._close.setVisible(notice.level != "info")
        self._timer.stop()
        if notice.level == "info":
            self._timer.start(round(1000 * (2 + SECONDS_PER_LETTER * len(notice.text))))
        self.show()
        self._place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _act(self) -> None:
        self.hide()
        if self.notice and self.notice.action:
            self.notice.action[1]()

    def _place(self) -> None:
        buttons = sum(
            b.sizeHint().width() + 6 for b in (self._action, self._close) if b.isVisibleTo(self)
        )
        natural = self._text.fontMetrics().horizontalAdvance(self._text.text()) + buttons + 36
        width = min(natural, self._over.width() - 24, 760)
        self.setGeometry((self._over.width() - width) // 2, 10, width, self.heightForWidth(width))
