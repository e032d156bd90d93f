"""`PatchingSource`, which makes a working `Source` out of the hooks of any format."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.interface import LabelFormat
from landmark_studio.formats.patching.fitting import fit_change
from landmark_studio.formats.patching.rearranging import patches_for_scheme
from landmark_studio.formats.patching.rewriting import (
    bring_back,
    copy_out,
    rewrite_stored,
    shape_digest,
    text_digest,
)
from landmark_studio.formats.patching.writing import write_change
from landmark_studio.formats.record import Record
from landmark_studio.formats.source import (
    Alternative,
    Change,
    OpenOptions,
    Plan,
    Rewrite,
    StoredInstance,
)
from landmark_studio.formats.syntax.patch import Patches
from landmark_studio.formats.syntax.text import Text
from landmark_studio.formats.table_layout import TableLayout
from landmark_studio.labels import Instances, Points, Scheme, builtin_schemes
from landmark_studio.labels.recognising import recognise_scheme
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.images import ImageFile
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.support.sampling import even_sample
from landmark_studio.support.wording import printable

# Each edit is fitted to its image's records, so those of a crowded image are kept parsed.
_CROWDED = 30  # records
_CROWDED_IMAGES_KEPT = 4
_IMAGES_CHECKED = 1000
# Limits on the search for shapes by which to recognise a scheme.
_IMAGES_SPREAD = 7
_MOST_IMAGES_READ = 200


class PatchingSource(LabelFormat):
    """The shared base of all formats, which reads their records and patches edits into them.

    While it opens, a format calls the `use_...` methods to say what its files hold. It may add
    sentences to `remarks`, which the user sees among the set's problems.
    """

    # Set only on a source that `rewritten` made: the one that it was copied from, and the files
    # that differ from the disk. A file that is removed has None.
    source_on_disk: Self | None = None
    texts_in_memory: Mapping[Path, Text | None] = {}

    leaves_scheme_open = False  # neither the files nor their format say what the points are

    _export_images: Mapping[str, ImageFile] = {}  # they may not have been copied into place yet
    _crowded_records: Mapping[str, list[Record]] = {}

    def __init__(self, path: Path, options: OpenOptions) -> None:
        self.path = path
        self.options = options
        self.scheme = options.scheme or Scheme("No points", ())
        self.images = []
        self.alternatives = []
        self.remarks: list[str] = []
        # Set when a folder is opened. It looks into other files, so it is called only on demand.
        self.name_unread_files: Callable[[PatchingSource], list[str]] = lambda source: []
        if options.origin is not None:
            self.origin = options.origin
        if options.exif is not None:
            self.exif = options.exif

    # What a format calls while it opens

    def use_count(self, count: int) -> None:
        """Choose the scheme for files that have this many points and do not name them."""
        if self.point_count not in (None, count):
            cause = f"{self.file_noun} holds {self.point_count} points, not {count}"
            raise StudioError(f"{self.path}: {cause}")
        default = self.default_scheme(count)
        self.leaves_scheme_open = default.is_numbered
        if len(self.scheme) != count:
            self.scheme = default

    def use_names(self, names: Sequence[str], keep_numbers: bool = False) -> None:
        """Choose the scheme for files that name their points.

        Names that merely number the points count as no names, unless `keep_numbers` is true.
        """
        if any(printable(name) != name for name in names):
            self.remarks.append("Some landmark names are not UTF-8, and are shown as codes.")
        names = tuple(map(printable, names))
        if names == Scheme.numbered(len(names)).names and not keep_numbers:
            self.use_count(len(names))
            return
        self.leaves_scheme_open = False
        if names == self.scheme.names:
            return
        try:
            self.scheme = Scheme.named(names)
        except StudioError as error:
            raise StudioError(f"{self.path}: {error}") from None

    def use_edges(self, edges: Any, first: int = 0) -> None:
        """Give the scheme the edges in a file's list, whose indices count from `first`.

        Edges that the user or an earlier call gave stay. The list need not have been checked:
        whatever is no pair of points is passed over.
        """
        is_built_in = (
            self.scheme != self.options.scheme and self.scheme in builtin_schemes().values()
        )
        if (self.scheme.edges and not is_built_in) or not isinstance(edges, list):
            return
        indices = range(first, first + len(self.scheme))
        valid = [edge for edge in edges if _is_edge(edge, indices)]
        if valid:
            pairs = tuple((start - first, end - first) for start, end in valid)
            self.scheme = replace(self.scheme, edges=pairs)

    def use_contours(self, contours: Mapping[str, tuple[int, ...]]) -> None:
        """Give the scheme the curves in the files, but for those that one of its own covers."""
        own = [set(indices) for indices in self.scheme.contours.values()]
        new = {
            name: indices
            for name, indices in contours.items()
            if len(set(indices)) > 1
            and name not in self.scheme.contours
            and not any(covering.issuperset(indices) for covering in own)
        }
        if new:
            self.scheme = replace(self.scheme, contours={**self.scheme.contours, **new})

    def use_category(self, categories: Sequence[str]) -> str:
        """Return the category that the user asked for, or else the first, and offer the others."""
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
        """Return the categories to show together, given the landmark names of each.

        They are the one that the user asked for, or else all that have the first one's landmarks.
        """
        chosen = self.use_category(list(schemes))
        alike = [category for category, names in schemes.items() if names == schemes[chosen]]
        if self.options.category is not None or len(alike) == 1:
            return [chosen]
        self.offer(f"{self.path.name}: {chosen}", self.path, chosen)
        self.category = None
        self.joined_categories = alike
        return alike

    def offer(
        self, title: str, path: Path, category: str | None = None, layout: TableLayout | None = None
    ) -> None:
        """Add other labels of this format to the `alternatives` that the user can switch to."""
        options = OpenOptions(
            self.format, images=self.options.images, category=category, layout=layout
        )
        self.alternatives = [*self.alternatives, Alternative(title, path, options)]

    def use_export_file(self) -> None:
        """Make `path` the one file of an export, which the user may have given as a folder."""
        if self.path.suffix.lower() not in self.suffixes:
            self.path /= self.export_name + self.suffixes[0]
        self.root = self.path.parent

    # What is done once a format has opened

    def recognise_points(self) -> None:
        """Give numbered points the built-in scheme that their shapes fit, if there is one."""
        given = self.options.scheme
        if not self.leaves_scheme_open or (given and given.names == self.scheme.names):
            return
        if scheme := recognise_scheme(len(self.scheme), self._some_shapes()):
            contours = self.scheme.contours
            self.scheme = replace(scheme, mirror=self.scheme.mirror or scheme.mirror)
            self.use_contours(contours)

    def _some_shapes(self) -> Iterator[Points]:
        """Yield the points of instances in the files' own frame, first from all over the set."""
        spread = even_sample(self.images, _IMAGES_SPREAD)
        others = (image for image in self.images if image not in spread)
        for image in islice(filter(self.has_labels, chain(spread, others)), _MOST_IMAGES_READ):
            with suppress(StudioError):  # a broken file is reported with its image
                yield from (instance.points for instance in self.read_unplaced(image))

    def problems(self) -> list[str]:
        return self.remarks + self.name_unread_files(self)

    def lost_images(self) -> list[str]:
        """Return a sentence on the stills that were not found, if there are any."""
        sample = even_sample(self.images, _IMAGES_CHECKED)
        lost = [image for image in sample if not (self.frame_of(image) or self.has_image(image))]
        if not lost:
            return []
        images = "images" if len(sample) == len(self.images) else "images checked"
        return [f"{len(lost)} of {len(sample)} {images} were not found, such as {lost[0]}."]

    # Reading

    def reference(self, image: str) -> ImageFile:
        if image in self._export_images:
            return self._export_images[image]
        size = self.stated_size(image) if self.options.exif is None else None
        return ImageFile(self.image_path(image), self.exif, size)

    def read(self, image: str) -> Instances:
        return self._instances(image, self.records(image))

    def read_unplaced(self, image: str) -> Instances:
        return tuple(record.values for record in self.records(image))

    def read_with_confidences(self, image: str) -> tuple[Instances, NDArray[np.float64] | None]:
        records = self.records(image)
        instances = self._instances(image, records)
        stated = [self.confidences_of(record) for record in records]
        if all(values is None for values in stated):
            return instances, None
        confidences = np.full((len(records), len(self.scheme)), np.nan)
        for row, instance, values in zip(confidences, instances, stated, strict=True):
            if values is not None:
                row[:] = np.where(instance.present, values, np.nan)
        return instances, confidences.clip(0, 1)  # a corrected point may have the flag 2

    def read_stored(self, image: str) -> list[StoredInstance]:
        records = self.records(image)
        if len(records) > _CROWDED:
            recent = list(self._crowded_records.items())[1 - _CROWDED_IMAGES_KEPT :]
            self._crowded_records = {**dict(recent), image: records}
        return [
            StoredInstance(
                instance, self.id_of(image, record), text_digest(self, record), shape_digest(record)
            )
            for record, instance in zip(records, self._instances(image, records), strict=True)
        ]

    def refresh(self) -> None:
        self._crowded_records = {}

    def _cached_records(self, image: str) -> list[Record]:
        return self._crowded_records.get(image) or self.records(image)

    def _instances(self, image: str, records: list[Record]) -> Instances:
        if not records:
            return ()
        coordinate_frame = self.frame(image)
        return tuple(
            coordinate_frame.instance_of(record, key) for key, record in enumerate(records)
        )

    # Saving

    def fit(self, change: Change) -> tuple[Change, list[str]]:
        return fit_change(self, change, self._cached_records(change.image))

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        patches = Patches()
        for path, text in self.texts_in_memory.items():
            if text is None:
                patches.of(Text(path, "")).removes_file = True
            else:
                patches.of(text)
        fitted = [
            write_change(self, patches, change)
            for change in with_progress(changes, "Preparing the files", progress)
        ]
        return self.finish(patches, fitted) if patches else Plan({})

    def plan_scheme(
        self, change: SchemeChange, placed: Mapping[str, Instances], progress: Progress = silent
    ) -> Plan:
        return self.finish_scheme(patches_for_scheme(self, change, placed, progress))

    def rounded(self, image: str, instances: Instances) -> Instances:
        coordinate_frame = self.frame(image)
        rounded = []
        for record, instance in zip(self.records(image), instances, strict=True):
            values = coordinate_frame.to_file(instance.points).round(self.style_of(record).decimals)
            rounded.append(replace(instance, points=coordinate_frame.from_file(values)))
        return tuple(rounded)

    # Undoing a save

    def excerpts(self, image: str, places: Sequence[int]) -> list[Excerpt]:
        if not places:
            return []
        records = self._cached_records(image)
        return copy_out(self, image, [records[place] for place in places if place < len(records)])

    def rewritten(self, rewrites: Sequence[Rewrite]) -> tuple[Self, list[list[int]]]:
        patches = Patches()
        for rewrite in rewrites:  # first, since a removal frees an id
            rewrite_stored(self, patches, rewrite)
        digests = [bring_back(self, patches, rewrite) for rewrite in rewrites]
        patches.make_deferred_insertions()
        source = copy.copy(self)
        source.source_on_disk = self
        source.texts_in_memory = {
            path: None if patch.removes_file else patch.result for path, patch in patches.items()
        }
        source._crowded_records = {}
        source.read_from_patches(patches)
        return source, digests

    def records_staying(self, rewrite: Rewrite) -> list[Record]:
        """Return the image's records that a rewrite does not remove."""
        removed = {place for place, excerpt in rewrite.kept.items() if excerpt is None}
        records = enumerate(self.records(rewrite.image))
        return [record for place, record in records if place not in removed]


def _is_edge(value: Any, indices: range) -> bool:
    if not isinstance(value, list | tuple) or len(value) != 2:
        return False
    return value[0] != value[1] and all(type(end) is int and end in indices for end in value)
