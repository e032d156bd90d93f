"""The commands that read and write labels."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import landmark_studio as studio
from landmark_studio.cli.options import AsJson, DatasetPath, DryRun, Force, with_open_options
from landmark_studio.cli.output import note, note_unsaved, progress_bar
from landmark_studio.formats.source import OpenOptions
from landmark_studio.support.wording import counted
from landmark_studio.workspace.options import Mode


@with_open_options
def info(
    dataset: DatasetPath,
    options: OpenOptions,
    as_json: AsJson = False,
    check_images: Annotated[bool, Option("--check-images", help="Decode every image.")] = False,
) -> None:
    """Tell a data set's format, frame, scheme, counts and problems."""
    with progress_bar() as progress:
        facts = studio.info(dataset, check_images=check_images, options=options, progress=progress)
    print(json.dumps(facts) if as_json else _described(facts))


@with_open_options
def export(
    dataset: DatasetPath,
    out: Annotated[Path, Argument(metavar="OUT", help="A folder or file; .csv is a point table.")],
    options: OpenOptions,
    to: Annotated[str | None, Option("--format", metavar="FORMAT", help="What to write.")] = None,
    out_origin: Annotated[float | None, Option(help="The origin of the files written.")] = None,
    dry_run: DryRun = False,
    force: Force = False,
) -> None:
    """Write the labels elsewhere, in any format."""
    with progress_bar() as progress:
        prepared = studio.prepare_export(
            dataset, out, to, origin=out_origin, options=options, progress=progress
        )
        note_unsaved(prepared.unsaved)
        note(*prepared.losses, *prepared.plan.notes)
        if not dry_run:
            prepared.write(progress, force=force)
    effects = prepared.effects
    if dry_run:
        needs_force = set() if force else set(effects.protected)
        for verb, paths in ("replace", effects.replaced), ("remove", effects.removed):
            for path in paths:
                print(f"Would {verb} {path}" + (", with --force" if path in needs_force else ""))
    elif effects.is_restorable:
        extent = f"{counted(len(effects.replaced), 'file')} and removed {len(effects.removed):,}"
        note(f"Replaced {extent}; `restore {out}` takes that back.")
    print(f"{'Would write' if dry_run else 'Wrote'} {counted(len(prepared.files), 'file')}: {out}")


@with_open_options
def apply(
    dataset: DatasetPath,
    table: Annotated[Path, Argument(metavar="POINTS.csv", help="A point table.")],
    options: OpenOptions,
    dry_run: DryRun = False,
    proposed: Annotated[bool, Option("--proposed", help="Take an audit's proposals.")] = False,
    replace: Annotated[bool, Option("--replace", help="Let a model's rows move labels.")] = False,
) -> None:
    """Write a table's points into the data set's own files, and leave all others."""
    how = {"dry_run": dry_run, "proposed": proposed, "replace": replace}
    with progress_bar() as progress:
        applied = studio.apply(dataset, table, **how, options=options, progress=progress)
    note(*applied.skipped, *(applied.saved.notes if applied.saved else applied.unsupported))
    images = {one.image for one in applied.corrections}
    extent = f"{counted(len(applied.corrections), 'point')} in {counted(len(images), 'image')}"
    if applied.saved:
        print(f"Changed {extent}; {applied.saved.summary}")
        return
    for one in applied.corrections:
        move = f"{_position(one.old)} -> {_position(one.new)}"
        occluded = " occluded" * (one.state == studio.State.OCCLUDED)
        print(f"{one.image}, instance {one.instance}, point {one.index}: {move}{occluded}")
    print(f"Would change {extent}")


@with_open_options
def restore(
    dataset: DatasetPath,
    options: OpenOptions,
    force: Annotated[bool, Option("--force", help="Also over later changes to a file.")] = False,
) -> None:
    """Take back the last save, or an output that replaced files. Repeat to go further back."""
    with progress_bar() as progress:
        files = studio.restore(dataset, force=force, options=options, progress=progress)
    print(*files, f"Restored {counted(len(files), 'file')}", sep="\n")


@with_open_options
def stranded(
    dataset: DatasetPath,
    options: OpenOptions,
    out: Annotated[
        Path | None, Option("--output", "-o", metavar="POINTS.csv", help="Write them here.")
    ] = None,
    discard: Annotated[
        bool, Option("--discard", help="Drop those whose labels can no longer be opened.")
    ] = False,
    force: Force = False,
) -> None:
    """List the unsaved edits that the open labels cannot show, such as those to a lost image."""
    with studio.Workspace.open(dataset, options, Mode.LOOK) as workspace:
        found = [each.sentence for each in workspace.stranded()]
        print(*found or ["No unsaved edit is stranded."], sep="\n")
        for table in studio.export_stranded(workspace, out, force=force) if out else ():
            print(f"Wrote {table}")
    if discard and found:
        with studio.Workspace.open(dataset, options, Mode.EDIT) as workspace:
            workspace.discard_stranded()
            print(f"Discarded {len(found) - len(workspace.stranded())} of {len(found)}")


def _position(xy: tuple[float, float] | None) -> str:
    return "missing" if xy is None else f"({xy[0]:.3f}, {xy[1]:.3f})"


def _described(facts: dict[str, Any]) -> str:
    counts, frame, scheme = facts["counts"], facts["frame"], facts["scheme"]
    exif = "applied" if frame["exif"] else "ignored"
    states = (f"{counts[f'{s}_points']:,} {s}" for s in ("visible", "occluded", "missing"))
    kinds = (f"{counts[f'{kind}_images']:,} {kind}" for kind in ("labelled", "unsaved", "excluded"))
    rows = [
        ("Labels", facts["path"]),
        ("Format", f"{facts['format']} ({facts['format_title']})"),
        *[("Category", facts["category"])] * bool(facts["category"]),
        ("Frame", f"origin {frame['origin']:g}, EXIF orientation {exif}"),
        ("Scheme", f"{scheme['title']}: {', '.join(scheme['names'])}"),
        ("Images", f"{counts['images']:,}: {', '.join(kinds)}"),
        ("Instances", f"{counts['instances']:,}"),
        ("Points", ", ".join(states)),
        *(("Also here", f"{title}, which saves leave as it is") for title in facts["other_labels"]),
        *(("Problem", problem) for problem in facts["problems"]),
    ]
    return "\n".join(f"{name:<11}{text}" for name, text in rows)
