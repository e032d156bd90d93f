"""Formats with a label file for each image. A file is read only when its image is asked for."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.patching.label_files import PairedSource
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.items import Items, Lines
from landmark_studio.formats.syntax.text import Patch, Patches, Span, Text
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek
from landmark_studio.support.limits import MAX_IMAGE_FILE_BYTES
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import spread

T = TypeVar("T")

_SURVEY_BYTES = 2**19


class FilePerImage(PairedSource):
    """By default a file holds one instance: implement `parse` and `render`."""

    holds_several = False  # whether further instances go into the same file, through `add`

    @property
    def has_file_per_instance(self) -> bool:  # type: ignore[override]
        return not self.holds_several

    @abstractmethod
    def parse(self, text: Text) -> list[Record]: ...

    @abstractmethod
    def render(self, image: str, shapes: list[Shape]) -> str:
        """A new label file."""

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

    def texts(self, image: str) -> list[Text]:
        """A file that has vanished since the folder was listed holds no labels."""
        return [
            self.texts_in_memory.get(path) or Text.read(path, MAX_IMAGE_FILE_BYTES)
            for path in self._existing(image)
            if path in self.texts_in_memory or path.exists()
        ]

    def records(self, image: str) -> list[Record]:
        records = [record for text in self.texts(image) for record in self.parse(text)]
        for record in records:
            if (size := len(record.cells)) != len(self.scheme):
                cause = f"has {size} points where the set has {len(self.scheme)}"
                raise record.text.error(record.span[0], f"{cause}; open this file to see its kind")
        return records

    def capacity(self, image: str) -> int | None:
        return None if self.numbered or self.holds_several else 1

    def remove(self, patch: Patch, record: Record) -> None:
        super().remove(patch, record)
        patch.removes_file = not self.holds_several

    def id_of(self, image: str, record: Record) -> str | None:
        if self.holds_several:
            return None
        return record.text.path.stem[len(self._locate(image)[1]) :]  # such as _2, or nothing

    def pieces(self, record: Record) -> dict[str, Span]:
        return super().pieces(record) if self.holds_several else {"": (0, len(record.text.string))}

    def items(self, image: str) -> Items:
        if not self.holds_several:
            return Lines(Text(self.path, ""), [])
        text = self.text_to_add_to(image)
        return Lines(text, [start for start, _ in text.lines()], image)

    def text_to_add_to(self, image: str) -> Text:
        """The image's label file, or a new one without instances."""
        texts = self.texts(image)
        return texts[0] if texts else Text(self._new_files(image, 1)[0], self.render(image, []))

    def context(self, image: str, record: Record) -> dict[str, object]:
        if self.holds_several:
            return {}
        stem = self._locate(image)[1]
        return {"file": record.text.path.name, "stem": stem, "encoding": record.text.encoding}

    def revert(self, patches: Patches, image: str, record: Record, excerpt: Excerpt) -> None:
        if self.holds_several:
            super().revert(patches, image, record, excerpt)
        else:  # not as a patch, which would make its line ends all alike
            patches[record.text.path] = Patch(replace(record.text, string=excerpt.pieces[""].text))

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        if self.holds_several:
            super().put_back(patches, rewrite, excerpt)
            return
        pair, stem = self._locate(rewrite.image)
        name, old_stem = excerpt.context["file"], excerpt.context["stem"]
        own = pair.labels.path / (name if stem == old_stem else stem + name[len(old_stem) :])
        staying = [record.text.path for record in self.staying(rewrite)]
        returned = [path for path, patch in patches.items() if not patch.removes_file]
        if staying and not self.numbered:
            raise StudioError(f"{staying[0]}: holds another instance now")
        spare = self._new_files(rewrite.image, len(rewrite.returning) + 1)
        path = next(path for path in [own, *spare] if path not in staying and path not in returned)
        patches[path] = Patch(Text(path, excerpt.pieces[""].text, excerpt.context["encoding"]))

    def take_texts(self, patches: Patches) -> None:
        super().take_texts(patches)
        there = {path: text is not None for path, text in self.texts_in_memory.items()}
        if changed := {path: there[path] for path in there if there[path] != path.exists()}:
            self.list_as_if(changed)

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        owners: dict[Path, str] = {}
        for image in (change.image for change in changes):
            if (other := owners.setdefault(self.label_files(image)[0], image)) != image:
                raise StudioError(f"{self.path}: {image} and {other} share labels; edit only one")
        plan = super().plan(changes, progress)
        for change in changes if self.numbered else ():
            new = self._new_files(change.image, len(change.added))
            plan.images[change.image] = [*self._existing(change.image), *new]
        return plan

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
