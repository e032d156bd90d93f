"""Accepting proposals by the page: the user marks the bad ones, and accepts the rest."""

from collections.abc import Callable, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeySequence, QShortcut

from landmark_studio.assist.refining.machine_labels import Proposal
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.refining.page_grid import PageGrid
from landmark_studio.gui.features.refining.proposals import WaitingProposals
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import (
    ElidedLine,
    button,
    checkbox,
    choice,
    column,
    row,
)
from landmark_studio.gui.widgets.dialogs import Dialog
from landmark_studio.gui.widgets.notices import Notice, NoticeLevel
from landmark_studio.gui.widgets.preferences import recall, remember
from landmark_studio.labels import Edit
from landmark_studio.labels.differences import by_key
from landmark_studio.support.wording import counted

PAGE_SIZES = (8, 21, 40)
USUAL_PAGE_SIZE = 21  # three rows of seven fill a laptop's screen
HOW_TO = (
    "Click the bad ones; Enter accepts the rest. A square marks a weak point. "
    "Hold the right button to enlarge."
)


class TurnedPage(NamedTuple):
    """What is needed to take a page back."""

    proposals: Sequence[Proposal]
    is_bad: NDArray[np.bool_]
    has_undo_step: bool


class PageDialog(Dialog):
    """Deals page after page, and sets the bad proposals aside to be corrected in the canvas."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__("Accept by the Page", context.page)
        session = self._session = context.session
        self._waiting = context.get(WaitingProposals)
        self._turned: list[TurnedPage] = []
        self._accepted_count = 0
        self._aside_count = len(self._waiting.to_correct())
        self._warning = ""

        size = recall("page_size", USUAL_PAGE_SIZE)
        size = size if size in PAGE_SIZES else USUAL_PAGE_SIZE
        self.grid = PageGrid(session.images, session.workspace.scheme, size)
        self.grid.hides_doubtful = self._waiting.drops_doubtful
        self.about = ElidedLine()
        self.progress = ElidedLine(muted=True)
        sizes = {f"{each} to a page": each for each in PAGE_SIZES}
        self.size_choice = choice("Proposals on a page", sizes, self._resize_page)
        self.size_choice.setCurrentIndex(PAGE_SIZES.index(size))
        self.size_choice.setMinimumContentsLength(10)
        self.drop_doubtful = checkbox("Leave out doubtful points (?)", self._hide_doubtful)
        with QSignalBlocker(self.drop_doubtful):
            self.drop_doubtful.setChecked(self.grid.hides_doubtful)
        self.drop_doubtful.setToolTip("They become missing, as suits points that are hidden")
        self.start_early = button("Start With These", self._waiting.use_arrived)
        self.propose_anew = button("", self._propose_anew)
        self.mark_all = button("Mark All Bad", self.grid.mark_all)
        self.back = button("Undo Page", self._take_back)
        self.leave = button("", self.accept)
        self.accept_page = button("", self._accept_page)
        self._lay_out()

        keys = context.commands.actions
        self._bind(keys["accept"].shortcuts(), self.accept_page.click)
        self._bind(keys["undo"].shortcuts(), self.back.click)
        self._bind(keys["save"].shortcuts(), keys["save"].trigger)
        self._bind([QKeySequence(QKeySequence.StandardKey.SelectAll)], self.mark_all.click)
        self.grid.changed.connect(self._refresh)
        self.grid.pointed_at.connect(self._describe)
        self._waiting.changed.connect(self._queue_changed)
        session.jobs.changed.connect(self._refresh)
        session.predictor.updated.connect(self._use_first_model)
        session.messages.posted.connect(self._repeat_warning)
        self._deal()

    def done(self, result: int) -> None:
        self._waiting.put_aside(list(compress(self.grid.proposals, self.grid.is_bad)))
        self._waiting.changed.disconnect(self._queue_changed)
        self._session.jobs.changed.disconnect(self._refresh)
        self._session.predictor.updated.disconnect(self._use_first_model)
        super().done(result)

    def _lay_out(self) -> None:
        self.drop_doubtful.setVisible(self._session.workspace.source.holds_missing)
        header = row(self.about, self.propose_anew, self.drop_doubtful, self.size_choice)
        buttons = (self.start_early, self.mark_all, self.back, self.leave, self.accept_page)
        footer = row(self.progress, *buttons)
        for layout in (header, footer):
            layout.setStretch(0, 1)
        whole = column(header, self.grid, footer, margin=8)
        whole.setStretch(1, 1)
        self.setLayout(whole)
        self.accept_page.setDefault(True)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        parent = self.parentWidget()
        assert parent is not None
        self.setGeometry(parent.window().geometry())

    def _bind(self, keys: Sequence[QKeySequence], run: Callable[[], object]) -> None:
        # A key that is held down must not accept pages that nobody has seen.
        shortcut = QShortcut(self)
        shortcut.setAutoRepeat(False)
        shortcut.setKeys(list(keys))
        shortcut.activated.connect(run)

    # Pages

    def _deal(self) -> None:
        size = self.grid.page_size
        unchecked = self._waiting.unchecked(drop_doubtful=self.grid.hides_doubtful)
        proposals = list(islice(unchecked, 2 * size))
        if self._waiting.queue is not None:
            self.grid.doubtful_below = self._waiting.queue.labels.doubtful_below
        self.grid.show_page(proposals[:size], proposals[size:])
        self._refresh()

    def _queue_changed(self) -> None:
        """A page stays as it is while the user looks at it."""
        if self.grid.count:
            self._refresh()
        else:
            self._deal()

    def _accept_page(self) -> None:
        session = self._session
        queue = self._waiting.queue
        assert queue is not None
        proposals = self.grid.proposals
        is_bad = ~np.array(self.grid.is_good)
        good = list(compress(proposals, ~is_bad))
        edit = queue.acceptance(session.workspace, good, drop_doubtful=self.grid.hides_doubtful)
        self._warning = ""
        if edit.images and not session.document.apply(edit):
            return
        # One that had only doubtful points, and so would be left without any, is still there.
        is_bad |= [not _is_accepted(proposal, edit) for proposal in proposals]
        self._turned.append(TurnedPage(proposals, is_bad, has_undo_step=bool(edit.images)))
        self._waiting.put_aside(list(compress(proposals, is_bad)))
        self._count(is_bad, +1)
        self._deal()

    def _take_back(self) -> None:
        proposals, is_bad, has_undo_step = self._turned.pop()
        if has_undo_step:
            self._session.document.undo()
        self._waiting.take_back(list(compress(proposals, is_bad)))
        self._count(is_bad, -1)
        self.grid.page_size = max(self.grid.page_size, len(proposals))
        self.grid.show_page(proposals, self.grid.proposals)
        self.grid.is_bad[:] = is_bad
        self._refresh()

    def _count(self, is_bad: NDArray[np.bool_], sign: int) -> None:
        self._accepted_count += sign * int((~is_bad).sum())
        self._aside_count += sign * int(is_bad.sum())

    def _resize_page(self, size: int) -> None:
        remember("page_size", size)
        self.grid.page_size = size
        self._deal_again()

    def _hide_doubtful(self, hides: bool) -> None:
        self.grid.hides_doubtful = hides
        self._waiting.drops_doubtful = hides
        self._deal_again()

    def _deal_again(self) -> None:
        """Give up the page in view, but not what was marked on it."""
        bad = list(compress(self.grid.proposals, self.grid.is_bad))
        self._waiting.put_aside(bad)
        self._aside_count += len(bad)
        self._deal()

    def _use_first_model(self) -> None:
        """The dialog may have been opened while the set's first model was still learning."""
        waiting = self._waiting
        if not (waiting.arrived or waiting.job) and waiting.has_newer_model:
            self._propose_anew()

    def _propose_anew(self) -> None:
        self._turned.clear()
        self._aside_count = 0
        self.grid.show_page(())
        self._waiting.propose_anew()

    # What the dialog says

    def _refresh(self) -> None:
        grid = self.grid
        waiting = self._waiting
        is_free = not self._session.document.is_busy
        bad = int(grid.is_bad.sum())
        good = grid.count - bad
        to_correct = self._aside_count + bad
        self.accept_page.setText(f"Accept {good}" if good else "Next Page")
        self.accept_page.setEnabled(is_free and grid.count > 0 and grid.is_drawn)
        self.leave.setText(f"Correct {to_correct} Bad" if to_correct else "Close")
        self.mark_all.setEnabled(grid.count > 0)
        self.back.setEnabled(is_free and bool(self._turned))
        self.start_early.setVisible(bool(waiting.job and waiting.arrived and not grid.count))
        offer = "Use the Newer Model" if waiting.has_run_model else "Add the Model's Proposals"
        self.propose_anew.setText(offer)
        self.propose_anew.setVisible(waiting.job is None and waiting.has_newer_model)
        self.progress.set_text(self._progress_text())
        self._describe("")
        grid.empty_text = self._why_empty()
        grid.viewport().update()

    def _progress_text(self) -> str:
        queue = self._waiting.queue
        if queue is None:
            return ""
        left = max(len(queue) - self._aside_count, 0)
        so_far = " so far" if self._waiting.job else ""
        counts = f"{left:,} to check{so_far}, {self._accepted_count:,} accepted"
        source = queue.labels.name if queue is self._waiting.machine else "the model"
        return f"{counts} · from {source}"

    def _why_empty(self) -> str:
        waiting = self._waiting
        if waiting.job:
            return (
                f"The model is proposing: {len(waiting.arrived):,} so far.\n"
                "The least confident come first once it has seen all images."
            )
        if self._aside_count:
            return f"All are checked. {counted(self._aside_count, 'bad one')} left to correct."
        if self._accepted_count:
            return f"All are checked. {key_of('save')} saves them."
        if self._session.predictor.is_training:
            return "The model is learning from the labels. Its proposals will come here."
        return (
            "No proposals are waiting.\nThe model makes them for images without labels, once it "
            "has learned from a few.\nReview > Load Machine Labels takes another program's."
        )

    def _describe(self, text: str) -> None:
        self.about.set_text(text or self._warning or HOW_TO)

    def _repeat_warning(self, notice: Notice) -> None:
        """The window's own notices are behind this dialog."""
        if notice.level in (NoticeLevel.WARNING, NoticeLevel.ERROR):
            self._warning = notice.text
            self._describe("")


def _is_accepted(proposal: Proposal, edit: Edit) -> bool:
    after = by_key(edit.images.get(proposal.image, ())).get(proposal.instance.key)
    return after is not None and not after.proposed.any()
