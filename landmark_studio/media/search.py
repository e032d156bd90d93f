"""Finding the images of labels that do not lie beside them."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from landmark_studio.media.listing import IMAGE_SUFFIXES, Folder, Listing, absolute, folded
from landmark_studio.support.errors import StudioError

IMAGE_FOLDER = re.compile(
    r"(?<![a-z])(images?|imgs?|frames?|photos?|pictures?|pics|jpe?gs?|pngs?|jpegimages|sources?)"
    r"(?![a-z])|^(train|val|test)20\d\d$",
    re.IGNORECASE,
)
LABEL_FOLDER = re.compile(
    r"(?<![a-z])(anno?s?|annots?|annotations?|labels?|landmarks?|(key)?points?|pts|gt|markup|tps"
    r"|jsons?)(?![a-z])",
    re.IGNORECASE,
)
_MOST_FOLDERS = 3000


def folders_near(labels: Path) -> Iterator[list[Folder]]:
    """Where the images of the labels in this folder may lie, in rounds of growing distance.

    A neighbouring folder counts only if its name or that of the label folder says so: any other
    may well be another data set, whose images have the same names.
    """
    own = _folders_below(labels)
    yield own
    inner = labels
    for outer in labels.parents[:2]:
        for_labels = bool(LABEL_FOLDER.match(inner.name)) and not (own and own[0].images)
        siblings = [outer / name for name in Folder.read(outer).subfolders if name != inner.name]
        named = [sibling for sibling in siblings if IMAGE_FOLDER.search(sibling.name)]
        if inner == labels or LABEL_FOLDER.search(inner.name):
            yield [folder for sibling in named for folder in _folders_below(sibling)]
        if for_labels:
            others = [sibling for sibling in siblings[:20] if sibling not in named]
            yield [Folder.read(outer), *(f for other in others for f in _folders_below(other, 50))]
        inner = outer


def likeness(folder: Path, labels: Path) -> int:
    """How many words two paths share, such as `val` in images/val and labels/val."""
    return len(_words(folder) & _words(labels))


def clean_name(name: str) -> str:
    """An image's name in a label file, with forward slashes and no needless parts."""
    name = name.strip().replace("\\", "/")
    return str(PurePosixPath(name)) if "./" in name or "//" in name else name


class ImageFinder:
    """Finds the images that one label file names, be it behind another machine's paths, in
    another letter case or without their suffix."""

    def __init__(self, labels: Path, given: Path | None, names: Collection[str]) -> None:
        self._labels, self._given, self._names = labels, given and absolute(given), names

    def path(self, name: str) -> Path:
        """Where the image is, or else where it should be."""
        folder = self._given or self._labels.parent
        direct = absolute(folder / name)
        overridden = self._given and not direct.is_relative_to(folder)
        if not overridden and os.path.isfile(direct):
            return direct
        stem = _stem(name)
        for index in self._indexes:
            if stem in index and (found := self._best(name, index[stem])):
                return found
        return direct

    def _best(self, name: str, files: list[tuple[Path, str]]) -> Path | None:
        """The one file that fits clearly best, and fits no other of the names as well."""
        rivals = [n for n in self._names_by_stem[_stem(name)] if not _in_one_folder(n, name)]
        ranked = []
        for folder, file in files:
            path = folder / _same_or(folder, name, file)
            fit = _shared_folders(name, path)
            if all(_shared_folders(rival, path) < fit for rival in rivals):
                ranked.append(((fit, self._hint(path) if len(files) > 1 else ()), path))
        ranked.sort(reverse=True)
        is_clear = len(ranked) == 1 or (ranked and ranked[0][0] > ranked[1][0])
        return ranked[0][1] if is_clear else None

    def _hint(self, path: Path) -> tuple[int, ...]:
        unshared = _words(path.parent) - _words(self._labels)
        return likeness(path.parent, self._labels), -len(unshared), -len(path.parts)

    @cached_property
    def _names_by_stem(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._names:
            names[_stem(name)].append(name)
        return dict(names)

    @cached_property
    def _indexes(self) -> list[dict[str, list[tuple[Path, str]]]]:
        rounds = [_folders_below(self._given)] if self._given else folders_near(self._labels.parent)
        indexes = []
        for folders in rounds:
            index = defaultdict(list)
            for folder in folders:
                for stem in folder.image_stems.keys() & self._names_by_stem.keys():
                    index[stem].append((folder.path, folder.image_stems[stem]))
            indexes.append(dict(index))
            if len(index) >= len(self._names_by_stem):
                break
        return indexes


def _folders_below(path: Path, most: int = _MOST_FOLDERS) -> list[Folder]:
    try:
        return Listing(path, most_folders=most).folders
    except StudioError:
        return []


def _words(path: Path) -> set[str]:
    return set(re.findall(r"[^\W_]+", str(path).lower()))


def _stem(name: str) -> str:
    base = folded(name.rpartition("/")[2])
    stem, dot, suffix = base.rpartition(".")
    return stem if dot + suffix in IMAGE_SUFFIXES else base


def _same_or(folder: Path, name: str, file: str) -> str:
    """Of a.jpg and a.png, the one that is named."""
    base = name.rpartition("/")[2]
    return base if base != file and os.path.isfile(folder / base) else file


def _in_one_folder(one: str, other: str) -> bool:
    return one.lower().rpartition("/")[0] == other.lower().rpartition("/")[0]


def _shared_folders(name: str, path: Path) -> int:
    """How many of the innermost folders agree."""
    pairs = zip(name.lower().split("/")[-2::-1], path.parts[-2::-1], strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1].lower(), pairs))
