"""Giving a file its earlier bytes, where a save takes all its labels back to what they were then.

This covers what belongs to no record: a header, the end of the last line, the file itself.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from landmark_studio.labels import Instance
from landmark_studio.labels.differences import changed
from landmark_studio.workspace.journalled_source import View
from landmark_studio.workspace.save.image_saves import Job
from landmark_studio.workspace.save.originals import Content, FileChange, read_content

_Labels = dict[tuple[str, int], Instance | None]  # by image and key


def earlier_contents(
    view: View, jobs: Sequence[Job], planned: Mapping[Path, Content]
) -> dict[Path, Content]:
    """For the `planned` files that have had these labels since others last changed them."""
    if view.source.has_file_per_instance:  # the record's own text is the whole file
        return {}
    labels: dict[Path, _Labels] = {}
    for job in jobs:
        for path in filter(planned.__contains__, view.source.label_files(job.image)):
            labels.setdefault(path, {}).update({(job.image, r.key): r.new for r in job.records})
    contents = {}
    for path, wanted in labels.items():
        if changes := list(_back_to(view, path, wanted)):
            for content in _unbroken(read_content(path), changes):
                contents[path] = content
    return contents


def _back_to(view: View, path: Path, wanted: _Labels) -> Iterator[tuple[FileChange, bool]]:
    """The file's saves, newest first, and whether it had the `wanted` labels before each.

    Nothing if it never had them.
    """
    saves, name = view.store.saves, view.relative(path)
    for (image, key), label in wanted.items():  # mostly the first settles it
        if not any(_is_equal(record.old, label) for record in saves.history(image, key)):
            return
    final, differing, found = dict(wanted), set(wanted), []
    for change in FileChange.of_file(view, name):
        if not saves.is_of_view(change.save):
            break
        for image in saves.images_in(change.save, name):
            for key, old, new, *_ in saves.records(change.save, image):
                is_back = _is_equal(old, final.setdefault((image, key), new))
                (differing.discard if is_back else differing.add)((image, key))
        found.append((change, not differing))
    while found and not found[-1][1]:
        found.pop()
    yield from found


def _unbroken(content: Content, changes: Sequence[tuple[FileChange, bool]]) -> Iterator[Content]:
    """The wanted versions, going back until another program came in between."""
    for change, is_wanted in changes:
        if not change.is_new(content):
            return
        content = change.old_from(content)
        if is_wanted:
            yield content


def _is_equal(one: Instance | None, other: Instance | None) -> bool:
    if one is None or other is None:
        return one is other
    return not changed(one, other).any()
