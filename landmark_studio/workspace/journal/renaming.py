"""Carrying all that the journal has over to the new name of a label file or an image."""

import json
from collections.abc import Callable, Collection, Mapping

from landmark_studio.workspace.journal.database import Journal

_TABLES_WITH_SCOPE = ("frames", "drafts", "marks", "rosters", "records", "stranded", "saves")

_DRAFTS = "SELECT id FROM drafts WHERE view = ?"
_STEPS = f"SELECT id FROM steps WHERE draft IN ({_DRAFTS})"
_SAVES = "SELECT id FROM saves WHERE view = ?"
# Each table that has a column `image`, with the condition that picks the rows of one scope.
_TABLES_WITH_IMAGE = {
    "changes": f"draft IN ({_DRAFTS})",
    "step_changes": f"step IN ({_STEPS})",
    "save_images": f"save IN ({_SAVES})",
    "save_records": f"save IN ({_SAVES})",
    "rosters": "view = ?",
    "records": "view = ?",
    "stranded": "view = ?",
}


def rename_source(journal: Journal, old: str, new: str, scopes: Collection[str]) -> None:
    """Rename a label source and its `scopes`, whose names start with that of the source."""
    rows = [(new + scope.removeprefix(old), scope) for scope in scopes]
    for table in _TABLES_WITH_SCOPE:
        journal.run_many(f"UPDATE OR REPLACE {table} SET view = ? WHERE view = ?", rows)
    journal.run("UPDATE saves SET source = ? WHERE source = ?", new, old)


def rename_images(
    journal: Journal, scope: str, names: Mapping[str, str], mark_kinds: Collection[str]
) -> None:
    """Rename images from the keys of `names` to its values. Two images may swap their names.

    `mark_kinds` are the kinds of mark whose keys are images.
    """
    journal.run("CREATE TEMP TABLE renamed (old PRIMARY KEY, new)")
    columns = [(table, "image", where) for table, where in _TABLES_WITH_IMAGE.items()]
    kinds = ", ".join(f"'{kind}'" for kind in mark_kinds)
    columns.append(("marks", "key", f"kind IN ({kinds}) AND view = ?"))
    columns.append(("step_marks", "key", f"kind IN ({kinds}) AND step IN ({_STEPS})"))
    # Going by way of names that no image has keeps a swap from colliding.
    to_temporary = {old: f"/{number}" for number, old in enumerate(names)}
    from_temporary = {to_temporary[old]: new for old, new in names.items()}
    for renames in to_temporary, from_temporary:
        journal.run("DELETE FROM renamed")
        journal.run_many("INSERT INTO renamed VALUES (?, ?)", renames.items())
        for table, column, where in columns:
            new = f"(SELECT renamed.new FROM renamed WHERE renamed.old = {table}.{column})"
            is_renamed = f"{column} IN (SELECT renamed.old FROM renamed)"
            journal.run(
                f"UPDATE OR REPLACE {table} SET {column} = {new} WHERE {is_renamed} AND {where}",
                scope,
            )
    journal.run("DROP TABLE renamed")


def rename_files(journal: Journal, source: str, new_name: Callable[[str], str]) -> None:
    """Rename the label files in the saves of this source, so that those can still be restored."""
    of_source = "save IN (SELECT id FROM saves WHERE source = ?)"
    rows = journal.run(f"SELECT path, rowid FROM save_files WHERE {of_source}", source)
    renamed = [(new_name(path), row) for path, row in rows if new_name(path) != path]
    update = "UPDATE OR REPLACE save_files SET path = ? WHERE rowid = ?"
    journal.run_many(update, [(f"/{row}", row) for _, row in renamed])  # in case two swap
    journal.run_many(update, renamed)

    lists = []
    for files, row in journal.run(
        f"SELECT files, rowid FROM save_images WHERE {of_source}", source
    ):
        names = [new_name(name) for name in json.loads(files)]
        lists.append((json.dumps(names), row))
    journal.run_many("UPDATE save_images SET files = ? WHERE rowid = ?", lists)
