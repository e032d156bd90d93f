"""The journal's marks: review decisions and other notes, as JSON values by kind and key."""

import json
from typing import Any

from landmark_studio.workspace.journal.database import Journal


class MarkTable:
    """The marks of one scope, which all its windows share. `MarkKind` lists the kinds."""

    def __init__(self, journal: Journal, scope: str) -> None:
        self._journal = journal
        self._scope = scope

    def of_kind(self, kind: str) -> dict[str, Any]:
        """Return the marks of one kind by key, in the order in which they were set."""
        query = "SELECT key, value FROM marks WHERE view = ? AND kind = ? ORDER BY rowid"
        rows = self._journal.run(query, self._scope, kind)
        return {key: json.loads(value) for key, value in rows}

    def set(self, kind: str, key: str, value: Any) -> None:
        """Store a mark, or remove it if `value` is None."""
        journal = self._journal
        name = self._scope, kind, key
        with journal.transaction():
            journal.run("DELETE FROM marks WHERE view = ? AND kind = ? AND key = ?", *name)
            if value is not None:
                journal.run("INSERT INTO marks VALUES (?, ?, ?, ?)", *name, json.dumps(value))
