"""Writing stranded edits to point tables, so that no work is lost."""

import io
from pathlib import Path

from landmark_studio.formats.point_table import PointWriter
from landmark_studio.formats.source import OpenOptions
from landmark_studio.media.listing import absolute
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, Openable, opened
from landmark_studio.workspace.journal.unsaved import UnsavedInstance
from landmark_studio.workspace.outputs.guard import check_output, write_output
from landmark_studio.workspace.workspace import ASSUMED


def export_stranded(
    dataset: Openable,
    out: AnyPath,
    *,
    force: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> list[Path]:
    """Write each instance that has stranded edits, whole, and return the tables.

    A table has one scheme, so further ones are named like `out` with -2, -3 and so on.
    A removed instance has only missing points.
    """
    out = absolute(out)
    with opened(dataset, options) as workspace:
        groups: dict[tuple[int, tuple[str, ...]], list[tuple[Path, UnsavedInstance]]] = {}
        for number, stranded in enumerate(workspace.stranded()):
            for each in stranded.instances:
                image = absolute(stranded.root / each.image)
                groups.setdefault((number, each.scheme.names), []).append((image, each))
        further = (out.with_stem(f"{out.stem}-{number}") for number in range(2, len(groups) + 1))
        tables = dict(zip([out, *further], groups.values(), strict=False))
        for path in tables:
            check_output(workspace.source, path, force)
        for path, instances in tables.items():
            write_output(workspace.source, path, _table(path, instances), force)
    return list(tables)


def _table(path: Path, instances: list[tuple[Path, UnsavedInstance]]) -> bytes:
    extra = ["track"] if any(each.instance.track for _, each in instances) else []
    stream = io.StringIO(newline="")
    writer = PointWriter(stream, path.parent, instances[0][1].scheme, extra)
    taken = set[tuple[Path, int]]()
    for image, each in instances:
        number = each.place
        while (image, number) in taken:  # one has taken the place of another that was removed
            number += 1
        taken.add((image, number))
        writer.write_instance(image, number, each.instance, track=each.instance.track)
    return stream.getvalue().encode(errors="surrogateescape")
