"""What the journal knows of the label files, so that each record keeps its key when they change.

For an edited image it has the fingerprint of the image file and of each of its records. A record
that was itself edited is also kept whole, as points and as text.
"""

import json
from collections.abc import Iterable, Sequence

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.labels import Instance
from landmark_studio.workspace.identity.fingerprints import ImageFingerprint, RecordFingerprint
from landmark_studio.workspace.journal.blobs import (
    pack_excerpt,
    pack_fingerprints,
    unpack_excerpt,
    unpack_fingerprints,
)
from landmark_studio.workspace.journal.conventions import ConventionTable
from landmark_studio.workspace.journal.database import Journal

_OF_IMAGE = "WHERE view = ? AND image = ?"


class RecordTable:
    """The fingerprints and kept records of one scope, which all its windows share."""

    def __init__(self, journal: Journal, scope: str, conventions: ConventionTable) -> None:
        self._journal = journal
        self._scope = scope
        self._conventions = conventions

    def fingerprints(self, image: str) -> list[RecordFingerprint] | None:
        """Return those of the image's records in file order, or None if it was never edited."""
        blob = self._journal.value(f"SELECT roster FROM rosters {_OF_IMAGE}", self._scope, image)
        with self._journal.decoding():
            return None if blob is None else unpack_fingerprints(blob)

    def set_fingerprints(self, image: str, fingerprints: Sequence[RecordFingerprint]) -> None:
        upsert = """INSERT INTO rosters VALUES (?, ?, ?, NULL)
            ON CONFLICT DO UPDATE SET roster = excluded.roster"""
        self._journal.run(upsert, self._scope, image, pack_fingerprints(fingerprints))

    def image_fingerprints(self) -> dict[str, ImageFingerprint | None]:
        """Map each edited image to the fingerprint of its file, or to None if it had no file."""
        rows = self._journal.run("SELECT image, picture FROM rosters WHERE view = ?", self._scope)
        return {
            image: ImageFingerprint(*json.loads(text)) if text else None for image, text in rows
        }

    def has_image_fingerprint(self, image: str) -> bool:
        query = f"SELECT picture FROM rosters {_OF_IMAGE}"
        return bool(self._journal.value(query, self._scope, image))

    def set_image_fingerprint(self, image: str, fingerprint: ImageFingerprint | None) -> None:
        text = None if fingerprint is None else json.dumps(fingerprint)
        self._journal.run(f"UPDATE rosters SET picture = ? {_OF_IMAGE}", text, self._scope, image)

    def instances(self, image: str) -> dict[int, Instance]:
        """Return the kept records by key, as the file last had them. Some may have left it."""
        query = f"SELECT key, instance FROM records {_OF_IMAGE}"
        instances = {}
        for key, blob in self._journal.run(query, self._scope, image):
            instance = self._conventions.decode(blob, key)
            if instance is not None:
                instances[key] = instance
        return instances

    def keys(self, image: str) -> set[int]:
        """Return the keys of the image's kept records."""
        return set(self._journal.column(f"SELECT key FROM records {_OF_IMAGE}", self._scope, image))

    def excerpt(self, image: str, key: int) -> Excerpt | None:
        """Return the text of a kept record, as the file last had it."""
        query = f"SELECT excerpt FROM records {_OF_IMAGE} AND key = ?"
        with self._journal.decoding():
            return unpack_excerpt(self._journal.value(query, self._scope, image, key))

    def keep(self, image: str, records: Iterable[tuple[Instance, Excerpt | None]]) -> None:
        """Keep these records whole. Where one comes without its text, the earlier text stays."""
        encode = self._conventions.encode
        rows = [
            (self._scope, image, instance.key, encode(instance), pack_excerpt(excerpt))
            for instance, excerpt in records
        ]
        self._journal.run_many(
            """INSERT INTO records VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE
            SET instance = excluded.instance, excerpt = coalesce(excluded.excerpt, excerpt)""",
            rows,
        )

    def doubtful(self, image: str) -> set[int]:
        """Return the keys whose records were only guessed, after the file was changed."""
        query = f"SELECT key FROM records {_OF_IMAGE} AND doubtful"
        return set(self._journal.column(query, self._scope, image))

    def set_doubtful(self, image: str, keys: Iterable[int], doubtful: bool) -> None:
        rows = [(doubtful, self._scope, image, key) for key in keys]
        self._journal.run_many(f"UPDATE records SET doubtful = ? {_OF_IMAGE} AND key = ?", rows)
