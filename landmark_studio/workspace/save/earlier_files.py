"""Giving a file its earlier bytes, where a save takes all its labels back to what they were then.

This covers what belongs to no record: a header, the end of the last line, the file itself.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from landmark_studio.labels import Instance
from landmark_studio.labels.differences import changed_points, edited_fields
from landmark_studio.workspace.journalled_source import JournalledSource
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.save.image_saves import ImageSave
from landmark_studio.workspace.save.originals import Content, FileChange, read_content
from landmark_studio.workspace.stored_scheme import SAVE_MARK, save_marks

_Labels = dict[tuple[str, int], Instance | None]
"""Instances by image and key. None is one that is not in the file."""


class _PastSave(NamedTuple):
    change: FileChange
    had_wanted_labels: bool  # whether, before it, the file had the labels that are now to be saved


def earlier_contents(
    journalled: JournalledSource, image_saves: Sequence[ImageSave], planned: Mapping[Path, Content]
) -> dict[Path, Content]:
    """Return the earlier content of each `planned` file that once had the labels now to be saved.

    The oldest such version is taken, but none from before another program changed the file,
    or from before a change of scheme.
    """
    source = journalled.source
    if source.has_file_per_instance:  # the record's own text is the whole file
        return {}
    if journalled.tables.marks.of_kind(MarkKind.TRACKS_IN_FILE):
        return {}  # equal labels do not mean that the predictions had the same tracks
    wanted_by_file: dict[Path, _Labels] = {}
    for image_save in image_saves:
        labels = {(image_save.image, record.key): record.new for record in image_save.records}
        for path in source.label_files(image_save.image):
            if path in planned:
                wanted_by_file.setdefault(path, {}).update(labels)
    contents = {}
    for path, wanted in wanted_by_file.items():
        past_saves = _saves_back_to(journalled, path, wanted)
        if not past_saves:
            continue
        content = read_content(path)
        for change, had_wanted_labels in past_saves:
            if not change.is_new(content):  # another program came in between
                break
            content = change.old_from(content)
            if had_wanted_labels:
                contents[path] = content
    return contents


def _saves_back_to(journalled: JournalledSource, path: Path, wanted: _Labels) -> list[_PastSave]:
    """Return the file's saves, newest first, back to the first time it had the `wanted` labels.

    The list is empty if it never had them.
    """
    saves = journalled.tables.saves
    name = journalled.journal.relative(path)
    for (image, key), label in wanted.items():  # a shortcut; mostly the first label settles it
        if not any(_is_equal(record.old, label) for record in saves.history(image, key)):
            return []
    goal = dict(wanted)  # grows by the records that only earlier saves have changed
    differing = set(wanted)
    past_saves = []
    of_scheme = save_marks(journalled.journal).of_kind(SAVE_MARK)
    for change in FileChange.of_file(journalled.journal, name):
        if not saves.is_in_scope(change.save) or str(change.save) in of_scheme:
            break
        for image in saves.images_in(change.save, name):
            for record in saves.records(change.save, image):
                which = image, record.key
                goal.setdefault(which, record.new)
                if _is_equal(record.old, goal[which]):
                    differing.discard(which)
                else:
                    differing.add(which)
        past_saves.append(_PastSave(change, had_wanted_labels=not differing))
    while past_saves and not past_saves[-1].had_wanted_labels:
        past_saves.pop()
    return past_saves


def _is_equal(one: Instance | None, other: Instance | None) -> bool:
    if one is None or other is None:
        return one is other
    return not (changed_points(one, other).any() or edited_fields(one, other))
