"""Writing a data set's labels elsewhere, in any format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from landmark_studio.formats import plan_export
from landmark_studio.formats.export import format_for
from landmark_studio.formats.source import OpenOptions, Plan, Source
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, Openable, images_meant, opened
from landmark_studio.workspace.outputs.guard import Effects, Output, plan_output
from landmark_studio.workspace.workspace import ASSUMED


@dataclass(frozen=True)
class Export:
    """`losses` has a sentence on each thing that the export leaves out.

    `effects` tells which files that were there when it was prepared it replaces or removes.
    """

    plan: Plan
    losses: tuple[str, ...]
    unsaved: int  # the images that it has with their unsaved edits
    output: Output
    effects: Effects

    @property
    def files(self) -> tuple[Path, ...]:
        written = [path for path, content in self.plan.files.items() if content is not None]
        return *written, *self.plan.copies

    def write(self, progress: Progress = silent, *, force: bool = False) -> None:
        """Raises `WouldReplace` if that would replace or remove other labels, unless `force`."""
        self.output.write(progress, force=force)


def prepare_export(
    dataset: Openable,
    out: AnyPath,
    format: str | None = None,
    *,
    origin: float | None = None,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Export:
    """An export that is not yet written, so that its losses can be told beforehand.

    It has the unsaved edits and no proposals. `origin` is that of the files written.
    """
    with opened(dataset, options) as workspace:
        problems: list[str] = []
        images, unsaved = images_meant(dataset, workspace.source), set(workspace.unsaved)
        labels = workspace.dataset(progress, problems, empty=True, only=images)
        if problems and not labels.labelled().samples:
            raise StudioError(problems[0])
        plan, losses = plan_export(
            labels, Path(out), format, origin, progress, workspace.source.tracks
        )
        losses += _not_carried(workspace.source, images)
        only = images[0] if len(images) < len(workspace.images) else None
        kind = format_for(Path(out), format).format
        output = plan_output(workspace.source, Path(out), kind, plan, only)
        losses += workspace.remarks()
    losses += (f"Left out: {problem}" for problem in problems)
    return Export(plan, tuple(losses), len(unsaved.intersection(images)), output, output.effects())


def _not_carried(source: Source, images: Sequence[str]) -> Iterator[str]:
    if len(images) < len(source.images):
        yield f"Only {images[0]} is exported; name {source.path} for the whole set."
    if source.extras:
        yield f"Only landmarks are exported, not the {source.title} set's {source.extras}."
    if source.category:
        yield f"Only the category {source.category} is exported; --category chooses another."


def export(
    dataset: Openable,
    out: AnyPath,
    format: str | None = None,
    *,
    origin: float | None = None,
    force: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Export:
    """Prepare an export and write it. `out` ending in .csv is a point table.

    Other labels or a trainer's configuration there are replaced only with `force`.
    """
    prepared = prepare_export(
        dataset, out, format, origin=origin, options=options, progress=progress
    )
    prepared.write(progress, force=force)
    return prepared
