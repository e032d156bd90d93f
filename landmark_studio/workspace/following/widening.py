"""Following a set whose label folder is now a wider one, as its unlabelled parts have joined it."""

from landmark_studio.workspace.journal import renaming
from landmark_studio.workspace.journal.conventions import schemes_by_scope
from landmark_studio.workspace.journalled_source import JournalledSource


def follow_widening(journalled: JournalledSource) -> None:
    """If the journal does not know this source, give it the rows of its labelled part."""
    journal = journalled.journal
    source = journalled.source
    if source.labelled_part is None:
        return
    old_name = f"{source.format}:{journal.relative(source.labelled_part)}"
    scopes = list(dict(schemes_by_scope(journal)))
    old_scopes = [scope for scope in scopes if scope.startswith(f"{old_name}:")]
    if old_scopes and not any(scope.startswith(f"{journalled.source_name}:") for scope in scopes):
        with journal.transaction():
            renaming.rename_source(journal, old_name, journalled.source_name, old_scopes)
        journalled.use(source)
