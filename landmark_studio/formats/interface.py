"""How a label format is recognised and opened, and how it settles its scheme."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from landmark_studio.formats.source import Alternative, OpenOptions, Plan, Source
from landmark_studio.labels import Scheme, scheme_for_count
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Listing
from landmark_studio.support.errors import StudioError
from landmark_studio.support.sampling import spread
from landmark_studio.support.wording import readable


class DescribedSource(Source):
    """The part of `PatchedSource` that comes before any instance is read."""

    suffixes: tuple[str, ...]  # in lower case; new files get the first
    is_table = False  # a table gives way to its owner's native format
    origin = 0.0
    exif = False

    def __init__(self, path: Path, options: OpenOptions) -> None:
        self.path, self.options = path, options
        self.scheme = options.scheme or Scheme("No points", ())
        self.images, self.alternatives, self.remarks = [], [], list[str]()
        if options.origin is not None:
            self.origin = options.origin
        if options.exif is not None:
            self.exif = options.exif

    @classmethod
    def recognises(cls, sample: str) -> bool:
        """Whether a file with one of `suffixes` that starts and ends so is of this format."""
        return True

    @classmethod
    def is_report(cls, path: Path) -> bool:
        """Whether the file holds predictions or an audit, which are opened only by name."""
        return False

    @classmethod
    @abstractmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        """The data sets of this format in a folder."""

    @abstractmethod
    def load(self, listing: Listing | None) -> None:
        """Open `self.path`, which was found in `listing` or else named by the user."""

    @abstractmethod
    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        """Become an empty data set of these images, in memory only, for an export to add to.

        `tracks` has been set to the individuals, and `most` is the most further instances that
        an image will get. Returns the images' names, and the files needed whatever is added.
        """

    def use_count(self, count: int) -> None:
        """Settle the scheme of files that do not name their points."""
        if len(self.scheme) != count:
            self.scheme = scheme_for_count(count)

    def use_names(self, names: Sequence[str], keep_numbers: bool = False) -> None:
        """Settle the scheme of files that name their points. Mere numbers count as no names."""
        if any(readable(name) != name for name in names):
            self.remarks.append("Some landmark names are not UTF-8, and are shown as codes.")
        names = tuple(map(readable, names))
        if names == self.scheme.names:
            return
        if names == Scheme.numbered(len(names)).names and not keep_numbers:
            self.use_count(len(names))
        else:
            try:
                self.scheme = Scheme.named(names)
            except StudioError as error:
                raise StudioError(f"{self.path}: {error}") from None

    def use_edges(self, edges: Any, first: int = 0) -> None:
        """Take from a file's list the pairs of points that make sense, counted from `first`."""
        known = range(first, first + len(self.scheme))
        pairs = tuple(
            (edge[0] - first, edge[1] - first)
            for edge in (edges if isinstance(edges, list) else ())
            if isinstance(edge, list | tuple) and len(edge) == 2 and edge[0] != edge[1]
            if all(type(end) is int and end in known for end in edge)
        )
        if pairs and not self.scheme.edges:
            self.scheme = replace(self.scheme, edges=pairs)

    def use_category(self, categories: Sequence[str]) -> str:
        """Show the category asked for, or else the first, and offer the others."""
        chosen = categories[0] if self.options.category is None else self.options.category
        if chosen not in categories:
            known = ", ".join(categories)
            raise StudioError(f"{self.path}: has no category {chosen!r}, only {known}")
        if len(categories) > 1:
            self.category = chosen
            for other in categories:
                if other != chosen:
                    self.offer(f"{self.path.name}: {other}", self.path, other)
        return chosen

    def use_alike(self, schemes: Mapping[str, Sequence[str]]) -> list[str]:
        """The categories to show: the one asked for, or else all with the first one's points."""
        chosen = self.use_category(list(schemes))
        alike = [name for name, points in schemes.items() if points == schemes[chosen]]
        if self.options.category is not None or len(alike) == 1:
            return [chosen]
        self.offer(f"{self.path.name}: {chosen}", self.path, chosen)
        self.category = None
        return alike

    def offer(self, title: str, path: Path, category: str | None = None) -> None:
        options = OpenOptions(self.format, images=self.options.images, category=category)
        self.alternatives = [*self.alternatives, Alternative(title, path, options)]

    def problems(self) -> list[str]:
        return list(self.remarks)

    def lost_images(self) -> list[str]:
        """A sentence on the images that were not found, if there are any."""
        sample = spread(self.images, 1000)
        lost = [image for image in sample if not self.has_image(image)]
        share = f"{len(lost)} of {len(sample)} images" + " checked" * (sample != self.images)
        return [f"{share} were not found, such as {image}." for image in lost[:1]]
