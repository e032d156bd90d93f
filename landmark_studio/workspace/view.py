"""One label source, with one of its categories, as the journal sees it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from landmark_studio.formats.listing import relative_name
from landmark_studio.formats.source import Source
from landmark_studio.labels import Instance, Instances, Scheme
from landmark_studio.workspace.journal import Journal


class View:
    """Stores instances along with the origin and scheme that they were made under.

    So they still mean the same in the label file after either has changed. No name in the
    journal depends on where the data set lies.
    """

    def __init__(self, journal: Journal, source: Source) -> None:
        self.journal, self.source = journal, source
        self.source_name = f"{source.format}:{self.relative(source.path)}"
        self.name = self._name()
        self._frames: dict[int, tuple[float, Scheme]] = {}

    @property
    def source(self) -> Source:
        return self._source

    @source.setter
    def source(self, source: Source) -> None:
        self._source = source
        self._scheme_text = json.dumps(source.scheme.to_json())

    def relative(self, path: Path) -> str:
        return relative_name(path, self.source.root)

    def frame(self) -> int:
        """The number of the present origin and scheme, for `encode`. Needs a transaction."""
        row = self.name, float(self.source.origin), self._scheme_text
        self.journal.run("INSERT OR IGNORE INTO frames VALUES (NULL, ?, ?, ?)", *row)
        where = "view = ? AND origin = ? AND scheme = ?"
        return self.journal.value(f"SELECT id FROM frames WHERE {where}", *row)

    def fuller_scheme(self) -> Scheme | None:
        """That of the newest edits, if it says more than files that name only placed points."""
        query = "SELECT scheme FROM frames WHERE view = ? ORDER BY id DESC"
        found, text = self.source.scheme, self.journal.value(query, self.name)
        if text is None:
            return None
        last = Scheme.from_json(json.loads(text))
        adds = len(found) < len(last) or (last.edges and not found.edges)
        adds = adds or (last.mirror and not found.mirror)
        return last if adds and set(found.names) <= set(last.names) else None

    def encode(self, instances: Instances) -> bytes:
        rows = [(one.key, one.points, one.states, one.authors) for one in instances]
        array = np.array(rows, _layout(len(self.source.scheme)))
        return self.frame().to_bytes(4) + array.tobytes()

    def decode(self, blob: bytes) -> Instances:
        origin, scheme = self._frame(int.from_bytes(blob[:4]))
        shift, names = origin - self.source.origin, self.source.scheme.names
        instances = tuple(
            Instance(row["points"] + shift, row["states"], row["authors"], int(row["key"]))
            for row in np.frombuffer(blob, _layout(len(scheme)), offset=4)
        )
        renamed = len(scheme) == len(names) and set(scheme.names) != set(names)
        if scheme.names == names or renamed:
            return instances
        carried = (_by_name(one, scheme.names, names) for one in instances)
        return tuple(one for one in carried if one.present.any())

    def written(self, image: str) -> Instances | None:
        """What any window last saved for `image`, with its keys and authors."""
        query = "SELECT instances FROM written WHERE view = ? AND image = ?"
        blob = self.journal.value(query, self.name, image)
        return None if blob is None else self.decode(blob)

    def set_written(self, image: str, instances: Instances) -> None:
        row = self.name, image, self.encode(instances)
        self.journal.run("REPLACE INTO written VALUES (?, ?, ?)", *row)

    def marks(self, kind: str) -> dict[str, Any]:
        query = "SELECT key, value FROM marks WHERE view = ? AND kind = ? ORDER BY rowid"
        return {key: json.loads(value) for key, value in self.journal.run(query, self.name, kind)}

    def set_mark(self, kind: str, key: str, value: Any) -> None:
        row = self.name, kind, key
        with self.journal.transaction():
            self.journal.run("DELETE FROM marks WHERE view = ? AND kind = ? AND key = ?", *row)
            if value is not None:
                self.journal.run("INSERT INTO marks VALUES (?, ?, ?, ?)", *row, json.dumps(value))

    def _name(self) -> str:
        """A lone category has no name. It keeps its edits when others come, or when they go."""
        plain = f"{self.source_name}:"
        name = plain + (self.source.category or "")
        known = self.journal.run("SELECT view, scheme FROM frames ORDER BY id")
        if any(view == name for view, _ in known):
            return name
        alike = (view for view, scheme in known if scheme == self._scheme_text)
        return next((v for v in alike if v.startswith(plain) and plain in (v, name)), name)

    def _frame(self, number: int) -> tuple[float, Scheme]:
        if number not in self._frames:
            query = "SELECT origin, scheme FROM frames WHERE id = ?"
            [(origin, text)] = self.journal.run(query, number)
            self._frames[number] = origin, Scheme.from_json(json.loads(text))
        return self._frames[number]


def _layout(count: int) -> np.dtype:
    flags = ("u1", (count,))
    fields = [
        ("key", "<i8"),
        ("points", "<f8", (count, 2)),
        ("states", *flags),
        ("authors", *flags),
    ]
    return np.dtype(fields)


def _by_name(instance: Instance, old: tuple[str, ...], new: tuple[str, ...]) -> Instance:
    order = np.array([old.index(name) if name in old else -1 for name in new], dtype=np.intp)
    states = instance.states[order] * (order >= 0)
    return Instance.of(instance.points[order], states, instance.authors[order], instance.key)
