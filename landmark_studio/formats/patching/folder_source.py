"""Finding, or laying out for an export, the folders of a set with a label file for each image."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from landmark_studio.formats.patching.label_files import LabelFileIndex
from landmark_studio.formats.patching.pairing import (
    LabelFileRules,
    common_folder,
    find_image_folder,
)
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.source import EXPORT_NOTES, JOURNAL_FOLDER, Original, Plan
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import (
    IMAGE_SUFFIXES,
    Folder,
    Listing,
    absolute,
    folded,
    prefix_of,
    relative_name,
)
from landmark_studio.media.search import LABEL_FOLDER
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text
from landmark_studio.support.sampling import even_sample

_PEEK_BYTES = 4096
_FILES_PEEKED_AT = 40  # in each folder, to tell whether it holds labels


class FolderSource(PatchingSource):
    """The machinery under `FilePerImage` that finds the label files and their images."""

    needs_image_file = True  # false if a label file may embed its image
    # The subfolders, with a slash, in which an export puts its images and its label files.
    image_folder = ""
    label_folder = ""

    file_index: LabelFileIndex
    named_file: Path | None = None  # the label file by which the user opened the set

    @abstractmethod
    def survey(self) -> None:
        """Choose the scheme, once the files are known."""

    def label_folder_rank(self, labels: Folder) -> int:
        """Rank a folder of label files. Of several for the same images, the lowest is opened."""
        return 0 if labels.images else 1

    def unlabelled_folders(
        self, folders: Sequence[tuple[Folder, Folder]], listing: Listing
    ) -> list[tuple[Folder, Folder]]:
        """Given the folders of labels and images, return more such pairs that have no labels."""
        return []

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        return [listing.path] if cls._suffixes_in(listing.folders) else []

    @classmethod
    def is_label_file(cls, path: Path) -> bool:
        return cls.recognises(peek_text(path, _PEEK_BYTES))

    @classmethod
    def _suffixes_in(cls, folders: Sequence[Folder]) -> tuple[str, ...]:
        """Return the suffixes under which these folders hold files of this format."""
        return tuple(
            suffix
            for suffix in cls.suffixes
            if any(cls._has_label_files(folder, suffix) for folder in folders)
        )

    @classmethod
    def _has_label_files(cls, folder: Folder, suffix: str) -> bool:
        names = folder.ending_in(suffix)
        spread_first = chain(even_sample(names, _FILES_PEEKED_AT), names)
        samples = (peek_text(folder.path / name, _PEEK_BYTES) for name in spread_first)
        # Empty files do not count against it: YOLO has one for each image without an object.
        telling = (sample for sample in samples if sample.strip() or cls.recognises(sample))
        return any(map(cls.recognises, islice(telling, _FILES_PEEKED_AT)))

    def load(self, listing: Listing | None) -> None:
        if self.path.is_file():
            self.named_file = self.path
            self.path = self.path.parent
        # Around a file that was named, other folders are other data sets.
        listing = listing or Listing(self.path, descend=lambda _: self.named_file is None)
        given = listing.given_images
        if given is None and self.options.images:
            given = Listing(absolute(self.options.images))
        self.suffixes = self._suffixes_in(listing.folders) or self.suffixes
        folders = self._pair_folders(listing, given)

        self.root = self.path
        image_root = self.path
        if not given and all(labels is images for labels, images in folders):
            # Labels lie beside their images, so the other images are yet to be labelled.
            labelled = {images.path for _, images in folders}
            for folder in listing.folders:
                if folder.images and folder.path not in labelled:
                    folders.append((folder, folder))
        elif folders:
            if not given:
                folders += self._folders_to_join(folders, listing)
            self.path = common_folder(labels.path for labels, _ in folders)
            if given:
                self.root = self.path
                image_root = given.path
            else:
                self.root = _root_of(folders)
                image_root = self.root

        self.use_file_index(LabelFileIndex(self.path, image_root, folders, self._file_rules()))
        self.survey()
        if self.named_file:
            self.asked_image = self._image_of(self.named_file)

    def _folders_to_join(
        self, folders: list[tuple[Folder, Folder]], listing: Listing
    ) -> list[tuple[Folder, Folder]]:
        """Return the unlabelled folders, unless the set would leave its journal behind for them."""
        unlabelled = self.unlabelled_folders(folders, listing)
        if not unlabelled:
            return []
        old_root = _root_of(folders)
        new_root = _root_of(folders + unlabelled)
        if old_root == new_root:
            self.labelled_part = common_folder(labels.path for labels, _ in folders)
        elif _has_history(old_root) and not _has_history(new_root):
            names = ", ".join(relative_name(images.path, new_root) for _, images in unlabelled)
            self.remarks.append(
                f"The unlabelled images in {names} are not shown, since {old_root.name} has a "
                f"history of its own. Save, and remove its {JOURNAL_FOLDER} folder to include them."
            )
            return []
        return unlabelled

    def _file_rules(self) -> LabelFileRules:
        return LabelFileRules(self.suffixes, self.numbered, self.is_label_file)

    def _pair_folders(self, listing: Listing, given: Listing | None) -> list[tuple[Folder, Folder]]:
        """Return each folder of label files with the folder of its images."""
        label_folders = [
            folder
            for folder in listing.folders
            if self._suffixes_in([folder]) or (self.named_file and folder.path == self.path)
        ]
        if not label_folders:
            label_folders = list(filter(_is_empty_label_folder, listing.folders))
        by_image_folder: dict[Path, tuple[Folder, Folder]] = {}
        for labels in sorted(label_folders, key=self.label_folder_rank):
            images = find_image_folder(labels, self.suffixes, listing, given) or labels
            if images.path in by_image_folder:  # a second set of labels for the same images
                self.offer(f"{relative_name(labels.path, listing.path)}: {self.title}", labels.path)
            else:
                by_image_folder[images.path] = labels, images
        return list(by_image_folder.values())

    def _image_of(self, label_file: Path) -> str | None:
        without_number = label_file.stem.rpartition("_")[0] or label_file.stem.partition(".")[0]
        stem = folded(without_number)
        for image in self.images:
            if stem in folded(image) and label_file in self.file_index.existing_files(image):
                return image
        return None

    def use_file_index(self, file_index: LabelFileIndex) -> None:
        self.file_index = file_index
        images = file_index.images()
        if images != self.images:  # else it stays the same object, which is quick to compare
            self.images = images

    def refresh(self) -> None:
        super().refresh()
        file_index = self.file_index.reread()
        if file_index is not self.file_index:
            self.use_file_index(file_index)

    def image_path(self, image: str) -> Path:
        return self.file_index.image_path(image)

    def has_labels(self, image: str) -> bool:
        return self.file_index.has_files(image)

    def label_files(self, image: str) -> Sequence[Path]:
        return self.file_index.existing_files(image) or self.file_index.new_files(image, 1)

    def problems(self) -> list[str]:
        problems = super().problems()
        orphans = self.file_index.orphans()
        if orphans and self.needs_image_file:
            problems.append(f"{len(orphans)} label files have no image, such as {min(orphans)}.")
        if shared := self.file_index.count_shared_stems():
            problems.append(f"{shared} images share their stem, and so their labels, with another.")
        return problems

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        self.root = self.path
        base = common_folder(path.parent for path in images)
        if not self.image_folder and base.is_relative_to(self.path):
            base = self.path  # the labels go beside the images as they are
        names = []
        files_by_prefix: dict[str, list[str]] = {}
        for path in images:
            prefix = prefix_of(path.parent, base)
            file_name = path.name if path.suffix.lower() in IMAGE_SUFFIXES else path.name + ".jpg"
            names.append(self.image_folder + prefix + file_name)
            files_by_prefix.setdefault(prefix, []).append(file_name)
        folders = []
        for prefix, file_names in files_by_prefix.items():
            image_folder = Folder(self.path / self.image_folder / prefix, file_names)
            if len(image_folder.image_stems) < len(image_folder.images):
                raise StudioError(f"{base / prefix}: two images have one stem, so one label file")
            folders.append((Folder(self.path / self.label_folder / prefix), image_folder))
        self.file_index = LabelFileIndex(self.path, self.path, folders, self._file_rules())
        self._export_images = dict(zip(names, images.values(), strict=True))
        self.images = names
        copies: dict[Path, Original] = dict(zip(map(self.image_path, names), images, strict=True))
        return names, Plan({}, copies=copies)


def _has_history(root: Path) -> bool:
    return any(each.name != EXPORT_NOTES for each in (root / JOURNAL_FOLDER).glob("[!.]*"))


def _root_of(folders: Sequence[tuple[Folder, Folder]]) -> Path:
    return common_folder(folder.path for pair in folders for folder in pair)


def _is_empty_label_folder(folder: Folder) -> bool:
    """Whether a folder looks as if it held the labels of a set that has none now."""
    is_named_so = any(map(LABEL_FOLDER.match, folder.path.parts[-2:]))
    return is_named_so and not folder.images and not folder.subfolders
