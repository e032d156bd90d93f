"""How any part of the window tells the user something."""

from PySide6.QtCore import QObject, Signal

from landmark_studio.gui.widgets.notices import Notice, NoticeButton, NoticeLevel


class Messages(QObject):
    """Sends notices to the bar over the canvas. All but those of `tell` stay until closed."""

    posted = Signal(object)  # a Notice, in place of the one on show
    added = Signal(object)  # a Notice, below the one on show
    outdated = Signal(object)  # a Notice that is to go, if it is still on show
    offer_taken = Signal(str)  # the title of a button whose work the user has begun another way
    standing_offer_ended = Signal()  # it needs no answer any more

    def post(self, notice: Notice) -> None:
        self.posted.emit(notice)

    def add(self, notice: Notice) -> None:
        self.added.emit(notice)

    def tell(self, text: str) -> None:
        self.post(Notice(text))

    def offer(self, text: str, button: NoticeButton) -> None:
        self.post(Notice(text, NoticeLevel.OFFER, button))

    def warn(self, text: str, button: NoticeButton | None = None) -> None:
        self.post(Notice(text, NoticeLevel.WARNING, button))

    def complain(self, text: str, button: NoticeButton | None = None) -> None:
        self.post(Notice(text, NoticeLevel.ERROR, button))

    def withdraw(self, notice: Notice) -> None:
        self.outdated.emit(notice)

    def withdraw_offer(self, button_title: str) -> None:
        self.offer_taken.emit(button_title)

    def withdraw_standing_offer(self) -> None:
        self.standing_offer_ended.emit()
