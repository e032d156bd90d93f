"""Opening the label sources that were found in a folder, and choosing one of them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.choosing.precedence import (
    AmbiguousLabels,
    Usage,
    UsageRank,
    first_label_file,
    rank_of,
)
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.registry import CLIP_TABLE, PLAIN_TABLE, FormatClass, format_named
from landmark_studio.formats.source import Alternative, OpenOptions
from landmark_studio.formats.table_layout import AmbiguousTable
from landmark_studio.media.listing import Listing, relative_name
from landmark_studio.support.errors import StudioError

_ADVICE_FOR_BROKEN = "To use it, put that right and open the file by name."
LARGE_FILE = 2**24  # bytes; not worth parsing only to compare it with another of its format

type SourceFilter = Callable[[PatchingSource], bool]


class Candidate(NamedTuple):
    """A file or folder that seems to hold labels of some format."""

    format_class: FormatClass
    path: Path

    @property
    def format(self) -> str:
        return self.format_class.format


def load_source(
    format_class: FormatClass, path: Path, options: OpenOptions, listing: Listing | None = None
) -> PatchingSource:
    """Open `path` in this format. `listing` is the one in which it was found, if any."""
    source = format_class(path, options)
    try:
        source.load(listing)
        source.recognise_points()
    except MemoryError:
        raise StudioError(f"{path}: there is not enough memory to read it") from None
    return source


class SourceChooser:
    """Chooses among the candidates that were `found` in a listing, by the rules in `precedence`.

    `image` is the image file by which the user opened the folder, if any.
    """

    def __init__(
        self,
        found: list[Candidate],
        listing: Listing,
        options: OpenOptions,
        usage: Usage,
        image: Path | None = None,
    ) -> None:
        self._found = found
        self._listing = listing
        self._options = options
        self._usage = usage
        self._image = image
        self._opened: dict[Candidate, PatchingSource] = {}
        self._errors: dict[Candidate, StudioError] = {}
        self._unread: list[Candidate] = []  # large files that were not parsed

    def choose(self, accept: SourceFilter = lambda source: True) -> PatchingSource | None:
        """Return the source that takes precedence, of those that open and that `accept` passes.

        Raises `AmbiguousLabels` at a tie, and a candidate's own error if no source opens.
        """
        self._open_found(accept)
        self._open_unlisted(accept)
        if not self._opened:
            if self._errors:
                raise next(iter(self._errors.values()))
            return None
        best = self._best()
        self._raise_if_better_one_is_broken(best)
        self.offer_others(best)
        for error in self._errors.values():
            if not isinstance(error, AmbiguousTable):  # that one is merely offered
                best.remarks.append(f"Not opened: {error}. {_ADVICE_FOR_BROKEN}")
        return best

    def offer_others(self, source: PatchingSource) -> None:
        """Add the other candidates to the source's alternatives."""
        others = list(source.alternatives)
        for candidate in dict.fromkeys([*self._found, *self._opened, *self._exports()]):
            path = candidate.path
            is_same_place = source.path.is_relative_to(path) or path == self._listing.path
            if not (is_same_place and candidate.format_class is type(source)):
                others.append(self._alternative(candidate))
        source.alternatives = others

    def _open_found(self, accept: SourceFilter) -> None:
        for candidate in self._found:
            self._usage.recognise(candidate.path)
        wanted = list(filter(self._is_wanted, self._found))
        if len(wanted) > 1:  # of several large files only the first is read
            wanted.sort(key=self._usage_rank, reverse=True)
        for candidate in wanted:
            path = candidate.path
            is_large = path.is_file() and path.stat().st_size > LARGE_FILE
            opened_formats = [opened.format_class for opened in self._opened]
            if is_large and not self._image and candidate.format_class in opened_formats:
                self._unread.append(candidate)
            else:
                self._open(candidate, self._listing, accept)

    def _open_unlisted(self, accept: SourceFilter) -> None:
        """Open the sources that a search of the folder passes over, if the user works on them."""
        for source in list(self._opened.values()):
            is_output = bool(source.alternatives) and self._is_output(source)
            for other in source.alternatives:
                if other.options.category is None and other.path.is_dir():
                    second_label_folder = Candidate(type(source), other.path)
                    if is_output or self._is_in_use(second_label_folder):
                        self._open(second_label_folder, None, accept)
        for export in self._exports():
            if self._is_in_use(export):
                self._open(export, None, accept)
        if self._found:
            self._open_if_unsaved(self._listing.path / PLAIN_TABLE, accept)
        if videos := self._listing.videos():
            for folder in dict.fromkeys([self._listing.path, videos[0].parent]):
                if not self._is_among_stills(folder / CLIP_TABLE):
                    self._open_if_unsaved(folder / CLIP_TABLE, accept)

    def _open_if_unsaved(self, table: Path, accept: SourceFilter) -> None:
        if not table.exists() and self._allows("csv", table):
            files = [opened.path for opened in self._opened if opened.path.is_file()]
            if self._options.pinned or self._usage.is_unsaved_table_in_use(table, files):
                self._open(Candidate(format_named("csv"), table), self._listing, accept)

    def _is_among_stills(self, path: Path) -> bool:
        """Whether it is the table of clips that merely lie in a set of stills, as in videos/."""
        if path.name != CLIP_TABLE or self._options.pinned:
            return False
        is_aside = self._image is not None or path.parent != self._listing.path
        return is_aside and self._listing.has_images

    def _open(self, candidate: Candidate, listing: Listing | None, accept: SourceFilter) -> None:
        try:
            source = load_source(candidate.format_class, candidate.path, self._options, listing)
        except StudioError as error:
            self._errors[candidate] = error
            return
        if accept(source):
            self._opened[candidate] = source

    def _best(self) -> PatchingSource:
        pinned = self._options.pinned
        for candidate, source in self._opened.items():
            if pinned in ((source.format, source.path), (source.format, candidate.path)):
                return source
        if len(self._opened) == 1 and not self._unread:
            return next(iter(self._opened.values()))
        for source in self._opened.values():
            self._usage.recognise(first_label_file(source))
        ranks = {
            candidate: rank_of(source, self._usage, self._image)
            for candidate, source in self._opened.items()
        }
        top = max(ranks.values())
        tied = [candidate for candidate, rank in ranks.items() if rank == top]
        # An unread file is taken to have the points of the one of its format that was read.
        tied_formats = {candidate.format_class for candidate in tied}
        for candidate in self._unread:
            if candidate.format_class in tied_formats and self._usage_rank(candidate) == top.usage:
                tied.append(candidate)
        # A tie is an error only if the user has used none of them.
        if len(tied) > 1 and top.has_image and not top.usage.last_used:
            raise AmbiguousLabels(self._listing.path, list(map(self._alternative, tied)))
        return self._opened[tied[0]]

    def _raise_if_better_one_is_broken(self, best: PatchingSource) -> None:
        """Edits must not go to other labels merely because the right ones are broken."""
        if not self._errors or self._options.pinned:
            return
        last_used = self._usage.last_used(best.format, best.path)
        best_rank = UsageRank(last_used, is_original=not self._is_output(best))
        for candidate, error in self._errors.items():
            if self._usage_rank(candidate) > best_rank:
                raise error

    def _is_wanted(self, candidate: Candidate) -> bool:
        if not self._allows(candidate.format, candidate.path):
            return False
        if self._is_among_stills(candidate.path):
            return False
        return not candidate.format_class.is_report(candidate.path) or self._is_in_use(candidate)

    def _allows(self, format: str, path: Path) -> bool:
        """Whether the options leave this source to be chosen."""
        if self._options.pinned:
            pinned_format, pinned_path = self._options.pinned
            return format == pinned_format and (path == pinned_path or path.is_dir())
        return not self._options.format or format == format_named(self._options.format).format

    def _is_in_use(self, candidate: Candidate) -> bool:
        if not self._allows(candidate.format, candidate.path):
            return False
        if self._options.pinned:
            _, pinned_path = self._options.pinned
            return pinned_path.is_relative_to(candidate.path)
        return self._usage.last_used(candidate.format, candidate.path) > 0

    def _is_output(self, source: PatchingSource) -> bool:
        return self._usage.is_output(first_label_file(source))

    def _usage_rank(self, candidate: Candidate) -> UsageRank:
        last_used = self._usage.last_used(candidate.format, candidate.path)
        return UsageRank(last_used, is_original=not self._usage.is_output(candidate.path))

    def _exports(self) -> list[Candidate]:
        """Return the exports of this set that lie within its folder."""
        exports = []
        for folder, format in self._listing.exports.items():
            try:
                exports.append(Candidate(format_named(format), folder))
            except StudioError:  # a hand-over, or the package that wrote it is not installed
                continue
        return exports

    def _alternative(self, candidate: Candidate) -> Alternative:
        format_class, path = candidate
        top = self._listing.path
        name = path.name if path == top else relative_name(path, top)
        format = candidate.format
        options = OpenOptions(format, images=self._options.images, pinned=(format, path))
        return Alternative(f"{name} ({format_class.title})", path, options)
