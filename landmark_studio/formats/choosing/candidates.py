"""Opening the label sources that were found in a folder, and choosing one of them."""

from collections.abc import Callable
from pathlib import Path

from landmark_studio.formats.choosing.precedence import (
    AmbiguousLabels,
    Usage,
    first_label_file,
    rank_of,
)
from landmark_studio.formats.patching.source import PatchedSource
from landmark_studio.formats.registry import PLAIN_TABLE, format_named
from landmark_studio.formats.source import Alternative, OpenOptions
from landmark_studio.media.listing import Listing, relative_name
from landmark_studio.support.errors import StudioError

Kind = type[PatchedSource]
Candidate = tuple[Kind, Path]

LARGE_FILE = 2**24  # bytes; not worth parsing only to compare it with another of its format


def load(kind: Kind, path: Path, options: OpenOptions, listing: Listing | None) -> PatchedSource:
    source = kind(path, options)
    try:
        source.load(listing)
    except MemoryError:
        raise StudioError(f"{path}: there is not enough memory to read it") from None
    return source


class Candidates:
    """The label sources `found` in a listing. `image` is the one that the user asked for."""

    def __init__(
        self,
        found: list[Candidate],
        listing: Listing,
        options: OpenOptions,
        usage: Usage,
        image: Path | None = None,
    ) -> None:
        self._found, self._listing, self._options = found, listing, options
        self._usage, self._image = usage, image
        self._opened: dict[Candidate, PatchedSource] = {}
        self._errors: dict[Candidate, StudioError] = {}
        self._unread: list[Candidate] = []

    def choose(
        self, accept: Callable[[PatchedSource], bool] = lambda source: True
    ) -> PatchedSource | None:
        """The one that takes precedence, of those that open. Raises `AmbiguousLabels` at a tie."""
        self._open_found(accept)
        self._open_unlisted(accept)
        if not self._opened:
            if self._errors:
                raise next(iter(self._errors.values()))
            return None
        best = self._best()
        self._refuse_stand_in(best)
        self.offer_others(best)
        for (kind, _), error in self._errors.items():
            if not kind.is_table:
                best.remarks.append(f"Not opened: {error}")
        return best

    def offer_others(self, source: PatchedSource) -> None:
        """Add the other candidates to the source's alternatives."""
        others = list(source.alternatives)
        for kind, path in dict.fromkeys([*self._found, *self._opened, *self._exports()]):
            is_itself = source.path.is_relative_to(path) or path == self._listing.path
            if not (kind is type(source) and is_itself):
                others.append(self._alternative(kind, path))
        source.alternatives = others

    def _open_found(self, accept: Callable[[PatchedSource], bool]) -> None:
        wanted = [(kind, path) for kind, path in self._found if self._is_wanted(kind, path)]
        if len(wanted) > 1:  # of several large files only the first is read
            wanted.sort(key=self._standing, reverse=True)
        for kind, path in wanted:
            is_large = path.is_file() and path.stat().st_size > LARGE_FILE
            if is_large and not self._image and any(kind is other for other, _ in self._opened):
                self._unread.append((kind, path))
            else:
                self._open(kind, path, self._listing, accept)

    def _open_unlisted(self, accept: Callable[[PatchedSource], bool]) -> None:
        """Sources that a search of the folder passes over, where the user works on them."""
        for source in list(self._opened.values()):
            is_output = bool(source.alternatives) and self._is_output(source)
            for _, path, how in source.alternatives:  # such as a second folder of labels
                if how.category is None and path.is_dir():
                    candidate = type(source), path
                    if is_output or self._is_in_use(candidate):
                        self._open(*candidate, None, accept)
        for kind, path in self._exports():
            if self._is_in_use((kind, path)):
                self._open(kind, path, None, accept)
        table = self._listing.path / PLAIN_TABLE
        if self._found and not table.exists() and self._allows("csv", table):
            files = [path for _, path in self._opened if path.is_file()]
            if self._options.pinned or self._usage.is_awaited(table, files):
                self._open(format_named("csv"), table, self._listing, accept)

    def _open(
        self,
        kind: Kind,
        path: Path,
        listing: Listing | None,
        accept: Callable[[PatchedSource], bool],
    ) -> None:
        try:
            source = load(kind, path, self._options, listing)
        except StudioError as error:
            self._errors[kind, path] = error
            return
        if accept(source):
            self._opened[kind, path] = source

    def _best(self) -> PatchedSource:
        sources = list(self._opened.values())
        for (_, path), source in self._opened.items():
            if self._options.pinned in ((source.format, source.path), (source.format, path)):
                return source
        if len(sources) == 1 and not self._unread:
            return sources[0]
        ranks = {
            candidate: rank_of(source, self._usage, self._image)
            for candidate, source in self._opened.items()
        }
        top = max(ranks.values())
        tied = [candidate for candidate, rank in ranks.items() if rank == top]
        # An unread file is taken to have the points of the one of its format that was read.
        kinds, standing = {kind for kind, _ in tied}, (top.last_used, top.is_original)
        tied += [one for one in self._unread if one[0] in kinds and self._standing(one) == standing]
        if len(tied) > 1 and top.has_image and not top.last_used:
            raise AmbiguousLabels(self._listing.path, [self._alternative(*one) for one in tied])
        return self._opened[tied[0]]

    def _refuse_stand_in(self, best: PatchedSource) -> None:
        """Edits must not go to other labels merely because the right ones are broken."""
        if not self._errors or self._options.pinned:
            return
        standing = self._usage.last_used(best.format, best.path), not self._is_output(best)
        for candidate, error in self._errors.items():
            if self._standing(candidate) > standing:
                raise error

    def _is_wanted(self, kind: Kind, path: Path) -> bool:
        if not self._allows(kind.format, path):
            return False
        return not kind.is_report(path) or self._is_in_use((kind, path))

    def _allows(self, format: str, path: Path) -> bool:
        """Whether the options leave this source to be chosen."""
        if self._options.pinned:
            pinned_format, pinned_path = self._options.pinned
            return format == pinned_format and (path == pinned_path or path.is_dir())
        return not self._options.format or format == format_named(self._options.format).format

    def _is_in_use(self, candidate: Candidate) -> bool:
        kind, path = candidate
        if self._options.pinned:
            return self._allows(kind.format, path) and self._options.pinned[1].is_relative_to(path)
        return self._allows(kind.format, path) and self._usage.last_used(kind.format, path) > 0

    def _is_output(self, source: PatchedSource) -> bool:
        return self._usage.is_output(first_label_file(source))

    def _standing(self, candidate: Candidate) -> tuple[float, bool]:
        """The part of a source's rank that is known without reading it."""
        kind, path = candidate
        return self._usage.last_used(kind.format, path), not self._usage.is_output(path)

    def _exports(self) -> list[Candidate]:
        exports = []
        for folder, format in self._listing.exports.items():
            try:
                exports.append((format_named(format), folder))
            except StudioError:  # the package that wrote it is not installed
                continue
        return exports

    def _alternative(self, kind: Kind, path: Path) -> Alternative:
        top = self._listing.path
        name = path.name if path == top else relative_name(path, top)
        options = OpenOptions(kind.format, images=self._options.images, pinned=(kind.format, path))
        return Alternative(f"{name} ({kind.title})", path, options)
