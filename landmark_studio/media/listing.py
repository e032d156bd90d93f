"""The files below a folder, as plain strings: a set may have 100,000 images."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, filterfalse
from pathlib import Path

from landmark_studio.media.export_marker import exported_format
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of
from landmark_studio.support.sampling import spread
from landmark_studio.support.wording import readable

IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .bmp .tif .tiff .pgm .ppm .pbm .pnm .webp .jp2".split()  # noqa: SIM905
)
_CLUTTER = frozenset({"__MACOSX", "__pycache__", "node_modules", "@eaDir"})
_DIGITS = re.compile(r"([0-9]+)")


class Folder:
    """The files directly in one folder."""

    def __init__(self, path: Path, names: Sequence[str] = ()) -> None:
        self.path = path
        self.by_suffix: dict[str, list[str]] = {}
        self.subfolders: list[str] = []
        self._stems: dict[str, dict[str, str]] = {}
        self._unpaired: dict[str, list[str]] = {}
        groups = defaultdict(list)
        for name in names:
            if name[0] != ".":
                groups[name.rpartition(".")[2]].append(name)
        for ending, group in groups.items():
            # Where a sample of the names with one suffix are files, all are.
            sample = [*spread(group, 50), *[ending] * (ending in group)]
            if any(os.path.isdir(f"{path}/{name}") for name in sample):
                folders = {name for name in group if os.path.isdir(f"{path}/{name}")}
                self.subfolders += folders - _CLUTTER
                group = [name for name in group if name not in folders]
            if ending in group:  # a file without a suffix
                group.remove(ending)
            if group:
                self.by_suffix.setdefault("." + ending.lower(), []).extend(group)
        self.subfolders.sort()

    @classmethod
    def read(cls, path: Path) -> Folder:
        """A folder that cannot be listed counts as empty."""
        try:
            return cls(path, os.listdir(path))
        except (OSError, ValueError):
            return cls(path)

    def stems(self, suffix: str) -> dict[str, str]:
        """The names with this suffix, by their `folded` stem."""
        if suffix not in self._stems:
            names = self.by_suffix.get(suffix, [])
            stems = folded("/".join(names) + "/").split(suffix + "/")
            self._stems[suffix] = dict(zip(stems, names, strict=False))
        return self._stems[suffix]

    def unpaired(self, suffix: str, images: Folder) -> list[str]:
        """The stems with this suffix that no image in that folder has."""
        if images is self and suffix in self._unpaired:
            return self._unpaired[suffix]
        stems = list(filterfalse(images.image_stems.__contains__, self.stems(suffix)))
        if images is self:
            self._unpaired[suffix] = stems
        return stems

    def reread(self) -> Folder:
        """Itself, with all that it has worked out, if it still has the same files."""
        now = Folder.read(self.path)
        return self if now.by_suffix == self.by_suffix else now

    @cached_property
    def images(self) -> list[str]:
        suffixes = sorted(IMAGE_SUFFIXES & self.by_suffix.keys())
        return list(chain.from_iterable(self.by_suffix[suffix] for suffix in suffixes))

    @cached_property
    def image_stems(self) -> dict[str, str]:
        groups = [self.stems(suffix) for suffix in sorted(IMAGE_SUFFIXES & self.by_suffix.keys())]
        return groups[0] if len(groups) == 1 else dict(chain(*(g.items() for g in groups)))


class Listing:
    """A folder and those below it, nearest first. Hidden entries are left out.

    So are the folders that hold exports of a set within it: `exports` has their formats.
    """

    def __init__(
        self,
        path: Path,
        descend: Callable[[Path], bool] = lambda path: True,
        most_folders: int | None = None,
    ) -> None:
        self.path = path
        self.exports: dict[Path, str] = {}
        try:
            self.folders = [Folder(path, os.listdir(path))]
        except OSError as error:
            raise StudioError(f"{path}: cannot be listed: {cause_of(error)}") from error
        waiting = deque(self.folders)
        while waiting:
            parent = waiting.popleft()
            for child in (parent.path / name for name in parent.subfolders):
                if len(self.folders) == most_folders:
                    return
                if not descend(child) or _leads_back(child):
                    continue
                if format := exported_format(child, path):
                    self.exports[child] = format
                else:
                    self.folders.append(Folder.read(child))
                    waiting.append(self.folders[-1])

    def holding(self, suffix: str) -> list[Folder]:
        return [folder for folder in self.folders if suffix in folder.by_suffix]

    def images(self) -> list[str]:
        """Relative to `path`, in display order."""
        return [
            prefix + name
            for folder in sorted(self.folders, key=lambda folder: natural_key(str(folder.path)))
            for prefix in [prefix_of(folder.path, self.path)]
            for name in in_natural_order(folder.images)
        ]


def prefix_of(folder: Path, root: Path) -> str:
    """What precedes the name of a file in `folder`, seen from `root`."""
    return "" if folder == root else relative_name(folder, root) + "/"


def relative_name(path: Path, folder: Path) -> str:
    """With forward slashes; absolute if `path` is on another drive."""
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:
        return path.as_posix()


def refuse_undecodable(names: Iterable[str], images: Iterable[Path], format_title: str) -> None:
    """Raise if a label file would have to name an image by bytes that are not UTF-8."""
    for name, image in zip(names, images, strict=True):
        if readable(name) != name:
            raise StudioError(
                f"{readable(str(image))}: the name is not UTF-8, so the {format_title} format "
                "cannot refer to it; rename the image or its folder"
            )


def absolute(path: os.PathLike[str] | str) -> Path:
    """Symbolic links are not followed: a linked label file belongs to the set that links it."""
    return Path(os.path.abspath(path))


def folded(name: str) -> str:
    """Without what differs between file systems: letter case, and how accents are stored."""
    return unicodedata.normalize("NFC", name.lower())


def natural_key(name: str) -> str:
    """Sorts frame2 before frame10, in any letter case."""
    parts = _DIGITS.split(name.lower())
    parts[1::2] = [digits.zfill(12) for digits in parts[1::2]]
    return "".join(parts)


def in_natural_order(names: list[str]) -> list[str]:
    joined = "\0".join(names)
    if len(names) > 1000:  # numbered by a program: padded, or with one counter
        if len(set(map(len, names))) == 1:
            return sorted(names)
        *start, _, end = _DIGITS.split(names[0]) if _DIGITS.search(names[0]) else ("", "", "")
        if re.fullmatch(rf"(?:{re.escape(''.join(start))}\d++{re.escape(end)}\0?)*+", joined):
            return sorted(sorted(names), key=len)
    keys = natural_key(joined).split("\0")  # one pass is faster than one for each
    return [names[index] for index in sorted(range(len(names)), key=keys.__getitem__)]


def _leads_back(folder: Path) -> bool:
    """Whether it is a link to a folder that it lies in, which would be walked for ever."""
    if not folder.is_symlink():
        return False
    target = folder.resolve()
    return any(parent.resolve().is_relative_to(target) for parent in folder.parents)
