"""Which label files belong to which images, where each image has its own."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

from landmark_studio.media.listing import Folder, Listing, in_natural_order
from landmark_studio.media.search import folders_near, likeness

_NUMBERED = re.compile(r"(.*)_([0-9]{1,4})")


class Pair:
    """A folder of label files and the folder of their images, which may be the same."""

    def __init__(self, labels: Folder, images: Folder, suffixes: Sequence[str]) -> None:
        self.labels, self.images = labels, images
        self.suffixes = suffixes
        self.files = label_stems(labels, suffixes)
        self.numbered: dict[str, list[tuple[int, str]]] = defaultdict(list)
        self.orphans: list[str] = []

    def sort_out(self, numbered: bool, is_label: Callable[[Path], bool]) -> None:
        """Account for the label files that have no image of their stem."""
        images = self.images.image_stems
        for stem in {
            s for suffix in self.suffixes for s in self.labels.unpaired(suffix, self.images)
        }:
            match = _NUMBERED.fullmatch(stem) if numbered else None
            if match and match[1] in images:
                self.numbered[match[1]].append((int(match[2]), self.files[stem]))
            elif len(self.orphans) > 200 or is_label(self.labels.path / self.files[stem]):
                self.orphans.append(self.files[stem])

    def names(self) -> list[str]:
        """The images. A label file that has none stands for one that was not found."""
        lost = [name.rpartition(".")[0] + ".jpg" for name in self.orphans]
        return in_natural_order(self.images.images + lost)

    def files_of(self, stem: str) -> list[tuple[int, str]]:
        """The number and name of each label file of the image with this folded stem."""
        plain = [(1, self.files[stem])] if stem in self.files else []
        return plain + sorted(self.numbered[stem]) if stem in self.numbered else plain


def label_stems(folder: Folder, suffixes: Sequence[str]) -> dict[str, str]:
    first, *others = map(folder.stems, suffixes)
    for other in filter(None, others):
        first = other | first
    return first


def image_folder_for(
    labels: Folder, suffixes: Sequence[str], listing: Listing, given: Listing | None
) -> Folder | None:
    """The folder that holds images for most of these label files."""
    stems = label_stems(labels, suffixes)
    sample = list(islice(stems, 0, None, len(stems) // 200 + 1))
    sample += [match[1] for match in map(_NUMBERED.fullmatch, sample) if match]

    def matches(folder: Folder) -> int:
        if not (folder.images and sample):  # without label files, any images will do
            return len(folder.images)
        return sum(stem in folder.image_stems for stem in sample)

    def rounds() -> Iterable[list[Folder]]:
        if given:
            yield given.folders
        else:
            yield [labels]
            yield listing.folders
            yield from folders_near(labels.path)

    for folders in rounds():
        if found := [folder for folder in folders if matches(folder)]:
            return max(found, key=lambda f: (likeness(f.path, labels.path), matches(f)))
    return None


def common_folder(paths: Iterable[Path]) -> Path:
    return Path(os.path.commonpath(list(paths)))
