"""The journal's record of a save that changes the scheme, and ending one that was cut short."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from landmark_studio.labels import Scheme
from landmark_studio.labels.scheme import old_indices
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import remove_leftovers
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.workspace.journal import Journal, JournalTables, save_files
from landmark_studio.workspace.journal.conventions import Convention, removed_name
from landmark_studio.workspace.journal.saves import delete_save, scope_of
from landmark_studio.workspace.save.originals import FileChange, read_content, write_content
from landmark_studio.workspace.stored_scheme import SAVE_MARK, StoredScheme, save_marks


class Phase(StrEnum):
    WRITING = "writing"
    WRITTEN = "written"
    ABANDONING = "abandoning"  # the writing failed, and the files are being put back
    RESTORING = "restoring"


@dataclass(frozen=True)
class SchemeSave:
    """What one save does to the scheme. What it does to the files is in the save's own rows."""

    journal: Journal
    number: int
    before: StoredScheme
    after: StoredScheme
    renamed: dict[str, str]
    removed: list[str]
    added: list[str]
    phase: Phase = Phase.WRITING

    @classmethod
    def all(cls, journal: Journal) -> dict[int, SchemeSave]:
        saves = {}
        for key, data in save_marks(journal).of_kind(SAVE_MARK).items():
            before, after = (StoredScheme.from_json(data[when]) for when in ("before", "after"))
            names = data["renamed"], data["removed"], data["added"]
            saves[int(key)] = cls(journal, int(key), before, after, *names, Phase(data["phase"]))
        return saves

    def enter(self, phase: Phase) -> SchemeSave:
        """Journal that the save is in this phase."""
        names = {"renamed": self.renamed, "removed": self.removed, "added": self.added}
        data = {"before": self.before.to_json(), "after": self.after.to_json(), "phase": phase}
        save_marks(self.journal).set(SAVE_MARK, str(self.number), data | names)
        return replace(self, phase=phase)

    def write_files(self, progress: Progress) -> list[str]:
        """Give the files their new content. Returns those that another program has changed."""
        changed_by_others = []
        changes = FileChange.of_save(self.journal, self.number)
        for change in with_progress(changes, "Saving", progress):
            content = read_content(change.path)
            if change.is_new(content):
                continue
            if change.is_old(content):
                write_content(change.path, change.new_from(content))
            else:
                changed_by_others.append(change.name)
        return changed_by_others

    def put_files_back(self) -> None:
        for change in FileChange.of_save(self.journal, self.number):
            content = read_content(change.path)
            if change.is_new(content):
                change.put_back(change.old_from(content))

    def adopt(self) -> None:
        """Let the journal go by the new scheme, once the files have it."""
        removed = {name: removed_name(name, self.number) for name in self.removed}
        with self.journal.transaction():
            tables = self._tables()
            self._follow(tables, self.before.scheme, self.renamed | removed)
            self.after.store(tables.marks)
            if not tables.saves.files_by_image(self.number):  # else its draft reads them back
                tables.saves.end(self.number)
            self.enter(Phase.WRITTEN)

    def take_back(self) -> None:
        """Let the journal go by the old scheme, once the files have it again."""
        names = {new: old for old, new in self.renamed.items()}
        names |= {removed_name(name, self.number): name for name in self.removed}
        names |= {name: removed_name(name, self.number) for name in self.added}
        with self.journal.transaction():
            if self.phase is Phase.RESTORING:
                tables = self._tables()
                self._follow(tables, self.after.scheme, names)
                self.before.store(tables.marks)
            save_marks(self.journal).set(SAVE_MARK, str(self.number), None)

    def abandon(self) -> None:
        """Put the files back, and drop the save."""
        self.put_files_back()
        with self.journal.transaction():
            self.take_back()
            delete_save(self.journal, self.number)

    def _follow(self, tables: JournalTables, old: Scheme, names: dict[str, str]) -> None:
        tables.conventions.follow_scheme(old, names)
        if save_files.of_save(self.journal, self.number):
            tables.saves.forget_texts()  # or an undo would put text of one scheme into another

    def _tables(self) -> JournalTables:
        scope = scope_of(self.journal, self.number)
        return JournalTables(self.journal, scope, Convention(0, self.after.scheme))


def scheme_saves_in(journal: Journal, scope: str) -> list[SchemeSave]:
    """Return the changes of scheme in one scope, oldest first."""
    of_all_scopes = sorted(SchemeSave.all(journal).items())
    return [save for number, save in of_all_scopes if scope_of(journal, number) == scope]


def indices_among(
    journal: Journal, scope: str, earlier: Sequence[str], now: Sequence[str]
) -> list[int]:
    """As `old_indices`, but by the changes of scheme that the journal has seen since `earlier`.

    Names alone cannot tell a landmark that was renamed from one that took another's place.
    """
    names = list(earlier)
    saves = scheme_saves_in(journal, scope)
    starts = [at for at, save in enumerate(saves) if list(save.before.scheme.names) == names]
    indices = list(range(len(names)))
    for save in saves[starts[-1] :] if starts and names != list(now) else ():
        before = save.before.scheme.names
        index_of = {
            save.renamed.get(name, name): indices[old]
            for name, old in zip(before, old_indices(names, before), strict=True)
            if old >= 0 and name not in save.removed
        }
        names = list(save.after.scheme.names)
        indices = [index_of.get(name, -1) for name in names]
    return [indices[old] if old >= 0 else -1 for old in old_indices(names, now)]


def finish_scheme_saves(journal: Journal) -> bool:
    """End each change of scheme, or restoring of one, that was cut short. Returns if there was."""
    if not _unfinished(journal):
        return False
    if journal.is_copy:
        raise StudioError(
            f"{journal.root}: a change of its scheme is under way or was cut short; "
            "opening the set in the window finishes it, and `restore` takes it back"
        )
    with journal.save_lock(silent):
        for save in _unfinished(journal):
            _remove_leftovers(save)
            if save.phase is Phase.WRITING:
                save.write_files(silent)
                save.adopt()
            else:
                save.abandon()
    return True


def _unfinished(journal: Journal) -> list[SchemeSave]:
    return [save for save in SchemeSave.all(journal).values() if save.phase is not Phase.WRITTEN]


def _remove_leftovers(save: SchemeSave) -> None:
    """Files are written in order, so a kill can leave a temporary one only where that stopped."""
    for change in FileChange.of_save(save.journal, save.number):
        if change.is_new(read_content(change.path)) != (save.phase is Phase.WRITING):
            remove_leftovers(change.path)
            return
