"""Writing the points of a table into a data set's own files."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from landmark_studio.formats import open_source
from landmark_studio.formats.point_table import PointRow, read_rows
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Edit
from landmark_studio.labels.merge import Conflict, Conflicts, Side
from landmark_studio.media.listing import absolute
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, tracked
from landmark_studio.tasks.apply.numbering import Numberings
from landmark_studio.tasks.apply.table_rules import TableRules
from landmark_studio.tasks.arguments import AnyPath
from landmark_studio.workspace.history import Correction, corrections_between
from landmark_studio.workspace.options import Mode
from landmark_studio.workspace.save.saving import SaveReport
from landmark_studio.workspace.workspace import ASSUMED, Workspace


@dataclass(frozen=True)
class Applied:
    """`skipped` says which rows were passed over, and why. `saved` is None after a dry run."""

    corrections: Sequence[Correction]
    skipped: Sequence[str]
    unsupported: Sequence[str]  # a sentence on each thing that the format cannot hold
    saved: SaveReport | None


def apply(
    dataset: AnyPath,
    table: AnyPath,
    *,
    dry_run: bool = False,
    proposed: bool = False,
    replace: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Applied:
    """Write the table's points into the data set, and leave all others. No other edit is saved.

    With `proposed` the points are an audit's `proposed_x` and `proposed_y`. Rows whose `source`
    is `model` only fill gaps, unless `replace`. A fault in any row stops it all beforehand.
    """
    table = Path(table)
    with _open_for(table, dataset, options) as workspace:
        if absolute(table) == workspace.source.path != absolute(dataset):
            cause = f"is what {dataset} opens as its labels; name the label file to change instead"
            raise StudioError(f"{table}: {cause}")
        rules, changes = TableRules(table, workspace.source, proposed, replace), {}
        title, corrections = f"Apply {table.name}", list[Correction]()
        rows = _rows_by_image(table, workspace.source, progress)
        for image in tracked(rows, "Matching points", progress):
            old = workspace.instances(image)
            new = rules.applied(Numberings.of(workspace, image), rows[image])
            if found := list(corrections_between(image, old, new, title)):
                changes[image] = new
                corrections += found
        edit, skipped = Edit(title, changes), rules.skipped()
        if dry_run:
            return Applied(corrections, skipped, workspace.unsupported(edit), None)
        earlier = set(workspace.unsaved)
        workspace.leave_for_apply(False)  # what a failed run leaves is for the user to judge
        unsupported = workspace.apply(edit)
        report = _save(workspace, rows, earlier, corrections, progress)
        workspace.leave_for_apply(bool(workspace.unsaved))
        return Applied(corrections, skipped, unsupported, _with_stale(report, workspace.source))


def _with_stale(report: SaveReport, source: Source) -> SaveReport:
    """Point tables are not mentioned, since they are how points get here."""
    others = [t for t, _, how in source.alternatives if how.format not in (source.format, "csv")]
    stale = (f"{title} is not updated, and goes stale." for title in others if report.files)
    return replace(report, notes=(*report.notes, *stale))


def _save(
    workspace: Workspace,
    images: Collection[str],
    earlier: Collection[str],
    corrections: Sequence[Correction],
    progress: Progress,
) -> SaveReport:
    """What `earlier` runs left unsaved gives way to the files, and those to this table."""
    try:
        return workspace.save(progress, only=images)
    except Conflicts as error:
        given = {(one.image, one.index) for one in corrections}
        choices: dict[Conflict, Side] = {
            conflict: "mine" if (conflict.image, conflict.index) in given else "theirs"
            for conflict in error.conflicts
            if conflict.image in earlier
        }
        return workspace.save(progress, choices, images)


def _open_for(table: Path, dataset: AnyPath, options: OpenOptions) -> Workspace:
    """A folder without labels takes the table's scheme."""
    workspace = Workspace.open(dataset, options, Mode.APPLY)
    if workspace.source.path.exists():
        return workspace
    with workspace:
        scheme = open_source(table, OpenOptions("csv", scheme=workspace.scheme)).scheme
    return Workspace.open(dataset, replace(options, scheme=scheme), Mode.APPLY)


def _rows_by_image(table: Path, source: Source, progress: Progress) -> dict[str, list[PointRow]]:
    by_path: dict[Path, list[PointRow]] = {}
    for count, row in enumerate(read_rows(table)):
        by_path.setdefault(row.image, []).append(row)
        if count % 5000 == 0:
            progress("Reading the table", count, 0)
    names = _names(source, by_path, progress)
    rows: dict[str, list[PointRow]] = {}
    for path, group in by_path.items():
        if path not in names:
            raise StudioError(
                f"{table}, line {group[0].line}: {path} is not an image of {source.path} "
                "(names count from the table's folder)"
            )
        rows.setdefault(names[path], []).extend(group)
    _turn_upright(rows, source)
    return rows


def _turn_upright(rows: dict[str, list[PointRow]], source: Source) -> None:
    """Bring the points of a table that ignores EXIF into a set that follows it.

    A set that ignores some turns itself is where such a table comes from, and shares its frame.
    """
    stored = [image for image, group in rows.items() if group[0].extra.get("exif") == "ignored"]
    if not stored or any(source.reference(image).ignores_a_turn() for image in source.images):
        return
    for image in filter(source.has_image, stored):
        view, points = source.reference(image), np.array([(row.x, row.y) for row in rows[image]])
        turned = view.by_rule(False).points_for(view, points).tolist()
        rows[image] = [r._replace(x=x, y=y) for r, (x, y) in zip(rows[image], turned, strict=True)]


def _names(source: Source, paths: Iterable[Path], progress: Progress) -> dict[Path, str]:
    """Only images with a wanted file name are looked for on disk."""
    paths = list(paths)
    wanted = {path.stem.lower() for path in paths}
    known = {
        _resolved(source.image_path(image)): image
        for image in tracked(source.images, "Finding images", progress)
        if {(name := image.rpartition("/")[2].lower()), name.rpartition(".")[0]} & wanted
    }
    found = {path: known.get(_resolved(path)) for path in paths}
    for path in [path for path, image in found.items() if image is None]:
        found[path] = source.image_named(path)
        if found[path] is None:
            break  # one is enough to refuse the table
    return {path: image for path, image in found.items() if image is not None}


def _resolved(path: Path) -> str:
    # Not the file's own link: two images of a set may be links to one file.
    return os.path.normcase(os.path.join(os.path.realpath(path.parent), path.name))  # noqa: PTH118
