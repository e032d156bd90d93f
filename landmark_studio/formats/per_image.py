"""Formats with a label file for each image. A file is read only when its image is asked for."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import TypeVar

from landmark_studio.errors import StudioError
from landmark_studio.formats.files import peek
from landmark_studio.formats.images import ImageFile
from landmark_studio.formats.limits import MAX_IMAGE_FILE_BYTES
from landmark_studio.formats.listing import (
    IMAGE_SUFFIXES,
    Folder,
    Listing,
    absolute,
    folded,
    natural_key,
    prefix_of,
    relative_name,
    spread,
)
from landmark_studio.formats.pairing import Pair, common_folder, image_folder_for
from landmark_studio.formats.patched import PatchedSource, Patches
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.search import LABEL_FOLDER
from landmark_studio.formats.source import Change, Plan
from landmark_studio.formats.text import Patch, Text
from landmark_studio.progress import Progress, silent

T = TypeVar("T")

_SURVEY_BYTES = 2**19


class FilePerImage(PatchedSource):
    """By default a file holds one instance: implement `parse` and `render`."""

    numbered = False  # whether further instances go into STEM_2, STEM_3, ...
    holds_several = False  # whether they go into the same file, through `add`
    needs_image_file = True
    image_folder, label_folder = "", ""  # within an export
    _asked: Path | None = None

    @abstractmethod
    def parse(self, text: Text) -> list[Record]: ...

    @abstractmethod
    def render(self, image: str, shapes: list[Shape]) -> str:
        """A new label file."""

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
        pairs = self._pairs.values()
        now = {
            old: old.reread() for old in {f for pair in pairs for f in (pair.labels, pair.images)}
        }
        if any(old is not new for old, new in now.items()):
            self._adopt([Pair(now[pair.labels], now[pair.images], self.suffixes) for pair in pairs])

    def survey(self) -> None:
        """Settle the scheme from a few files. Those with another count are another category."""
        sizes = self.sample(lambda text: [len(record.cells) for record in self.parse(text)])
        counts = Counter(size for file in sizes for size in file if size)
        names = [str(size) for size, _ in counts.most_common()]
        if self._asked and sizes and sizes[0]:
            names.sort(key=lambda name: name != str(sizes[0][0]))
        if (asked := self.options.category or "").isdecimal() and asked not in names:
            names.append(asked[:4])  # the few files read need not include one
        if names:
            self.use_count(int(self.use_category(names)))

    def sample(self, parse: Callable[[Text], T], most: int = 9) -> list[T]:
        """What `parse` makes of some label files, the one asked for first."""
        results, errors, size = [], [], 0
        for path in self._sample_files(most):
            try:
                text = Text.read(path, MAX_IMAGE_FILE_BYTES)
                results.append(parse(text))
                size += len(text.string)
            except StudioError as error:
                if path == self._asked:
                    raise
                errors.append(error)
            if len(results) >= most or (size > _SURVEY_BYTES and len(results) > 2):
                break
        if errors and not results:
            raise errors[0]
        return results

    def _sample_files(self, most: int) -> Iterator[Path]:
        def candidates() -> Iterator[Path]:
            if self._asked:
                yield self._asked
            for images in (spread(self.images, most), self.images):
                for image in images:
                    yield from self._existing(image)

        seen = set[Path]()
        for path in candidates():
            if len(seen) >= most + 200:
                return
            if path not in seen and not self._is_background(path):
                seen.add(path)
                yield path

    def _is_background(self, path: Path) -> bool:
        return self.holds_several and path != self._asked and not peek(path, 64).strip()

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

    def texts(self, image: str) -> list[Text]:
        """A file that has vanished since the folder was listed holds no labels."""
        paths = filter(Path.exists, self._existing(image))
        return [Text.read(path, MAX_IMAGE_FILE_BYTES) for path in paths]

    def records(self, image: str) -> list[Record]:
        records = [record for text in self.texts(image) for record in self.parse(text)]
        for record in records:
            if (size := len(record.cells)) != len(self.scheme):
                cause = f"has {size} points where the set has {len(self.scheme)}"
                raise record.text.error(record.span[0], f"{cause}; open this file to see its kind")
        return records

    def problems(self) -> list[str]:
        problems = super().problems()
        pairs = self._pairs.values()
        if lost := [name for pair in pairs for name in pair.orphans if self.needs_image_file]:
            problems.append(f"{len(lost)} label files have no image, such as {min(lost)}.")
        if twins := sum(len(pair.images.images) - len(pair.images.image_stems) for pair in pairs):
            problems.append(f"{twins} images share their stem, and so their labels, with another.")
        return problems

    def capacity(self, image: str) -> int | None:
        return None if self.numbered or self.holds_several else 1

    def remove(self, patch: Patch, record: Record) -> None:
        super().remove(patch, record)
        patch.removes_file = not self.holds_several

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        owners: dict[Path, str] = {}
        for image in (change.image for change in changes):
            if (other := owners.setdefault(self.label_files(image)[0], image)) != image:
                raise StudioError(f"{self.path}: {image} and {other} share labels; edit only one")
        return super().plan(changes, progress)

    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        if self.holds_several and (texts := self.texts(change.image)):
            self.add(patches.of(texts[0]), change, shapes)
            return
        groups = [[shape] for shape in shapes] if self.numbered else [shapes]
        paths = self._new_files(change.image, len(groups))
        for path, group in zip(paths, groups, strict=True):
            patches[path] = Patch(Text(path, self.render(change.image, group)))

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        """Add instances to a file that exists, for formats whose files hold several."""
        raise NotImplementedError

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
