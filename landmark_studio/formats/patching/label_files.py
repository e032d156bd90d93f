"""Looking up and naming the label files of a set that has one for each image."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count, islice
from pathlib import Path

from landmark_studio.formats.patching.pairing import FolderPair, LabelFileRules
from landmark_studio.media.listing import Folder, absolute, folded, natural_key, prefix_of
from landmark_studio.support.errors import StudioError


class LabelFileIndex:
    """Knows which label files each image has, from folder listings alone. It is never changed.

    `folders` gives each folder of label files with the folder of their images. An image's name
    is its path relative to `image_root`. `path` is the set's path, for messages.
    """

    def __init__(
        self,
        path: Path,
        image_root: Path,
        folders: Iterable[tuple[Folder, Folder]],
        rules: LabelFileRules,
    ) -> None:
        self._path = path
        self._image_root = image_root
        self._rules = rules
        self._pairs = {  # by what precedes the file name in the names of their images
            prefix_of(images.path, image_root): FolderPair(labels, images, rules)
            for labels, images in folders
        }

    def reread(self) -> LabelFileIndex:
        """List the folders again. If they have the same files, return this index itself."""
        pairs = self._pairs.values()
        folders = {folder for pair in pairs for folder in (pair.labels, pair.images)}
        now = {folder: folder.reread() for folder in folders}
        if all(old is new for old, new in now.items()):
            return self
        return self._with_folders((now[pair.labels], now[pair.images]) for pair in pairs)

    def assuming(self, exists: Mapping[Path, bool]) -> LabelFileIndex:
        """Return an index in which these label files exist or not, whatever the disk says."""
        folders = [
            (_folder_assuming(pair.labels, exists), pair.images) for pair in self._pairs.values()
        ]
        return self._with_folders(folders)

    def _with_folders(self, folders: Iterable[tuple[Folder, Folder]]) -> LabelFileIndex:
        return LabelFileIndex(self._path, self._image_root, folders, self._rules)

    def images(self) -> list[str]:
        """Return the names of all the images, in display order."""
        images: list[str] = []
        for prefix in sorted(self._pairs, key=natural_key):
            names = self._pairs[prefix].image_names()
            images += [prefix + name for name in names] if prefix else names
        return images

    def image_path(self, image: str) -> Path:
        path = self._image_root / image
        return absolute(path) if ".." in image else path

    def has_files(self, image: str) -> bool:
        prefix, stem = _split(image)
        return prefix in self._pairs and self._pairs[prefix].has_files_for(folded(stem))

    def existing_files(self, image: str) -> list[Path]:
        """Return the image's label files, in the order of its instances."""
        prefix, stem = _split(image)
        if prefix not in self._pairs:
            return []
        pair = self._pairs[prefix]
        return [pair.labels.path / file.name for file in pair.files_for(folded(stem))]

    def new_files(self, image: str, wanted: int) -> list[Path]:
        """Return paths for `wanted` more label files, or just one if files are not numbered."""
        pair = self._pair_of(image)
        stem = stem_of(image)
        suffix = self._rules.suffixes[0]
        taken = pair.files_for(folded(stem))
        if not self._rules.numbered or (wanted == 1 and not taken):
            name = taken[0].name if taken else stem + suffix
            return [pair.labels.path / name]
        first_number = max((file.number for file in taken), default=0) + 1
        numbered = (f"{stem}_{number}" for number in count(first_number))
        # Where a_2.png is an image, a_2.pts would be taken for its labels.
        free = (new for new in numbered if folded(new) not in pair.images.image_stems)
        return [pair.labels.path / (new + suffix) for new in islice(free, wanted)]

    def label_folder(self, image: str) -> Path:
        return self._pair_of(image).labels.path

    def label_folders(self, top: Path | None = None) -> list[Path]:
        """Return all the folders of label files, or those for the images within `top`."""
        return [
            pair.labels.path
            for pair in self._pairs.values()
            if top is None or pair.images.path.is_relative_to(top)
        ]

    def listed_folders(self) -> dict[Path, Folder]:
        """Return the folders of label files as they were listed, which saves listing them again."""
        return {pair.labels.path: pair.labels for pair in self._pairs.values()}

    def all_files(self) -> Iterator[str]:
        """Yield the path of every label file, as a plain string since there may be 100,000."""
        for pair in self._pairs.values():
            for name in sorted(pair.files.values()):
                yield f"{pair.labels.path}/{name}"

    def orphans(self) -> list[str]:
        """Return the names of the label files that have no image."""
        return [name for pair in self._pairs.values() for name in pair.orphans]

    def count_shared_stems(self) -> int:
        """Count the images that differ from another only in suffix, as a.png does from a.jpg."""
        folders = [pair.images for pair in self._pairs.values()]
        return sum(len(folder.images) - len(folder.image_stems) for folder in folders)

    def _pair_of(self, image: str) -> FolderPair:
        prefix, _ = _split(image)
        if prefix not in self._pairs:
            raise StudioError(f"{self._path}: has no image {image}")
        return self._pairs[prefix]


def stem_of(image: str) -> str:
    """Return an image's name without its folders and suffix."""
    return _split(image)[1]


def _split(image: str) -> tuple[str, str]:
    """Split "a/b/c.png" into the prefix "a/b/" and the stem "c"."""
    start = image.rfind("/") + 1
    return image[:start], image[start:].rpartition(".")[0]


def _folder_assuming(folder: Folder, exists: Mapping[Path, bool]) -> Folder:
    changes = {path.name: exists[path] for path in exists if path.parent == folder.path}
    if not changes:
        return folder
    listed = dict.fromkeys(chain.from_iterable(folder.by_suffix.values()), True)
    return Folder(folder.path, [name for name, is_there in (listed | changes).items() if is_there])
