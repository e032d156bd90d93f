"""One progress bar for a whole audit, whose many steps each count from zero."""

from landmark_studio.analysis.audit.report import FITTING_STAGE, SEARCH_STAGE
from landmark_studio.support.progress import Progress

WHOLE = 1000
# Where the last steps end on the bar. How many steps the training takes is not known ahead, so
# each of those gets a share of what is left of the training's part.
STEP_ENDS = {FITTING_STAGE: 0.85, SEARCH_STAGE: 0.98}
TRAINING_END = 0.7
STEP_SHARE = 0.1


class AuditProgress:
    """A `Progress` that passes on how far the whole audit has come. That never goes back."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._stage = ""
        self._start = 0.0  # of the present step
        self._reached = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self._stage = stage
            self._start = self._reached
        end = STEP_ENDS.get(stage, self._start + STEP_SHARE * (TRAINING_END - self._start))
        share = done / total if total else 0
        self._reached = max(self._reached, self._start + share * (end - self._start))
        self._progress(stage, round(self._reached * WHOLE), WHOLE)
