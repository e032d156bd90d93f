"""What is known of the label files, so that each record keeps its key when they change.

An edited image has a *roster*, with a few checksums for each of its records. A record that was
edited is also kept whole, as points and as text.
"""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.labels import Instance
from landmark_studio.workspace.identity.matching import Known
from landmark_studio.workspace.journal.blobs import (
    pack_excerpt,
    pack_roster,
    unpack_excerpt,
    unpack_roster,
)
from landmark_studio.workspace.journal.conventions import Frames
from landmark_studio.workspace.journal.database import Journal

_WHERE = "WHERE view = ? AND image = ?"


class Picture(NamedTuple):
    """Tells an image file by whatever name it has."""

    size: int
    modified: int
    digest: int


class Records:
    def __init__(self, journal: Journal, view: str, frames: Frames) -> None:
        self._journal, self._view, self._frames = journal, view, frames

    def roster(self, image: str) -> list[Known] | None:
        blob = self._journal.value(f"SELECT roster FROM rosters {_WHERE}", self._view, image)
        with self._journal.decoding():
            return None if blob is None else unpack_roster(blob)

    def set_roster(self, image: str, roster: Sequence[Known]) -> None:
        insert = "INSERT INTO rosters VALUES (?, ?, ?, NULL)"
        row = self._view, image, pack_roster(roster)
        self._journal.run(f"{insert} ON CONFLICT DO UPDATE SET roster = excluded.roster", *row)

    def pictures(self) -> dict[str, Picture | None]:
        """Of all images that have a roster."""
        rows = self._journal.run("SELECT image, picture FROM rosters WHERE view = ?", self._view)
        return {image: text and Picture(*json.loads(text)) for image, text in rows}

    def has_picture(self, image: str) -> bool:
        return bool(self._journal.value(f"SELECT picture FROM rosters {_WHERE}", self._view, image))

    def set_picture(self, image: str, picture: Picture | None) -> None:
        text = picture and json.dumps(picture)
        self._journal.run(f"UPDATE rosters SET picture = ? {_WHERE}", text, self._view, image)

    def instances(self, image: str) -> dict[int, Instance]:
        """Of the records that were edited, as the file last had them. Some may be gone."""
        rows = self._journal.run(f"SELECT key, instance FROM records {_WHERE}", self._view, image)
        return {
            key: one for key, blob in rows if (one := self._frames.decode(blob, key)) is not None
        }

    def keys(self, image: str) -> set[int]:
        return set(self._journal.column(f"SELECT key FROM records {_WHERE}", self._view, image))

    def excerpt(self, image: str, key: int) -> Excerpt | None:
        query = f"SELECT excerpt FROM records {_WHERE} AND key = ?"
        with self._journal.decoding():
            return unpack_excerpt(self._journal.value(query, self._view, image, key))

    def keep(self, image: str, records: Iterable[tuple[Instance, Excerpt | None]]) -> None:
        """Without an excerpt, an earlier one stays."""
        rows = [
            (self._view, image, one.key, self._frames.encode(one), pack_excerpt(excerpt))
            for one, excerpt in records
        ]
        self._journal.run_many(
            """INSERT INTO records VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE
            SET instance = excluded.instance, excerpt = coalesce(excluded.excerpt, excerpt)""",
            rows,
        )

    def doubtful(self, image: str) -> set[int]:
        """The keys whose records were only guessed, after another program changed the file."""
        query = f"SELECT key FROM records {_WHERE} AND doubtful"
        return set(self._journal.column(query, self._view, image))

    def set_doubtful(self, image: str, keys: Iterable[int], doubtful: bool) -> None:
        rows = [(doubtful, self._view, image, key) for key in keys]
        self._journal.run_many(f"UPDATE records SET doubtful = ? {_WHERE} AND key = ?", rows)
