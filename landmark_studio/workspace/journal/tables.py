"""One view's part of the journal."""

from landmark_studio.workspace.journal.conventions import Frame, Frames
from landmark_studio.workspace.journal.database import Journal
from landmark_studio.workspace.journal.drafts import Drafts
from landmark_studio.workspace.journal.marks import Marks
from landmark_studio.workspace.journal.records import Records
from landmark_studio.workspace.journal.saves import Saves
from landmark_studio.workspace.journal.steps import Steps


class Store:
    """Instances go in and come out in `frame`. Whatever writes needs a transaction."""

    def __init__(self, journal: Journal, view: str, frame: Frame) -> None:
        self.frames = frames = Frames(journal, view, frame)
        self.drafts = Drafts(journal, view, frames)
        self.steps = Steps(journal, view, frames)
        self.records = Records(journal, view, frames)
        self.saves = Saves(journal, view, frames)
        self.marks = Marks(journal, view)
