"""`LabelFormat`: everything that a format may override, each with the default that most keep."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import BoxCells, BoxEdges
from landmark_studio.formats.excerpts import WHOLE, Excerpt, Piece
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style, flag_for
from landmark_studio.formats.source import Change, Plan, Rewrite, Source
from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.relisting import edited, relist_points, stretch
from landmark_studio.formats.syntax.text import Span
from landmark_studio.labels import Instance, Instances, Points, Scheme, Specimen, State
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Listing
from landmark_studio.media.reference import Size
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_COORDINATE


class LabelFormat(Source):
    """The attributes and hooks through which the shared code in `patching/` works on a format.

    Do not subclass this directly. `FilePerImage` and `FilePerSet` provide the abstract methods,
    and ask for a few simpler ones. Beyond those, a format sets `format`, `title` and `suffixes`,
    declares its `Capabilities`, and overrides only what does not suit it below.
    """

    suffixes: tuple[str, ...]  # of its files, in lower case; new files get the first
    export_name = "landmarks"  # the stem of its one file, when an export is given a folder
    origin = 0.0
    exif = False
    style = Style()  # how new coordinates are spelled
    blank = ""  # what is written for the x and y of a missing point
    point_separator = "\n"  # what parts two points, where a record has too few to show it
    is_table = False  # a general table gives way to another format in the same folder

    # Phrases for messages.
    range_rule = "a point so far outside the image"  # what `out_of_range` refuses
    file_noun = "a file of this format"  # as in "... holds 2 points, not 5"

    # Recognising the files and their scheme

    @classmethod
    def recognises(cls, sample: str) -> bool:
        """Whether a file with one of `suffixes` is of this format, given its start and its end."""
        return True

    @classmethod
    def is_report(cls, path: Path) -> bool:
        """Whether the file holds predictions or an audit, which are opened only by name."""
        return False

    def default_scheme(self, count: int) -> Scheme:
        """Return the scheme for files that have this many points and do not name them.

        Override it if the format itself implies a scheme. Numbered points still get a built-in
        scheme if their shapes fit it.
        """
        return Scheme.numbered(count)

    # Converting coordinates

    def frame(self, image: str) -> Frame:
        """Return the coordinate frame in which the file gives this image's points."""
        return Frame((-self.origin, -self.origin))

    def stated_size(self, image: str) -> Size | None:
        """Return the image's size if the label file states it. It settles the EXIF turn."""
        return None

    # Reading a model's output

    def confidences_of(self, record: Record) -> Sequence[float] | float | None:
        """Return a model's confidence in each point of the record, or in all, if it has any."""
        return None

    # Limits that depend on more than the `Capabilities`

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        """Return which of these (n, 2) file coordinates cannot be written.

        The format's own tools would reject them, or take them for missing.
        """
        return np.abs(values).max(axis=1) > MAX_COORDINATE

    def storable_states(
        self, old: Instance, new: Instance, record: Record | None
    ) -> NDArray[np.uint8]:
        """Return the states nearest to those of `new` that the file can hold.

        `old` is the instance in `record`. For a new instance it is empty, and there is no record.
        """
        states = new.states.copy()
        if not self.holds_occluded:
            states[states == State.OCCLUDED] = State.VISIBLE
        if not self.holds_missing:
            states = np.where(new.present, states, old.states)
        return states

    def storable_specimen(self, image: str, old: Specimen, new: Specimen) -> Specimen:
        """Return as much of an edit to a record's ID and scale as the file can hold."""
        return new if self.holds_specimens else old

    def assign_tracks(self, change: Change, records: list[Record], losses: list[str]) -> Instances:
        """Return the added instances that the file can take, with the tracks that they will have.

        For each that it cannot take, add to `losses` a phrase that follows "cannot hold".
        """
        if self.holds_tracks:
            return change.added
        return tuple(replace(new, track=None) if new.track else new for new in change.added)

    # Writing an edit

    def style_of(self, record: Record) -> Style:
        """Return how to spell an edited coordinate of this record."""
        return self.style.like(record.words())

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        """Write all the changed points of a record, which are given by their index."""
        for index, point in points.items():
            self.write_point(patch, record, index, point)

    @property
    def missing_point(self) -> Point:
        return Point(self.blank, self.blank, State.MISSING)

    def with_blanks(self, points: Mapping[int, Point]) -> list[Point]:
        """Return a point for every landmark: these, by their index, and missing ones between."""
        missing = self.missing_point
        return [points.get(index, missing) for index in range(len(self.scheme))]

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        """Write one changed point. A format with visibility flags writes those too."""
        for span, word in zip(record.cells[index], (point.x, point.y), strict=False):
            if word is not None:
                self.write_number(patch, span, word)

    def write_number(self, patch: Patch, span: Span, word: str) -> None:
        """Write one coordinate. A table overrides it, since a decimal comma may need quotes."""
        patch.replace(span, word)

    def write_specimen(self, patch: Patch, record: Record, specimen: Specimen) -> None:
        """Write the ID and scale where they differ from the record's. See `holds_specimens`."""
        raise NotImplementedError

    def write_track(self, patch: Patch, record: Record, track: str | None) -> None:
        """Make the record another individual's, or nobody's. See `changes_tracks`."""
        raise NotImplementedError

    def box_cells(self, record: Record) -> BoxCells | None:
        """Return the bounding box that is to follow the record's points, if it has one."""
        return None

    def write_box(self, patch: Patch, record: Record, box: BoxCells, edges: BoxEdges) -> None:
        """Write the new edges of the record's box, which are in the file's own units."""
        style = self.style_of(record)
        for span, value in box.changes(edges):
            self.write_number(patch, span, style.spell(value))

    def remove(self, patch: Patch, record: Record) -> None:
        """Remove an instance from its file."""
        patch.delete(record.span)

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        """Turn the patches of a save into its plan. A format with side files adds them here."""
        return Plan({path: self.file_data(patch) for path, patch in patches.items()})

    def file_data(self, patch: Patch) -> bytes | None:
        """Return what a patched file is to hold. Override it to add what follows from all edits."""
        return patch.data()

    @classmethod
    def frame_file_name(cls, frame: VideoFrame) -> str:
        """Return the name of the image file that an export makes of a video's frame."""
        return f"frame_{frame.number:06}.png"  # as in CVAT

    # Changing the scheme. The defaults suit points that follow each other and have no names.

    def check_scheme(self, change: SchemeChange) -> None:
        count = len(change.new)
        if self.point_count not in (None, count):
            self.refuse_scheme(f"{self.file_noun} holds {self.point_count} points, not {count}")
        if count != len(change.old) and self.category == str(len(change.old)):
            self.refuse_scheme("its kinds of shape are told apart only by their number of points")

    def refuse_scheme(self, cause: str) -> NoReturn:
        raise StudioError(f"{self.path}: {cause}; export the labels, and change the export")

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        """Change what the files say of the scheme outside the records, such as its names."""

    def changes_records(self, change: SchemeChange) -> bool:
        """Whether a change of scheme concerns the records. If not, `rearrange` is not called."""
        return change.moves_points or (self.holds_names and bool(change.renamed))

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        """Give a record the points of the new scheme. `added` has the new ones by their index."""
        cells = [record.cells[index] for index in range(len(record.cells))]
        if not (change.moves_points and any(cells)):  # it may be a box that waits for its points
            return
        spans = list(map(stretch, cells))

        def spell_new(index: int) -> str:
            x, y, state = added[index]
            words = x, y, str(flag_for(state, self.holds_occluded))
            return edited(record.text, spans[-1], zip(cells[-1], words, strict=False))

        relist_points(patch, spans, change, spell_new, self.point_separator)
        count = self.count_span(record)
        if count and len(change.new) != len(change.old):
            patch.replace(count, str(len(change.new)))

    def count_span(self, record: Record) -> Span | None:
        """Return where a record states its number of points, if it does."""
        return None

    def finish_scheme(self, patches: Patches) -> Plan:
        """Turn the patches of a change of scheme into its plan."""
        return Plan(
            {path: self.file_data(each) for path, each in patches.items() if each.has_edits}
        )

    # Undoing a save. The defaults suit a record that has its lines to itself. Also see `adapted`
    # and `empty_entry` in `Source`.

    def id_of(self, image: str, record: Record) -> str | None:
        """Return the id that tells the record from the image's others, if the format has ids."""
        return None

    def pieces(self, record: Record) -> dict[str, Span]:
        """Return where the record's text stands, under a name for each separate piece of it."""
        return {WHOLE: record.text.with_trailing_space(record.span)}

    def context(self, image: str, record: Record) -> dict[str, object]:
        """Return what an excerpt must remember of its file in order to go back, as JSON values."""
        return {}

    def revert(self, patches: Patches, image: str, record: Record, excerpt: Excerpt) -> None:
        """Give a record that is still in the file the text of an earlier excerpt."""
        patch = patches.of(record.text)
        spans = self.pieces(record)
        for name, span in spans.items():
            if name not in excerpt.pieces:
                self.item_list(image).remove(patch, span)
            elif excerpt.pieces[name].text != record.text[span]:
                patch.replace(span, excerpt.pieces[name].text)
        lost = [piece for name, piece in excerpt.pieces.items() if name not in spans]
        self._insert_pieces(patches, image, lost)

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        """Give a returning record another id if a record that stays has taken its own."""
        return excerpt

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        """Bring back a record that was removed from the file."""
        self._insert_pieces(patches, rewrite.image, list(excerpt.pieces.values()))

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        """Replace all the image's records by `change.empty_entry`. Return whether it could."""
        return False

    def _insert_pieces(self, patches: Patches, image: str, pieces: Sequence[Piece]) -> None:
        if not pieces:
            return
        items = self.item_list(image)
        patch = patches.of(items.text)
        for piece in pieces:
            # Pieces of several images may go to one place, so their order is settled later.
            insert = partial(items.insert, patch, int(piece.place), piece.text)
            patches.defer_insertion((items.text.path, items.name), piece.place, insert)

    # How the files are arranged. `FilePerImage` and `FilePerSet` provide all of these.

    @classmethod
    @abstractmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        """Return the path of each data set of this format in a folder."""

    @abstractmethod
    def load(self, listing: Listing | None) -> None:
        """Open `self.path`, which was found in `listing` or else named by the user."""

    @abstractmethod
    def records(self, image: str) -> list[Record]:
        """Read the image's records, in file order."""

    @abstractmethod
    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        """Write the change's new instances, which are given as `shapes`."""

    @abstractmethod
    def item_list(self, image: str) -> ItemList:
        """Return the list in which the image's records stand."""

    @abstractmethod
    def read_from_patches(self, patches: Patches) -> None:
        """From now on, read the results of these patches in place of the files on disk."""

    @abstractmethod
    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        """Become an empty data set of these images, in memory only, for an export to add to.

        `tracks` has been set to the individuals. `most_untracked` is the most instances without
        a track that one image will get. Returns the images' names, and a plan of the files that
        are needed whatever is added.
        """
