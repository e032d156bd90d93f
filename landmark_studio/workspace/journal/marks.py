"""Review decisions and other notes on a view, as JSON values by kind and key."""

import json
from typing import Any

from landmark_studio.workspace.journal.database import Journal


class Marks:
    def __init__(self, journal: Journal, view: str) -> None:
        self._journal, self._view = journal, view

    def of_kind(self, kind: str) -> dict[str, Any]:
        """In the order in which they were set."""
        query = "SELECT key, value FROM marks WHERE view = ? AND kind = ? ORDER BY rowid"
        return {key: json.loads(value) for key, value in self._journal.run(query, self._view, kind)}

    def set(self, kind: str, key: str, value: Any) -> None:
        """None removes it."""
        journal, row = self._journal, (self._view, kind, key)
        with journal.transaction():
            journal.run("DELETE FROM marks WHERE view = ? AND kind = ? AND key = ?", *row)
            if value is not None:
                journal.run("INSERT INTO marks VALUES (?, ?, ?, ?)", *row, json.dumps(value))
