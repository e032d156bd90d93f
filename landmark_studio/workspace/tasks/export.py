"""Writing a data set's labels elsewhere, in any format."""

import filecmp
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from landmark_studio.errors import StudioError
from landmark_studio.formats import plan_export
from landmark_studio.formats.source import OpenOptions, Plan, Source
from landmark_studio.progress import Progress, silent, tracked
from landmark_studio.workspace.originals import read_content, write_content
from landmark_studio.workspace.tasks.common import (
    AnyPath,
    Openable,
    check_outputs,
    images_meant,
    opened,
)
from landmark_studio.workspace.workspace import ASSUMED


@dataclass(frozen=True)
class Export:
    """`losses` has a sentence on each thing that the export leaves out."""

    plan: Plan
    losses: tuple[str, ...]
    unsaved: int = 0  # the images that it has with their unsaved edits

    @property
    def files(self) -> tuple[Path, ...]:
        return *self.plan.files, *self.plan.copies

    def write(self, progress: Progress = silent) -> None:
        for copy, image in tracked(self.plan.copies.items(), "Copying images", progress):
            if not copy.exists():
                write_content(copy, read_content(image))
        for path, content in tracked(self.plan.files.items(), "Writing labels", progress):
            write_content(path, content)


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
        plan, losses = plan_export(labels, Path(out), format, origin, progress)
        check_outputs(workspace.source, plan.files)
        losses += _not_carried(workspace.source, images)
    for copy, image in plan.copies.items():
        if copy.exists() and not filecmp.cmp(copy, image, shallow=False):
            raise StudioError(f"{copy}: another image has that name; export to an empty folder")
    losses += (f"Left out: {problem}" for problem in problems)
    return Export(plan, tuple(losses), len(unsaved.intersection(images)))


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
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Export:
    """Prepare an export and write it. `out` ending in .csv is a point table."""
    prepared = prepare_export(
        dataset, out, format, origin=origin, options=options, progress=progress
    )
    prepared.write(progress)
    return prepared
