"""How many images of the set BILBO helps and harms under the settings on trial."""

import threading
from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from landmark_studio.analysis.evaluation.diagnosis import BilboCases, Tally, tally
from landmark_studio.assist.debugging import bilbo_cases
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import Line, button, column, row
from landmark_studio.gui.widgets.ui_thread import Mailbox
from landmark_studio.locate import Settings
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.options import MarkKind

Question = tuple[tuple[BilboCases, ...], Settings]


class SetCounts(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.tally: Tally | None = None
        self._settings = Settings()
        self._given: Sequence[BilboCases] | None = None
        self._found: Sequence[BilboCases] = ()  # by MLLL
        self._found_for: object = None
        self._finding: Job | None = None
        self._problem = ""
        self._asked: Question | None = None
        self._is_tallying = False
        self._mailbox = mailbox = Mailbox()
        self.destroyed.connect(lambda: setattr(mailbox, "is_open", False))
        session.labels_changed.connect(self._outdate)
        self.summary = Line()
        self.helped = button("", lambda: self._visit("helped"))
        self.harmed = button("", lambda: self._visit("harmed"))
        for each in (self.helped, self.harmed):
            each.setToolTip("Go through these images, the largest change first")
        self.setLayout(column(self.summary, row(self.helped, self.harmed)))

    @property
    def is_settled(self) -> bool:
        return self._finding is None and not self._is_tallying

    def count(self, settings: Settings, cases: Sequence[BilboCases] | None) -> None:
        """Without `cases`, of MLLL's points."""
        if cases is not self._given:
            self.tally = None
        self._settings, self._given = settings, cases
        if cases is None:
            self._find_cases()
        self._ask()

    def pause(self) -> None:
        if self._finding:
            self._finding.cancel()
            self._outdate()

    def _outdate(self) -> None:
        self._found_for = None

    def _ask(self) -> None:
        cases = tuple(self._found if self._given is None else self._given)
        if not cases:
            self.tally = self._asked = None
        elif not self._is_tallying and self._asked != (cases, self._settings):
            # One at a time: a slider asks faster than a large set can answer.
            self._asked, self._is_tallying = (cases, self._settings), True
            threading.Thread(target=self._answer, args=self._asked).start()
        self._show()

    def _answer(self, cases: Sequence[BilboCases], settings: Settings) -> None:
        self._mailbox.post(self._arrive, tally(cases, settings))

    def _arrive(self, answer: Tally) -> None:
        self.tally, self._is_tallying = answer, False
        self._ask()

    def _find_cases(self) -> None:
        """Run MLLL over the set, when labels or model have changed and come to rest."""
        session, predictor = self._session, self._session.predictor
        marks = session.workspace.marks(MarkKind.SETTINGS)
        others = {name: marks[name] for name in marks if not name.startswith("bilbo")}
        wanted = predictor.models.choice, predictor.models.trained, others
        if wanted == self._found_for or self._finding or not predictor.is_settled:
            return

        def done(cases: Sequence[BilboCases], problem: object = "") -> None:
            self._found, self._problem = cases, str(problem)

        def failed(error: StudioError) -> None:
            done((), error)

        def ended() -> None:
            self._finding = None
            if self.isVisible():
                self.count(self._settings, self._given)

        self._found_for, self._problem = wanted, "The count was cancelled"
        self._finding = session.jobs.start(
            "Running MLLL over the set",
            bilbo_cases,
            WorkspaceAddress.to(session.workspace),
            predictor.models.choice,
            done=done,
            failed=failed,
            ended=ended,
        )

    def _visit(self, which: str) -> None:
        changes = getattr(self.tally, which)
        self._session.show_next_of(sorted(changes, key=lambda image: -changes[image]))

    def _show(self) -> None:
        counted = self.tally if self.tally and self.tally.gains else None
        if counted:
            whose = "MLLL" if self._given is None else "Predictions"
            text = f"{whose}, {len(counted.gains):,} images: "
            text += f"{counted.before:.2f} → {counted.after:.2f}%"
        elif not self.is_settled or (self._given is None and self._found_for is None):
            text = "Counting over the set…"
        else:
            text = self._problem or "No held-out labels to count on"
        self.summary.set_text(text)
        for widget, title in ((self.helped, "helped"), (self.harmed, "harmed")):
            count = len(getattr(counted, title)) if counted else 0
            widget.setText(f"{count:,} {title}" if counted else title.title())
            widget.setEnabled(count > 0)
