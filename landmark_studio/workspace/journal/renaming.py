"""Carrying all that the journal has over to the new name of a label file or an image."""

import json
from collections.abc import Callable, Collection, Mapping

from landmark_studio.workspace.journal.database import Journal

_DRAFTS = "SELECT id FROM drafts WHERE view = ?"
_STEPS = f"SELECT id FROM steps WHERE draft IN ({_DRAFTS})"
_SAVES = "SELECT id FROM saves WHERE view = ?"
_BY_IMAGE = {
    "changes": f"draft IN ({_DRAFTS})",
    "step_changes": f"step IN ({_STEPS})",
    "save_images": f"save IN ({_SAVES})",
    "save_records": f"save IN ({_SAVES})",
    "rosters": "view = ?",
    "records": "view = ?",
    "stranded": "view = ?",
}


def rename_source(journal: Journal, old: str, new: str, views: Collection[str]) -> None:
    """`views` are those of the old source, whose name they start with."""
    for table in "frames", "drafts", "marks", "rosters", "records", "stranded", "saves":
        rows = [(new + view.removeprefix(old), view) for view in views]
        journal.run_many(f"UPDATE OR REPLACE {table} SET view = ? WHERE view = ?", rows)
    journal.run("UPDATE saves SET source = ? WHERE source = ?", new, old)


def rename_images(
    journal: Journal, view: str, names: Mapping[str, str], marks: Collection[str]
) -> None:
    """All at once, so that two may swap. `marks` are the kinds whose keys are images."""
    journal.run("CREATE TEMP TABLE renamed (old PRIMARY KEY, new)")
    columns = [(table, "image", where) for table, where in _BY_IMAGE.items()]
    kinds = ", ".join(f"'{kind}'" for kind in marks)
    columns.append(("marks", "key", f"kind IN ({kinds}) AND view = ?"))
    columns.append(("step_marks", "key", f"kind IN ({kinds}) AND step IN ({_STEPS})"))
    between = {old: f"/{number}" for number, old in enumerate(names)}  # no image has such a name
    for step in between, {between[old]: new for old, new in names.items()}:
        journal.run("DELETE FROM renamed")
        journal.run_many("INSERT INTO renamed VALUES (?, ?)", step.items())
        for table, column, where in columns:
            new = f"(SELECT renamed.new FROM renamed WHERE renamed.old = {table}.{column})"
            is_renamed = f"{column} IN (SELECT renamed.old FROM renamed)"
            journal.run(
                f"UPDATE OR REPLACE {table} SET {column} = {new} WHERE {is_renamed} AND {where}",
                view,
            )
    journal.run("DROP TABLE renamed")


def rename_files(journal: Journal, source: str, new_name: Callable[[str], str]) -> None:
    """The label files in the saves of this source."""
    of_source = "save IN (SELECT id FROM saves WHERE source = ?)"
    rows = journal.run(f"SELECT path, rowid FROM save_files WHERE {of_source}", source)
    renamed = [(new_name(path), row) for path, row in rows if new_name(path) != path]
    update = "UPDATE OR REPLACE save_files SET path = ? WHERE rowid = ?"
    journal.run_many(update, [(f"/{row}", row) for _, row in renamed])
    journal.run_many(update, renamed)
    rows = journal.run(f"SELECT files, rowid FROM save_images WHERE {of_source}", source)
    lists = [(json.dumps([*map(new_name, json.loads(files))]), row) for files, row in rows]
    journal.run_many("UPDATE save_images SET files = ? WHERE rowid = ?", lists)
