"""Writing a data set's labels to another place, in any format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from landmark_studio.formats import plan_export
from landmark_studio.formats.copying import plan_copy
from landmark_studio.formats.export import format_for, in_export_order
from landmark_studio.formats.registry import FormatClass
from landmark_studio.formats.source import OpenOptions, Plan, Source
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import (
    AnyPath,
    PathOrWorkspace,
    as_workspace,
    chosen_images,
)
from landmark_studio.workspace.outputs.guard import Output, OutputEffects, plan_output
from landmark_studio.workspace.pending import unsaved_change
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace


@dataclass(frozen=True)
class Export:
    """An export that has been worked out in full: its files, and what it loses and replaces."""

    plan: Plan  # the contents of the label files, and the images to copy
    losses: tuple[str, ...]  # a sentence on each thing that the export leaves out
    unsaved: int  # how many of its images have unsaved edits, which are exported too
    output: Output  # does the writing, with the checks that protect other files
    effects: OutputEffects  # the files that it replaces or removes, as found when it was prepared

    @property
    def files(self) -> tuple[Path, ...]:
        """The paths of the label files and the images that the export writes."""
        label_files = [path for path, content in self.plan.files.items() if content is not None]
        return (*label_files, *self.plan.copies)

    def write(self, progress: Progress = silent, *, force: bool = False) -> None:
        """Write the files. Without `force`, raises `WouldReplace` if other labels would be lost."""
        self.output.write(progress, force=force)


def export(
    dataset: PathOrWorkspace,
    out: AnyPath,
    format: str | None = None,
    *,
    only: Iterable[str] = (),
    origin: float | None = None,
    force: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> Export:
    """Write the labels to another place, with their unsaved edits and without proposals.

    An export to the set's own format keeps all else that its files hold, such as curves and boxes.

    Args:
        dataset: The path of a data set, or an open `Workspace`. The path of one image, or of its
            label file, exports that image alone.
        out: The file or folder to write.
        format: The name of the format to write, such as "coco". It may be left out where the
            suffix of `out` tells it: .csv is a point table.
        only: Patterns of the names of the images to export, such as "wing_0*". By default all.
        origin: The coordinate that the new files give the centre of the first pixel. By default
            it is the format's usual one.
        force: Whether other labels or a trainer's configuration at `out` may be replaced.
            `restore(out)` takes that back.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The export, whose `files` were written, and whose `losses` say what was left out.
    """
    prepared = prepare_export(
        dataset, out, format, only=only, origin=origin, options=options, progress=progress
    )
    prepared.write(progress, force=force)
    return prepared


def prepare_export(
    dataset: PathOrWorkspace,
    out: AnyPath,
    format: str | None = None,
    *,
    only: Iterable[str] = (),
    origin: float | None = None,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> Export:
    """Work out an export without writing it. The arguments are those of `export`.

    Returns:
        The export. Look at its `losses` and `effects`, and call its `write()` to go ahead.
    """
    out = Path(out)
    with as_workspace(dataset, options) as workspace:
        source = workspace.source
        images = chosen_images(dataset, source, only)
        unsaved = set(workspace.unsaved).intersection(images)
        plan, losses = _plan(workspace, images, out, format, origin, progress)
        only_image = images[0] if len(images) < len(workspace.images) else None
        if only_image and not only:
            part = source.asked_video or only_image
            losses.append(f"Only {part} is exported; name {source.path} for the whole set.")
        losses += workspace.remarks()
        kind = format_for(out, format).format
        output = plan_output(source, out, kind, plan, only_image, workspace.folder)
    return Export(plan, tuple(losses), len(unsaved), output, output.effects())


def _plan(
    workspace: Workspace,
    images: Sequence[str],
    out: Path,
    format: str | None,
    origin: float | None,
    progress: Progress,
) -> tuple[Plan, list[str]]:
    """Copy the set's own files if the format stays the same, and else convert its landmarks."""
    source = workspace.source
    copy = None
    if format_for(out, format).format == source.format:
        with suppress(StudioError):  # a conversion leaves out what is broken, and names it
            changes = [
                unsaved_change(workspace, image) for image in images if image in workspace.unsaved
            ]
            tracked = source.with_predicted_tracks(workspace.unsaved_tracks)
            copy = plan_copy(tracked, changes, images, out, format, origin, progress)
    if copy and not copy[1]:
        return copy

    problems: list[str] = []
    labels = workspace.dataset(
        progress, problems, empty=True, only=workspace.without_blank_frames(images)
    )
    if problems and not labels.labelled().samples:
        raise StudioError(problems[0])
    labels, on_order = in_export_order(labels, format_for(out, format))
    plan, losses = plan_export(labels, out, format, origin, progress, source.tracks)
    if copy and losses:  # new files would not hold everything either
        return copy
    left_out = (f"Left out: {problem}" for problem in problems)
    return plan, [*losses, *on_order, *left_in_source(source, format_for(out, format)), *left_out]


def left_in_source(source: Source, target: FormatClass) -> Iterator[str]:
    """Yield a sentence on each part of the source that a conversion does not take along."""
    keeps_specimens = source.holds_specimens and target.holds_specimens
    if extras := source.extras_beyond_specimens if keeps_specimens else source.extras:
        yield f"Only landmarks are exported, not the {source.title} set's {extras}."
    narrower = source.narrower_category
    categories = {other.options.category for other in source.alternatives} - {None}
    if narrower and not target.holds_specimens:
        yield f"The curves' points become landmarks; --category {narrower.name} leaves them out."
    if source.category and not (narrower and categories == {narrower.name}):
        yield f"Only the category {source.category} is exported; --category chooses another."
