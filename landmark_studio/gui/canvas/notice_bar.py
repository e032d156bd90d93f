"""The bar that shows a session's messages over its canvas."""

from PySide6.QtCore import Qt

from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.widgets.notices import NoticeBar


def notice_bar_over(canvas: Canvas) -> NoticeBar:
    """Make the bar. It and the canvas's captions and image keep clear of each other."""
    bar = NoticeBar(canvas)
    messages = canvas.session.messages
    messages.posted.connect(bar.post)
    messages.added.connect(bar.add)
    messages.outdated.connect(bar.withdraw_notice)
    messages.offer_taken.connect(bar.withdraw_offer)
    messages.standing_offer_ended.connect(bar.withdraw_standing_offer)
    canvas.session.document.edited.connect(bar.withdraw_remark)

    bar.covered.connect(canvas.set_covered)
    bar.hints_covered.connect(canvas.set_hint_hidden)
    bar.room_wanted.connect(canvas.keep_top_clear)
    # Queued, since the canvas tells this while it paints.
    canvas.heading_placed.connect(bar.keep_below, Qt.ConnectionType.QueuedConnection)
    return bar
