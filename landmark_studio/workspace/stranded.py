"""Unsaved edits in or around a data set that its open labels do not show."""

import os
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from landmark_studio.formats.registry import PLAIN_TABLE
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.media.listing import absolute
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.journal import Journal, unsaved
from landmark_studio.workspace.journal.unsaved import UnsavedInstance
from landmark_studio.workspace.journalled_source import View, split_view_name


@dataclass(frozen=True)
class Stranded:
    """Edits that share a cause. Their images are named from `root`.

    `labels` and `options` open the label source that they belong to, if there still is one.
    """

    cause: str
    root: Path
    instances: tuple[UnsavedInstance, ...]
    labels: Path | None = None
    options: OpenOptions = field(default_factory=OpenOptions)

    @property
    def sentence(self) -> str:
        images = list(dict.fromkeys(each.image for each in self.instances))
        which = images[0] if len(images) == 1 else f"{counted(len(images), 'image')}"
        return f"Unsaved edits to {which} are not shown here: {self.cause}."


def find_stranded(view: View, lost: Collection[str]) -> list[Stranded]:
    """`lost` are the images of this view that the set no longer has."""
    journal, root = view.journal, view.source.root
    of_images = unsaved.unsaved_instances(journal, view.name, lost) if lost else ()
    of_landmarks = unsaved.edits_to_lost_landmarks(journal, view.name, view.store.frames)
    found = [
        Stranded("the set no longer has the image under that name", root, tuple(of_images)),
        Stranded("the set no longer has their landmarks", root, tuple(of_landmarks)),
        *_of_other_views(journal, view.name, None),
    ]
    for folder in _folders_with_journals(view.source):
        with suppress(StudioError), closing(Journal(folder, copy=True)) as other:
            found += _of_other_views(other, None, root if root.is_relative_to(folder) else None)
    return [each for each in found if each.instances]


def discard_stranded(view: View, lost: Collection[str]) -> None:
    """Those of this journal that no label source can take any more."""
    journal = view.journal
    unsaved.discard(journal, view.name, lost)
    unsaved.discard_edits_to_lost_landmarks(journal, view.name, view.store.frames)
    for name, images in unsaved.unsaved_images(journal).items():
        if name != view.name and not _can_be_opened(_labels_of(journal, name)):
            unsaved.discard(journal, name, images)


def _of_other_views(journal: Journal, own: str | None, within: Path | None) -> Iterator[Stranded]:
    for name, images in unsaved.unsaved_images(journal).items():
        if name == own:
            continue
        if within is not None:
            images = [i for i in images if absolute(journal.root / i).is_relative_to(within)]
        instances = tuple(unsaved.unsaved_instances(journal, name, set(images)))
        labels = _labels_of(journal, name)
        format, _, category = split_view_name(name, journal.root)
        if _can_be_opened(labels):
            kind = f"{format} labels" + (f" of the category {category}" if category else "")
            cause, how = (
                f"they belong to the {kind} in {labels}",
                OpenOptions(format, category=category or None),
            )
            yield Stranded(cause, journal.root, instances, labels, how)
        else:
            yield Stranded(f"they were made to {labels}, which is gone", journal.root, instances)


def _can_be_opened(labels: Path) -> bool:
    """A plain folder's table is not there before its first save."""
    return labels.exists() or labels.name == PLAIN_TABLE


def _labels_of(journal: Journal, view: str) -> Path:
    return absolute(journal.root / split_view_name(view, journal.root)[1])


def _folders_with_journals(source: Source) -> list[Path]:
    """The set may once have been opened by a folder within it, or by one around it."""
    root = source.root
    inner = {root / prefix for prefix in {image.rpartition("/")[0] for image in source.images}}
    inner |= {path for _, path, _ in source.alternatives}
    folders = set(root.parents[:3])
    for folder in map(absolute, inner):
        folders.update(each for each in (folder, *folder.parents) if each.is_relative_to(root))
    return [f for f in sorted(folders - {root}) if os.path.isdir(f) and Journal.file_for(f)]  # noqa: PTH112
