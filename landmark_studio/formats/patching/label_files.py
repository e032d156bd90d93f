"""Finding and naming the label files of a set that has one for each image."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path

from landmark_studio.formats.patching.pairing import Pair, common_folder, image_folder_for
from landmark_studio.formats.patching.source import PatchedSource
from landmark_studio.formats.source import Plan
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import (
    IMAGE_SUFFIXES,
    Folder,
    Listing,
    absolute,
    folded,
    natural_key,
    prefix_of,
    relative_name,
)
from landmark_studio.media.search import LABEL_FOLDER
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek
from landmark_studio.support.sampling import spread


class PairedSource(PatchedSource):
    """The part of `FilePerImage` that knows where the files are."""

    numbered = False  # whether further instances go into STEM_2, STEM_3, ...
    needs_image_file = True
    image_folder, label_folder = "", ""  # within an export
    _asked: Path | None = None

    @abstractmethod
    def survey(self) -> None:
        """Settle the scheme, once the files are known."""

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        return [listing.path] if cls._suffixes_in(listing.folders) else []

    @classmethod
    def _suffixes_in(cls, folders: Sequence[Folder]) -> tuple[str, ...]:
        """Those under which the folders hold files of this format."""
        return tuple(
            suffix
            for suffix in cls.suffixes
            if any(cls._has_label_files(folder, suffix) for folder in folders)
        )

    @classmethod
    def _has_label_files(cls, folder: Folder, suffix: str) -> bool:
        """Empty files tell nothing: YOLO has one for each image without an object."""
        names = folder.by_suffix.get(suffix, [])
        samples = (peek(folder.path / name, 4096) for name in chain(spread(names, 40), names))
        telling = (sample for sample in samples if sample.strip() or cls.recognises(sample))
        return any(map(cls.recognises, islice(telling, 40)))

    @classmethod
    def _is_label_file(cls, path: Path) -> bool:
        return cls.recognises(peek(path, 4096))

    def load(self, listing: Listing | None) -> None:
        if self.path.is_file():
            self._asked, self.path = self.path, self.path.parent
        # Around a file that was named, other folders are other data sets.
        listing = listing or Listing(self.path, lambda _: self._asked is None)
        given = Listing(absolute(self.options.images)) if self.options.images else None
        self.suffixes = self._suffixes_in(listing.folders) or self.suffixes
        pairs = self._pair_up(listing, given)
        self.root = self._image_root = self.path
        if all(pair.labels is pair.images for pair in pairs) and not given:
            paired = {pair.images.path for pair in pairs}
            others = [f for f in listing.folders if f.images and f.path not in paired]
            pairs += [Pair(folder, folder, self.suffixes) for folder in others]
        elif pairs:
            self.root = self.path = common_folder(pair.labels.path for pair in pairs)
            if not given:
                self.root = common_folder([self.path, *(pair.images.path for pair in pairs)])
            self._image_root = given.path if given else self.root
        self._adopt(pairs)
        self.survey()
        if self._asked:
            self.asked_image = self._image_of(self._asked)

    def _pair_up(self, listing: Listing, given: Listing | None) -> list[Pair]:
        pairs: dict[Path, Pair] = {}
        folders = [
            folder
            for folder in listing.folders
            if self._suffixes_in([folder]) or (self._asked and folder.path == self.path)
        ]
        for labels in sorted(folders or filter(self._is_vacant, listing.folders), key=self.rank_of):
            images = image_folder_for(labels, self.suffixes, listing, given) or labels
            if images.path in pairs:  # a second opinion on the same images
                self.offer(f"{relative_name(labels.path, listing.path)}: {self.title}", labels.path)
            else:
                pairs[images.path] = Pair(labels, images, self.suffixes)
        return list(pairs.values())

    def _is_vacant(self, folder: Folder) -> bool:
        """Whether the labels of a set that has none now were, by the look of it, in this folder."""
        is_named = any(map(LABEL_FOLDER.match, folder.path.parts[-2:]))
        return is_named and not (folder.images or folder.subfolders)

    def rank_of(self, labels: Folder) -> int:
        """Of several label folders for the same images, the lowest is opened."""
        return not labels.images

    def _adopt(self, pairs: list[Pair]) -> None:
        by_prefix = {prefix_of(pair.images.path, self._image_root): pair for pair in pairs}
        images: list[str] = []
        for prefix in sorted(by_prefix, key=natural_key):
            by_prefix[prefix].sort_out(self.numbered, self._is_label_file)
            names = by_prefix[prefix].names()
            images += [prefix + name for name in names] if prefix else names
        self._pairs = by_prefix
        if images != self.images:
            self.images = images

    def refresh(self) -> None:
        super().refresh()
        pairs = self._pairs.values()
        now = {
            old: old.reread() for old in {f for pair in pairs for f in (pair.labels, pair.images)}
        }
        if any(old is not new for old, new in now.items()):
            self._adopt([Pair(now[pair.labels], now[pair.images], self.suffixes) for pair in pairs])

    def list_as_if(self, files: Mapping[Path, bool]) -> None:
        """Take these label files to be there or not, whatever the folders say."""
        changed: dict[Path, Folder] = {}
        for labels in {pair.labels for pair in self._pairs.values()}:
            if own := {p.name: there for p, there in files.items() if p.parent == labels.path}:
                names = dict.fromkeys(chain(*labels.by_suffix.values()), True) | own
                changed[labels.path] = Folder(labels.path, [n for n in names if names[n]])
        self._adopt(
            [
                Pair(changed.get(pair.labels.path, pair.labels), pair.images, self.suffixes)
                for pair in self._pairs.values()
            ]
        )

    def _image_of(self, label_file: Path) -> str | None:
        stem = folded(label_file.stem.rpartition("_")[0] or label_file.stem)
        alike = (image for image in self.images if stem in folded(image))
        return next((image for image in alike if label_file in self._existing(image)), None)

    def _locate(self, image: str) -> tuple[Pair, str]:
        cut = image.rfind("/") + 1
        pair = self._pairs.get(image[:cut])
        if pair is None:
            raise StudioError(f"{self.path}: has no image {image}")
        return pair, image[cut:].rpartition(".")[0]

    def _existing(self, image: str) -> list[Path]:
        if image[: image.rfind("/") + 1] not in self._pairs:
            return []
        pair, stem = self._locate(image)
        return [pair.labels.path / name for _, name in pair.files_of(folded(stem))]

    def image_path(self, image: str) -> Path:
        path = self._image_root / image
        return absolute(path) if ".." in image else path

    def has_labels(self, image: str) -> bool:
        cut = image.rfind("/") + 1
        pair = self._pairs.get(image[:cut])
        return bool(pair and pair.files_of(folded(image[cut : image.rfind(".")])))

    def label_files(self, image: str) -> Sequence[Path]:
        return self._existing(image) or self._new_files(image, 1)

    def all_label_files(self) -> Iterator[str]:
        """Plain strings, as there may be 100,000."""
        for pair in self._pairs.values():
            yield from (f"{pair.labels.path}/{name}" for name in sorted(pair.files.values()))

    def label_folders(self, top: Path | None = None) -> list[Path]:
        """All of them, or those for the images within `top`."""
        pairs = self._pairs.values()
        return [p.labels.path for p in pairs if top is None or p.images.path.is_relative_to(top)]

    def problems(self) -> list[str]:
        problems = super().problems()
        pairs = self._pairs.values()
        if lost := [name for pair in pairs for name in pair.orphans if self.needs_image_file]:
            problems.append(f"{len(lost)} label files have no image, such as {min(lost)}.")
        if twins := sum(len(pair.images.images) - len(pair.images.image_stems) for pair in pairs):
            problems.append(f"{twins} images share their stem, and so their labels, with another.")
        return problems

    def _new_files(self, image: str, wanted: int) -> list[Path]:
        pair, stem = self._locate(image)
        taken = pair.files_of(folded(stem))
        if not self.numbered or (wanted == 1 and not taken):
            return [pair.labels.path / (taken[0][1] if taken else stem + self.suffixes[0])]
        first = max((number for number, _ in taken), default=0) + 1
        stems = (f"{stem}_{number}" for number in count(first))
        free = (stem for stem in stems if folded(stem) not in pair.images.image_stems)
        return [pair.labels.path / (next(free) + self.suffixes[0]) for _ in range(wanted)]

    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        self.root = self._image_root = self.path
        base = common_folder(path.parent for path in images)
        if not self.image_folder and base.is_relative_to(self.path):
            base = self.path  # the labels go beside the images as they are
        names, by_folder = [], dict[str, list[str]]()
        for path in images:
            prefix = prefix_of(path.parent, base)
            name = path.name if path.suffix.lower() in IMAGE_SUFFIXES else path.name + ".jpg"
            names.append(self.image_folder + prefix + name)
            by_folder.setdefault(prefix, []).append(name)
        self._pairs = {}
        for prefix, files in by_folder.items():
            folder = Folder(self.path / self.image_folder / prefix, files)
            if len(folder.image_stems) < len(folder.images):
                raise StudioError(f"{base / prefix}: two images have one stem, so one label file")
            labels = Folder(self.path / self.label_folder / prefix)
            self._pairs[self.image_folder + prefix] = Pair(labels, folder, self.suffixes)
        self._exported = dict(zip(names, images.values(), strict=True))
        self.images = names
        return names, Plan({}, copies=dict(zip(map(self.image_path, names), images, strict=True)))
