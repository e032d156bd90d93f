"""The SQLite file that holds unsaved edits, undo steps, review decisions and originals.

All SQL is in this package. A *view* is one label source with one of its categories, and a *draft*
is one window's work on a view.
"""

from landmark_studio.workspace.journal.database import FOLDER, Glance, Journal, is_writable
from landmark_studio.workspace.journal.tables import Store

__all__ = ["FOLDER", "Glance", "Journal", "Store", "is_writable"]
