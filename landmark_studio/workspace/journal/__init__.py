"""The journal: one SQLite file for a data set's unsaved edits, undo steps, marks and originals.

All SQL is in this package. A `Journal` (`database`) is the file and its transactions. One file
serves all the labels in its folder, so each row belongs to a *scope*: one label source with one
of its categories, named "format:path:category". `JournalTables` gives one scope's rows as Python
objects. Its `drafts` hold each window's unsaved changes, its `steps` the undo history, its
`records` what is needed to recognise edited records in the label files, its `saves` what each
save did, and its `marks` the review decisions. So an edit writes to `drafts`, `steps` and
`records` in one transaction, and a save writes to `saves` and `save_files` before it touches a
label file. Instances are stored as bytes (`blobs`), together with the origin and scheme that they
were made under (`conventions`).

The tables are defined in `migrations`, which also explains the words that only the SQL uses.
"""

from landmark_studio.workspace.journal.database import (
    FOLDER,
    JOURNAL_REACH,
    Journal,
    UncheckedJournal,
    is_writable,
)
from landmark_studio.workspace.journal.tables import JournalTables

__all__ = ["FOLDER", "JOURNAL_REACH", "Journal", "JournalTables", "UncheckedJournal", "is_writable"]
