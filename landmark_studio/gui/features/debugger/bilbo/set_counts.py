"""How many images of the whole set BILBO helps and harms, under the settings on trial."""

import threading
from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QWidget

from landmark_studio.analysis.evaluation.diagnosis import BilboCases, BilboEffect, bilbo_effect
from landmark_studio.assist.bilbo_cases import bilbo_cases
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import ElidedLine, button, column, row
from landmark_studio.gui.widgets.ui_thread import Mailbox
from landmark_studio.locate import Settings
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.options import MarkKind


class SetCounts(QWidget):
    """Shows the counts, with buttons that go through the helped and the harmed images.

    Counting has two stages. A slow job finds the cases: MLLL's points for the labelled objects.
    A thread then tallies what BILBO makes of them, again for each change of the settings.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.tally: BilboEffect | None = None
        self._session = session
        self._settings = Settings()
        self._loaded_cases: Sequence[BilboCases] | None = None  # these take the place of MLLL's
        self._mlll_cases: Sequence[BilboCases] = ()
        self._mlll_cases_for: object = None  # the models and settings that found them
        self._finding: Job | None = None
        self._problem = ""
        self._tallied_for: object = None  # the cases and settings of the latest tally
        self._is_tallying = False
        mailbox = Mailbox()
        self._mailbox = mailbox
        self.destroyed.connect(lambda: mailbox.close())
        session.document.labels_changed.connect(self._outdate_cases)
        self.summary = ElidedLine()
        self.helped = button("", self._visit_helped)
        self.harmed = button("", self._visit_harmed)
        for widget in (self.helped, self.harmed):
            widget.setToolTip("Go through these images, the largest change first")
        self.setLayout(column(self.summary, row(self.helped, self.harmed)))

    @property
    def is_settled(self) -> bool:
        return self._finding is None and not self._is_tallying

    def count(self, settings: Settings, loaded_cases: Sequence[BilboCases] | None) -> None:
        """Count under these settings, for loaded predictions or with None for MLLL's points."""
        if loaded_cases is not self._loaded_cases:
            self.tally = None
        self._settings = settings
        self._loaded_cases = loaded_cases
        if loaded_cases is None:
            self._find_cases()
        self._start_tally()

    def pause(self) -> None:
        """Stop the search for cases, until the next call of `count`."""
        if self._finding:
            self._finding.cancel()
            self._outdate_cases()

    def _outdate_cases(self) -> None:
        self._mlll_cases_for = None

    def _find_cases(self) -> None:
        """Run MLLL over the set, if labels or model have changed and have come to rest."""
        session = self._session
        models = session.predictor.models
        stored = session.workspace.marks(MarkKind.SETTINGS)
        other_settings = {name: stored[name] for name in stored if not name.startswith("bilbo")}
        wanted = (models.choice, models.trained, other_settings)
        if wanted == self._mlll_cases_for or self._finding or not session.predictor.is_settled:
            return

        def done(cases: Sequence[BilboCases]) -> None:
            self._mlll_cases = cases
            self._problem = ""

        def failed(error: StudioError) -> None:
            self._mlll_cases = ()
            self._problem = str(error)

        def ended() -> None:
            self._finding = None
            if self.isVisible():
                self.count(self._settings, self._loaded_cases)

        self._mlll_cases_for = wanted
        self._problem = "The count was cancelled"  # unless `done` or `failed` is called
        self._finding = session.jobs.start(
            "Running MLLL over the set",
            bilbo_cases,
            WorkspaceAddress.to(session.workspace),
            models.choice,
            done=done,
            failed=failed,
            ended=ended,
        )

    def _start_tally(self) -> None:
        cases = tuple(self._mlll_cases if self._loaded_cases is None else self._loaded_cases)
        if not cases:
            self.tally = None
            self._tallied_for = None
        elif not self._is_tallying and self._tallied_for != (cases, self._settings):
            # One at a time: a slider asks faster than a large set can answer.
            self._tallied_for = (cases, self._settings)
            self._is_tallying = True
            threading.Thread(target=self._run_tally, args=(cases, self._settings)).start()
        self._show()

    def _run_tally(self, cases: Sequence[BilboCases], settings: Settings) -> None:
        self._mailbox.post(self._tally_arrived, bilbo_effect(cases, settings))

    def _tally_arrived(self, answer: BilboEffect) -> None:
        self.tally = answer
        self._is_tallying = False
        self._start_tally()  # the settings may have moved on meanwhile

    def _visit_helped(self) -> None:
        if self.tally:
            self._visit(self.tally.helped)

    def _visit_harmed(self) -> None:
        if self.tally:
            self._visit(self.tally.harmed)

    def _visit(self, changes: Mapping[str, float]) -> None:
        self._session.viewer.show_next_of(sorted(changes, key=lambda image: -changes[image]))

    def _show(self) -> None:
        result = self.tally
        if result and result.gains:
            whose = "MLLL" if self._loaded_cases is None else "Predictions"
            errors = f"{result.before:.2f} → {result.after:.2f}%"
            self.summary.set_text(f"{whose}, {len(result.gains):,} images: {errors}")
            self.helped.setText(f"{len(result.helped):,} helped")
            self.harmed.setText(f"{len(result.harmed):,} harmed")
            self.helped.setEnabled(bool(result.helped))
            self.harmed.setEnabled(bool(result.harmed))
            return
        is_search_due = self._loaded_cases is None and self._mlll_cases_for is None
        if is_search_due or not self.is_settled:
            self.summary.set_text("Counting over the set…")
        else:
            self.summary.set_text(self._problem or "No held-out labels to count on")
        self.helped.setText("Helped")
        self.harmed.setText("Harmed")
        self.helped.setEnabled(False)
        self.harmed.setEnabled(False)
