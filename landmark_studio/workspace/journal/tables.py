"""The journal's tables, as seen by one label source."""

from landmark_studio.workspace.journal.conventions import Convention, ConventionTable
from landmark_studio.workspace.journal.database import Journal
from landmark_studio.workspace.journal.drafts import DraftTable
from landmark_studio.workspace.journal.marks import MarkTable
from landmark_studio.workspace.journal.records import RecordTable
from landmark_studio.workspace.journal.saves import SaveTable
from landmark_studio.workspace.journal.steps import StepTable


class JournalTables:
    """The rows of one scope. Instances go in and come out in the origin and scheme `convention`.

    Call the methods that write inside a `Journal.transaction`.
    """

    def __init__(self, journal: Journal, scope: str, convention: Convention) -> None:
        self.conventions = ConventionTable(journal, scope, convention)
        self.drafts = DraftTable(journal, scope, self.conventions)
        self.steps = StepTable(journal, scope, self.conventions)
        self.records = RecordTable(journal, scope, self.conventions)
        self.saves = SaveTable(journal, scope, self.conventions)
        self.marks = MarkTable(journal, scope)
