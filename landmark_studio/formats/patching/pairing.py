"""Pairing a folder of label files with the folder of their images, and the files by their stems."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from landmark_studio.media.listing import Folder, Listing, in_natural_order
from landmark_studio.media.search import count_shared_words, folders_near

_NUMBERED_STEM = re.compile(r"(?P<image>.*)_(?P<number>[0-9]{1,4})")
_STEMS_COMPARED = 200
_ORPHANS_CHECKED = 200  # beyond so many, a file's suffix is proof enough that it holds labels


class LabelFileRules(NamedTuple):
    """How the label files of a format are named and recognised."""

    suffixes: Sequence[str]
    numbered: bool  # see `Capabilities.numbered`
    is_label_file: Callable[[Path], bool]


class NumberedFile(NamedTuple):
    """One of an image's label files. A file whose name has no number counts as the first."""

    number: int
    name: str


class FolderPair:
    """A folder of label files and the folder of their images, which may be the same.

    `files` has the label files' names by their folded stem. `orphans` are those without an image.
    """

    def __init__(self, labels: Folder, images: Folder, rules: LabelFileRules) -> None:
        self.labels = labels
        self.images = images
        self.files = _label_files_by_stem(labels, rules.suffixes)
        self.orphans: list[str] = []
        self._suffixes = rules.suffixes
        self._numbered: dict[str, list[NumberedFile]] = defaultdict(list)
        unpaired = {stem for suffix in rules.suffixes for stem in labels.unpaired(suffix, images)}
        for stem in unpaired:
            name = self.files[stem]
            match = _NUMBERED_STEM.fullmatch(stem) if rules.numbered else None
            if match and match["image"] in images.image_stems:
                self._numbered[match["image"]].append(NumberedFile(int(match["number"]), name))
            elif len(self.orphans) > _ORPHANS_CHECKED or rules.is_label_file(labels.path / name):
                self.orphans.append(name)

    def image_names(self) -> list[str]:
        """Return the images in display order. An orphan stands for one that was not found."""
        lost = [self._stem_of(name) + ".jpg" for name in self.orphans]
        return in_natural_order(self.images.images + lost)

    def _stem_of(self, name: str) -> str:
        ending = next(filter(name.lower().endswith, self._suffixes))
        return name[: -len(ending)]

    def has_files_for(self, stem: str) -> bool:
        return stem in self.files or stem in self._numbered

    def files_for(self, stem: str) -> list[NumberedFile]:
        """Return the label files of the image with this folded stem, in their order."""
        files = [NumberedFile(1, self.files[stem])] if stem in self.files else []
        if stem in self._numbered:
            files += sorted(self._numbered[stem])
        return files


def find_image_folder(
    labels: Folder, suffixes: Sequence[str], listing: Listing, given: Listing | None
) -> Folder | None:
    """Find the folder with the images of these label files.

    It is looked for in `given` if the user gave one, and else in `listing` and near the labels.
    """
    stems = _label_files_by_stem(labels, suffixes)
    step = len(stems) // _STEMS_COMPARED + 1
    sample = list(islice(stems, 0, None, step))
    sample += [match["image"] for match in map(_NUMBERED_STEM.fullmatch, sample) if match]

    def count_matches(folder: Folder) -> int:
        if not (folder.images and sample):  # without label files, any images will do
            return len(folder.images)
        return sum(stem in folder.image_stems for stem in sample)

    mirrored = mirrored_folder(labels.path, "labels", "images")

    def rank(folder: Folder) -> tuple[bool, int, int, int]:
        return (
            folder.path == mirrored,
            _count_shared_ending(folder.path, labels.path),
            count_shared_words(folder.path, labels.path),
            count_matches(folder),
        )

    def folders_by_distance() -> Iterator[list[Folder]]:
        if given:
            yield given.folders
        else:
            yield [labels]
            yield listing.folders
            yield from folders_near(labels.path)

    for folders in folders_by_distance():
        matching = [folder for folder in folders if count_matches(folder)]
        if matching:
            return max(matching, key=rank)
    return None


def mirrored_folder(path: Path, old: str, new: str) -> Path | None:
    """Replace the last folder named `old`, as Ultralytics goes from `images` to `labels`."""
    for folder in (path, *path.parents):
        if folder.name == old:
            return folder.with_name(new) / path.relative_to(folder)
    return None


def _count_shared_ending(one: Path, other: Path) -> int:
    """Count the last parts that two paths share, as images/a/b and points/a/b share two."""
    pairs = zip(reversed(one.parts), reversed(other.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def common_folder(paths: Iterable[Path]) -> Path:
    """Return the innermost folder that is, or holds, each of these folders."""
    return Path(os.path.commonpath(list(paths)))


def _label_files_by_stem(folder: Folder, suffixes: Sequence[str]) -> dict[str, str]:
    """Where one stem comes with several of the suffixes, the earlier suffix wins."""
    by_stem = folder.stems(suffixes[0])
    for suffix in suffixes[1:]:
        if folder.stems(suffix):
            by_stem = folder.stems(suffix) | by_stem
    return by_stem
