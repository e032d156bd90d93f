"""One label source, with one of its categories, as the journal knows it."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.source import Source
from landmark_studio.labels import Instance, Scheme
from landmark_studio.labels.differences import by_key
from landmark_studio.media.listing import relative_name
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.identity.fingerprints import picture_at
from landmark_studio.workspace.identity.matching import Reading, recognise
from landmark_studio.workspace.journal import Journal, Store
from landmark_studio.workspace.journal.conventions import Frame, schemes_by_view
from landmark_studio.workspace.options import MarkKind


def split_view_name(name: str, root: Path) -> tuple[str, str, str]:
    """The format, the path from `root`, and the category. The last two may have colons too."""
    format, _, rest = name.partition(":")
    ends = [end for end, letter in enumerate(rest) if letter == ":"]
    end = next((end for end in ends if os.path.lexists(root / rest[:end])), ends[-1])
    return format, rest[:end], rest[end + 1 :]


class View:
    """Reads the files, and gives each record the same key every time.

    No name in the journal depends on where the data set lies.
    """

    def __init__(self, journal: Journal, source: Source) -> None:
        self.journal = journal
        self.use(source)

    def use(self, source: Source) -> None:
        """The same labels, opened again."""
        self.source = source
        self.source_name = f"{source.format}:{self.relative(source.path)}"
        self.name = self._name()
        self.store = Store(self.journal, self.name, Frame(source.origin, source.scheme))
        if not source.holds_occluded and self.store.marks.of_kind(MarkKind.FLAGS):
            source.trust_flags()

    def relative(self, path: Path) -> str:
        return relative_name(path, self.source.root)

    def fuller_scheme(self) -> Scheme | None:
        """That of the newest edits, if it says more than files that name only placed points."""
        frames = list(self.store.frames.all().values())
        if not frames:
            return None
        found, last = self.source.scheme, frames[-1].scheme
        adds = len(found) < len(last) or (last.edges and not found.edges)
        adds = adds or (last.mirror and not found.mirror)
        return last if adds and set(found.names) <= set(last.names) else None

    def read(
        self,
        image: str,
        earlier: Reading | None = None,
        added: Iterable[Instance] = (),
        meant: Mapping[int, Instance | None] | None = None,
    ) -> Reading:
        """The image's instances as the files have them now. See `recognise`."""
        records = self.store.records
        noted = records.roster(image)
        roster, instances, doubtful = noted or [], dict[int, Instance](), set[int]()
        if earlier is not None:
            if earlier.noted == noted:  # nobody has saved since, so it is the later knowledge
                roster, doubtful = earlier.roster, set(earlier.doubtful)
            listed = set(roster)
            pairs = zip(earlier.roster, earlier.instances, strict=True)
            instances = {known.key: one for known, one in pairs if known in listed}
        if noted is not None:
            instances = records.instances(image) | instances
            doubtful |= records.doubtful(image)
        read, firm = self.source.read_stored(image), self.source.has_firm_ids
        found = recognise(read, roster, instances, firm_ids=firm, added=added, meant=meant)
        return Reading(found.instances, found.roster, found.doubtful | doubtful, noted)

    def note(
        self,
        image: str,
        reading: Reading,
        keys: Collection[int] = (),
        *,
        is_latest: bool = False,
        excerpts: Mapping[int, Excerpt] | None = None,
    ) -> Reading:
        """Journal what is needed to know the image's records again, and these ones whole.

        Unless the reading `is_latest`, it gives way to what another window has noted since.
        `excerpts` are those at hand already.
        """
        records = self.store.records
        noted = records.roster(image)
        kept = records.keys(image) if noted is not None else set[int]()
        wanted = set(keys) - kept
        if noted != reading.roster and (is_latest or noted in (None, reading.noted)):
            records.set_roster(image, reading.roster)
            records.set_doubtful(image, reading.doubtful, True)
            wanted |= kept & {known.key for known in set(reading.roster).difference(noted or ())}
            reading = replace(reading, noted=reading.roster)
        elif is_latest:
            reading = replace(reading, noted=noted)
        if is_latest:
            wanted.update(keys)
        if wanted:
            instances, known = by_key(reading.instances), dict(excerpts or {})
            known |= self.excerpts(image, reading, wanted - known.keys())
            records.keep(image, [(instances[k], known.get(k)) for k in wanted if k in instances])
        if not records.has_picture(image):
            records.set_picture(image, picture_at(self.source.image_path(image)))
        return reading

    def excerpts(self, image: str, reading: Reading, keys: Collection[int]) -> dict[int, Excerpt]:
        """The text of these records, as far as the files still have it."""
        wanted = [(place, known) for place, known in enumerate(reading.roster) if known.key in keys]
        with suppress(StudioError):  # a file that has broken since
            excerpts = self.source.excerpts(image, [place for place, _ in wanted])
            pairs = zip(wanted, excerpts, strict=False)
            return {known.key: text for (_, known), text in pairs if text.digest == known.digest}
        return {}

    def _name(self) -> str:
        """A lone category has no name. It keeps its edits when others come, or when they go."""
        plain = f"{self.source_name}:"
        name = plain + (self.source.category or "")
        known = schemes_by_view(self.journal)
        if any(view == name for view, _ in known):
            return name
        alike = (view for view, scheme in known if scheme == self.source.scheme)
        return next((v for v in alike if v.startswith(plain) and plain in (v, name)), name)
