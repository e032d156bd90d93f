"""The base class for formats that have a label file for each image, such as .pts and YOLO."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.patching.folder_source import FolderSource
from landmark_studio.formats.patching.label_files import stem_of
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.items import ItemList, LineList
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text
from landmark_studio.support.limits import MAX_IMAGE_FILE_BYTES
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import even_sample

# Limits on how much `sample` reads.
_ENOUGH_CHARACTERS = 2**19
_FEWEST_FILES = 3
_MOST_BROKEN_FILES = 200
_EMPTY_FILE_PEEK_BYTES = 64

_MOST_COUNT_DIGITS = 4


class FilePerImage(FolderSource):
    """A format with a label file for each image, named like the image.

    A subclass must set `format`, `title` and `suffixes`, and write `parse` and `render`. If it
    declares `holds_several`, it must write `add` too. If its files name their points, it
    overrides `survey`. `Capabilities` and `LabelFormat` list what else it may declare and
    override, and `builtin/pts.py` is a short example.

    A label file is read only when its image is asked for. `FolderSource` finds the files, and has
    the few settings for a format that keeps them in folders of its own.
    """

    # What a format writes

    @abstractmethod
    def parse(self, text: Text) -> list[Record]:
        """Read the instances in one label file. If it is broken, raise `text.error(...)`."""

    @abstractmethod
    def render(self, image: str, shapes: list[Shape]) -> str:
        """Return the text of a new label file.

        It gets exactly one shape, or with `holds_several` any number, even none.
        """

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        """Add instances to a label file that exists. Only `holds_several` needs this."""
        raise NotImplementedError

    def survey(self) -> None:
        """Choose the scheme from a few of the files, which `sample` reads.

        By default it goes by their number of points, and each number is a category.
        """
        counts_by_file = self.sample(lambda text: [len(each.cells) for each in self.parse(text)])
        frequencies = Counter(count for counts in counts_by_file for count in counts if count)
        categories = [str(count) for count, _ in frequencies.most_common()]
        if self.named_file and counts_by_file and counts_by_file[0]:
            of_named_file = str(counts_by_file[0][0])
            categories.sort(key=lambda category: category != of_named_file)
        asked = self.options.category or ""
        if asked.isdecimal() and asked not in categories:  # the few files read need not have it
            categories.append(asked[:_MOST_COUNT_DIGITS])
        if categories:
            self.use_count(int(self.use_category(categories)))

    def sample[T](self, parse: Callable[[Text], T], most: int = 9) -> list[T]:
        """Return what `parse` makes of at most `most` label files, spread over the set.

        The file that the user named comes first. Other broken files are passed over, unless all
        are broken.
        """
        results = []
        errors = []
        characters = 0
        for path in self._files_to_sample(most):
            try:
                text = Text.read(path, MAX_IMAGE_FILE_BYTES)
                results.append(parse(text))
                characters += len(text.string)
            except StudioError as error:
                if path == self.named_file:
                    raise
                errors.append(error)
            has_read_enough = characters > _ENOUGH_CHARACTERS and len(results) >= _FEWEST_FILES
            if has_read_enough or len(results) >= most:
                break
        if errors and not results:
            raise errors[0]
        return results

    # The rest is machinery that all such formats share.

    def _files_to_sample(self, most: int) -> Iterator[Path]:
        seen: set[Path] = set()
        if self.named_file:
            seen.add(self.named_file)
            yield self.named_file
        for image in chain(even_sample(self.images, most), self.images):
            for path in self.file_index.existing_files(image):
                if len(seen) >= most + _MOST_BROKEN_FILES:
                    return
                if path not in seen and not self._is_without_instances(path):
                    seen.add(path)
                    yield path

    def _is_without_instances(self, path: Path) -> bool:
        return self.holds_several and not peek_text(path, _EMPTY_FILE_PEEK_BYTES).strip()

    @property
    def has_file_per_instance(self) -> bool:
        return not self.holds_several

    def texts(self, image: str) -> list[Text]:
        """Read the image's label files, but for any that vanished since the folder was listed."""
        return [
            self.texts_in_memory.get(path) or Text.read(path, MAX_IMAGE_FILE_BYTES)
            for path in self.file_index.existing_files(image)
            if path in self.texts_in_memory or path.exists()
        ]

    def text_to_add_to(self, image: str) -> Text:
        """Read the image's label file, or make a new one without instances."""
        texts = self.texts(image)
        if texts:
            return texts[0]
        return Text(self.file_index.new_files(image, 1)[0], self.render(image, []))

    def records(self, image: str) -> list[Record]:
        records = [record for text in self.texts(image) for record in self.parse(text)]
        for record in records:
            if len(record.cells) != len(self.scheme):
                cause = f"has {len(record.cells)} points where the set has {len(self.scheme)}"
                raise record.text.error(record.span[0], f"{cause}; open this file to see its kind")
        return records

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        image_by_file: dict[Path, str] = {}
        for change in changes:
            image = change.image
            other = image_by_file.setdefault(self.label_files(image)[0], image)
            if other != image:
                raise StudioError(f"{self.path}: {image} and {other} share labels; edit only one")
        plan = super().plan(changes, progress)
        if self.numbered:
            for change in changes:
                new = self.file_index.new_files(change.image, len(change.added))
                plan.images[change.image] = [*self.file_index.existing_files(change.image), *new]
        return plan

    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        texts = self.texts(change.image) if self.holds_several else []
        if texts:
            self.add(patches.of(texts[0]), change, shapes)
            return
        shapes_by_file = [[shape] for shape in shapes] if self.numbered else [shapes]
        paths = self.file_index.new_files(change.image, len(shapes_by_file))
        for path, own_shapes in zip(paths, shapes_by_file, strict=True):
            patches[path] = Patch(Text(path, self.render(change.image, own_shapes)))

    def remove(self, patch: Patch, record: Record) -> None:
        super().remove(patch, record)
        patch.removes_file = self.has_file_per_instance

    # Undoing a save. Where a file holds several instances, they are its lines. Otherwise the
    # record's text is the whole file, and its id is the number in the file's name.

    def id_of(self, image: str, record: Record) -> str | None:
        if self.holds_several:
            return None
        return record.text.path.stem[len(stem_of(image)) :]  # such as _2, or nothing

    def pieces(self, record: Record) -> dict[str, Span]:
        if self.holds_several:
            return super().pieces(record)
        return {WHOLE: (0, len(record.text.string))}

    def item_list(self, image: str) -> ItemList:
        if not self.holds_several:
            return LineList(Text(self.path, ""), [])
        text = self.text_to_add_to(image)
        return LineList(text, [start for start, _ in text.lines()], image)

    def context(self, image: str, record: Record) -> dict[str, object]:
        if self.holds_several:
            return {}
        text = record.text
        return {"file": text.path.name, "stem": stem_of(image), "encoding": text.encoding}

    def revert(self, patches: Patches, image: str, record: Record, excerpt: Excerpt) -> None:
        if self.holds_several:
            super().revert(patches, image, record, excerpt)
            return
        # `Patch.replace` would make the line ends all alike, so the whole text is exchanged.
        old_text = replace(record.text, string=excerpt.pieces[WHOLE].text)
        patches[record.text.path] = Patch(old_text)

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        if self.holds_several:
            super().put_back(patches, rewrite, excerpt)
            return
        # The file gets back its name, but follows an image that has been renamed.
        name = excerpt.context["file"]
        old_stem = excerpt.context["stem"]
        stem = stem_of(rewrite.image)
        if stem != old_stem:
            name = stem + name[len(old_stem) :]
        own_path = self.file_index.label_folder(rewrite.image) / name

        taken = [record.text.path for record in self.records_staying(rewrite)]
        if taken and not self.numbered:
            raise StudioError(f"{taken[0]}: holds another instance now")
        taken += [path for path, patch in patches.items() if not patch.removes_file]
        spare_paths = self.file_index.new_files(rewrite.image, len(rewrite.returning) + 1)
        path = next(path for path in [own_path, *spare_paths] if path not in taken)
        patches[path] = Patch(Text(path, excerpt.pieces[WHOLE].text, excerpt.context["encoding"]))

    def read_from_patches(self, patches: Patches) -> None:
        exists = {path: text is not None for path, text in self.texts_in_memory.items()}
        unlike_disk = {path: exists[path] for path in exists if exists[path] != path.exists()}
        if unlike_disk:
            self.use_file_index(self.file_index.assuming(unlike_disk))
