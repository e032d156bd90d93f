"""Listing the files below a folder, and naming and sorting them.

File names are kept as plain strings, because a set may have 100,000 images and `Path` is slow.
"""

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
from landmark_studio.support.sampling import even_sample
from landmark_studio.support.wording import printable

IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .bmp .tif .tiff .pgm .ppm .pbm .pnm .webp .jp2".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    """.mp4 .m4v .mov .qt .mj2 .3gp .avi .mkv .webm .mpg .mpeg .vob .mts .m2ts .ts .wmv
    .flv .ogv .h264 .h265""".split()  # noqa: SIM905
)
_IGNORED_FOLDERS = frozenset({"__MACOSX", "__pycache__", "node_modules", "@eaDir"})
_DIGITS = re.compile(r"([0-9]+)")
_NAMES_CHECKED = 50  # if this many names with one suffix are files, all are taken to be
_PADDED_DIGITS = 12  # numbers in names are padded to this length for sorting
_MANY_NAMES = 1000  # above this it pays to look for a quicker way to sort


class Folder:
    """The files and subfolders directly in one folder, without the hidden ones.

    `by_suffix` has the file names, by their suffix in lower case and with its dot.
    """

    def __init__(self, path: Path, names: Sequence[str] = ()) -> None:
        self.path = path
        self.by_suffix: dict[str, list[str]] = {}
        self.subfolders: list[str] = []
        self._stems: dict[str, dict[str, str]] = {}
        self._unpaired: dict[str, list[str]] = {}
        for ending, group in _by_ending(names).items():
            self._add_group(ending, group)
        self.subfolders.sort()

    def _add_group(self, ending: str, names: list[str]) -> None:
        """Sort names with one ending into files and folders. A name without a dot is its ending."""
        sample = list(even_sample(names, _NAMES_CHECKED))
        if ending in names:
            sample.append(ending)
        if any(os.path.isdir(f"{self.path}/{name}") for name in sample):
            folders = {name for name in names if os.path.isdir(f"{self.path}/{name}")}
            self.subfolders += folders - _IGNORED_FOLDERS
            names = [name for name in names if name not in folders]
        if ending in names:  # a file without a suffix
            names.remove(ending)
        if names:
            self.by_suffix.setdefault("." + ending.lower(), []).extend(names)

    @classmethod
    def read(cls, path: Path) -> Folder:
        """List the folder at `path`. One that cannot be listed counts as empty."""
        try:
            return cls(path, os.listdir(path))
        except OSError, ValueError:
            return cls(path)

    def reread(self) -> Folder:
        """List the folder again. If it has the same files, return this object with its caches."""
        now = Folder.read(self.path)
        return self if now.by_suffix == self.by_suffix else now

    def ending_in(self, ending: str) -> list[str]:
        """Return the file names with a suffix, or with a longer ending such as .mrk.json."""
        suffix = ending[ending.rfind(".") :]
        names = self.by_suffix.get(suffix, [])
        if ending == suffix:
            return names
        if ending not in "/".join(names).lower():  # much quicker than a look at each name
            return []
        return [name for name in names if name.lower().endswith(ending)]

    def stems(self, suffix: str) -> dict[str, str]:
        """Return the file names that have this suffix, by their `folded` stem."""
        if suffix not in self._stems:
            names = self.ending_in(suffix)
            # Folding one long string is quicker than folding each name.
            stems = folded("/".join(names) + "/").split(suffix + "/")
            self._stems[suffix] = dict(zip(stems, names, strict=False))
        return self._stems[suffix]

    def unpaired(self, suffix: str, images: Folder) -> list[str]:
        """Return the stems of the files with this suffix that have no image in `images`."""
        if images is self and suffix in self._unpaired:
            return self._unpaired[suffix]
        stems = list(filterfalse(images.image_stems.__contains__, self.stems(suffix)))
        if images is self:
            self._unpaired[suffix] = stems
        return stems

    @cached_property
    def images(self) -> list[str]:
        """The names of the image files."""
        groups = (self.by_suffix[suffix] for suffix in self._image_suffixes())
        return list(chain.from_iterable(groups))

    @cached_property
    def image_stems(self) -> dict[str, str]:
        """The names of the image files, by their `folded` stem."""
        groups = [self.stems(suffix) for suffix in self._image_suffixes()]
        if len(groups) == 1:
            return groups[0]
        return dict(chain.from_iterable(group.items() for group in groups))

    @property
    def videos(self) -> list[str]:
        """The names of the video files, in display order."""
        groups = (self.by_suffix[suffix] for suffix in VIDEO_SUFFIXES & self.by_suffix.keys())
        return in_natural_order(list(chain.from_iterable(groups)))

    def _image_suffixes(self) -> list[str]:
        return sorted(IMAGE_SUFFIXES & self.by_suffix.keys())


def _by_ending(names: Sequence[str]) -> dict[str, list[str]]:
    """Group the names that are not hidden by what follows their last dot."""
    if len(names) > _MANY_NAMES:  # often all of one kind, which one long string shows at once
        ending = names[0].rpartition(".")[2]
        joined = f"/{'/'.join(names)}/"
        if "/." not in joined and joined.count(f".{ending}/") == len(names):
            return {ending: list(names)}
    by_ending = defaultdict(list)
    for name in names:
        if name[0] != ".":
            by_ending[name.rpartition(".")[2]].append(name)
    return by_ending


class Listing:
    """A folder and the folders below it, nearest first, without the hidden ones.

    `descend` says whether to enter a subfolder. Folders that hold an export of a set within
    `path` are left out too, and `exports` has the format of each. `image_folder` is where the
    user says that the images are, if not here.
    """

    def __init__(
        self,
        path: Path,
        descend: Callable[[Path], bool] = lambda path: True,
        most_folders: int | None = None,
        image_folder: Path | None = None,
    ) -> None:
        self.path = path
        self._image_folder = image_folder
        self.exports: dict[Path, str] = {}
        try:
            self.folders = [Folder(path, os.listdir(path))]
        except OSError as error:
            raise StudioError(f"{path}: cannot be listed: {cause_of(error)}") from error
        waiting = deque(self.folders)
        while waiting:
            parent = waiting.popleft()
            for name in parent.subfolders:
                if len(self.folders) == most_folders:
                    return
                child = parent.path / name
                if not descend(child) or _links_to_a_parent(child):
                    continue
                if format := exported_format(child, path):
                    self.exports[child] = format
                else:
                    folder = Folder.read(child)
                    self.folders.append(folder)
                    waiting.append(folder)

    @cached_property
    def given_images(self) -> Listing | None:
        """The listing of `image_folder`."""
        return Listing(absolute(self._image_folder)) if self._image_folder else None

    def holding(self, suffix: str) -> list[Folder]:
        """Return the folders that have a file with this suffix."""
        return [folder for folder in self.folders if suffix in folder.by_suffix]

    @property
    def has_images(self) -> bool:
        return any(folder.images for folder in self.folders)

    def videos(self) -> list[Path]:
        """Return the paths of all the videos, in display order."""
        videos = (folder.path / name for folder in self.folders for name in folder.videos)
        return sorted(videos, key=lambda video: natural_key(str(video.parent)))

    def images(self) -> list[str]:
        """Return the names of all the images, relative to `path` and in display order."""
        images = []
        for folder in sorted(self.folders, key=lambda folder: natural_key(str(folder.path))):
            prefix = prefix_of(folder.path, self.path)
            names = in_natural_order(folder.images)
            images += [prefix + name for name in names] if prefix else names
        return images


def prefix_of(folder: Path, root: Path) -> str:
    """Return what precedes the name of a file in `folder` as seen from `root`, such as "a/b/"."""
    return "" if folder == root else relative_name(folder, root) + "/"


def relative_name(path: Path, folder: Path) -> str:
    """Return `path` relative to `folder`, with forward slashes; absolute if on another drive."""
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:
        return path.as_posix()


def refuse_undecodable(names: Iterable[str], images: Iterable[Path], format_title: str) -> None:
    """Raise if a label file would have to name an image by bytes that are not UTF-8."""
    for name, image in zip(names, images, strict=True):
        if printable(name) != name:
            raise StudioError(
                f"{printable(str(image))}: the name is not UTF-8, so the {format_title} format "
                "cannot refer to it; rename the image or its folder"
            )


def absolute(path: os.PathLike[str] | str) -> Path:
    """Make a path absolute without following symbolic links.

    A linked label file belongs to the set that links it.
    """
    return Path(os.path.abspath(path))


def folded(name: str) -> str:
    """Remove what differs between file systems: letter case, and how accents are stored."""
    return unicodedata.normalize("NFC", name.lower())


def has_image_suffix(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def natural_key(name: str) -> str:
    """Return a key that sorts image2 before image10, in any letter case."""
    parts = _DIGITS.split(name.lower())
    parts[1::2] = [digits.zfill(_PADDED_DIGITS) for digits in parts[1::2]]
    return "".join(parts)


def in_natural_order(names: list[str]) -> list[str]:
    """Sort names by `natural_key`, with short cuts for the many names that a program numbers."""
    joined = "\0".join(names)
    if len(names) > _MANY_NAMES:
        are_padded = len(set(map(len, names))) == 1
        if are_padded:
            return sorted(names)
        if _differ_in_last_number_only(names[0], joined):
            return sorted(sorted(names), key=len)
    keys = natural_key(joined).split("\0")  # one pass is faster than one for each
    return [names[index] for index in sorted(range(len(names)), key=keys.__getitem__)]


def _differ_in_last_number_only(first_name: str, joined_names: str) -> bool:
    before = after = ""
    if _DIGITS.search(first_name):
        *start, _, after = _DIGITS.split(first_name)
        before = "".join(start)
    pattern = rf"(?:{re.escape(before)}\d++{re.escape(after)}\0?)*+"
    return bool(re.fullmatch(pattern, joined_names))


def _links_to_a_parent(folder: Path) -> bool:
    """Whether it is a link to a folder that it lies in, which would be walked for ever."""
    if not folder.is_symlink():
        return False
    target = folder.resolve()
    return any(parent.resolve().is_relative_to(target) for parent in folder.parents)
