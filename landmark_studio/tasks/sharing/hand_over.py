"""Writing a folder that a colleague can work in anywhere, and that can be merged later."""

import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from landmark_studio.formats import OpenOptions
from landmark_studio.formats.export import format_for, in_export_order, plan_export
from landmark_studio.formats.hand_over import RECORD, Header, names_by_path, write_record
from landmark_studio.formats.source import Plan
from landmark_studio.labels import Dataset, Instances, Sample
from landmark_studio.labels.copies import Link
from landmark_studio.labels.notes import Note
from landmark_studio.media.listing import absolute, relative_name
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.support.wording import counted
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace, chosen_images
from landmark_studio.tasks.export import left_in_source
from landmark_studio.tasks.sharing.landmarks import in_scheme, landmark_order
from landmark_studio.tasks.sharing.pairing import as_we_see_them, successors
from landmark_studio.tasks.sharing.start import Start
from landmark_studio.workspace.notes import notes_mark, notes_on
from landmark_studio.workspace.options import MarkKind, Mode
from landmark_studio.workspace.outputs.guard import plan_output
from landmark_studio.workspace.outputs.markers import marker_for
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace

_PROJECT_PATH = re.compile(rb"(?m)^project_path:.*(\n +\S.*)*")  # DeepLabCut fills it in again


@dataclass(frozen=True)
class HandOverReport:
    """What a hand-over holds, or after a dry run would hold."""

    folder: Path
    images: int
    unsaved: int  # how many of them have unsaved edits, which are handed over too
    losses: tuple[str, ...]  # a sentence on each thing that the colleague will not see


def hand_over(
    dataset: PathOrWorkspace,
    out: AnyPath,
    format: str | None = None,
    *,
    only: Iterable[str] = (),
    origin: float | None = None,
    dry_run: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> HandOverReport:
    """Write a folder with images, their labels and notes, and what `merge` needs later.

    Args:
        dataset: The path of a data set, or an open `Workspace`.
        out: The label file to write, or the folder. That folder must be new or empty.
        format: The format of its labels. By default the suffix of `out` tells it, and a folder
            gets a point table, which holds every state of a point.
        only: Patterns of the names of the images to hand over, such as "wing_0*". By default all.
        origin: The coordinate that the new files give the centre of the first pixel.
        dry_run: Whether only to work it out, without writing.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.
    """
    folder, label_path, format = _layout(absolute(out), format)
    _require_empty(folder)
    with as_workspace(dataset, options) as workspace:
        source = workspace.source
        images = chosen_images(dataset, source, only)
        if len(images) == len(workspace.images) or not only:
            images = workspace.without_blank_frames(images)
        problems: list[str] = []
        labels = workspace.dataset(progress, problems, empty=True, only=images)
        labels = _with_images(workspace, labels, problems)
        format_class = format_for(label_path, format)
        labels, on_order = in_export_order(labels, format_class)
        plan, losses = plan_export(
            labels, label_path, format, origin, progress, source.tracks, with_images=True
        )
        losses += [
            *on_order,
            *left_in_source(source, format_class),
            *(f"Left out: {problem}" for problem in problems),
        ]
        plan = _without_own_paths(plan)
        marker = marker_for(source, folder, "hand-over", workspace.folder)
        plan = replace(plan, files=plan.files | marker)
        output = plan_output(source, folder, format, plan)
        unsaved = len(set(workspace.unsaved).intersection(images))
        if not dry_run:
            name = relative_name(label_path, folder)
            header = Header(
                folder, secrets.token_hex(8), source.path.name, name, format, origin, labels.scheme
            )
            with _all_or_nothing(folder):
                output.write(progress)
                _record_start(workspace, labels, header, plan.image_paths, progress)
    return HandOverReport(folder, len(plan.image_paths), unsaved, tuple(losses))


def _layout(out: Path, format: str | None) -> tuple[Path, Path, str]:
    """Return the folder, what to export to, and the format's name."""
    if format is None and (out.is_dir() or not out.suffix):
        format = "csv"
    format_class = format_for(out, format)
    if not format_class.has_one_file:
        return out, out, format_class.format
    if out.name.lower().endswith(".pkg.slp"):
        raise StudioError(f"{out}: a hand-over keeps its images as files; leave out the .pkg")
    if out.suffix.lower() not in format_class.suffixes:
        out /= format_class.export_name + format_class.suffixes[0]
    return out.parent, out, format_class.format


def _require_empty(folder: Path) -> None:
    """Nothing is ever replaced, since an earlier hand-over may hold a colleague's work."""
    if (folder / RECORD).exists():
        raise StudioError(f"{folder}: holds a hand-over already; choose a new folder")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StudioError(f"{folder}: is not empty, and a hand-over needs a folder of its own")


def _with_images(workspace: Workspace, labels: Dataset, problems: list[str]) -> Dataset:
    """Leave out the samples whose image cannot be found, and add a sentence on them."""
    source = workspace.source
    lost = [sample.image for sample in labels.samples if not source.has_image(sample.image)]
    if lost:
        problems.append(
            f"{source.path}: {counted(len(lost), 'image')}, such as {lost[0]}, cannot be found; "
            "name their folder with --images"
        )
    if problems and len(lost) == len(labels):
        raise StudioError(problems[0])
    return Dataset(labels.scheme, [one for one in labels.samples if source.has_image(one.image)])


def _without_own_paths(plan: Plan) -> Plan:
    files = dict(plan.files)
    videos = {image.path for image in plan.copies.values() if isinstance(image, VideoFrame)}
    for path, content in plan.files.items():
        if content and path.suffix == ".yaml":
            for video in videos:
                content = content.replace(bytes(video), bytes(Path("videos", video.name)))
            files[path] = _PROJECT_PATH.sub(b"project_path: .", content)
    return replace(plan, files=files)


@contextmanager
def _all_or_nothing(folder: Path) -> Iterator[None]:
    """Empty the folder again if the block fails, since half a hand-over could not be merged."""
    _require_empty(folder)
    was_there = folder.exists()
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if was_there:
            folder.mkdir(exist_ok=True)
        raise


def _record_start(
    workspace: Workspace,
    labels: Dataset,
    header: Header,
    image_paths: Mapping[str, Path],
    progress: Progress,
) -> None:
    """Open the new folder as the colleague will, give it the notes, and record what it shows."""
    lines: list[dict[str, Any]] = []
    marks: dict[tuple[str, str], Any] = {}
    with Workspace.open(header.label_path, header.options, Mode.FRESH) as copy:
        order = landmark_order(labels.scheme, copy.scheme, header.folder.name)
        listed = names_by_path(copy.source)
        unlisted = (path for path in image_paths.values() if path not in listed)
        header = replace(
            header, unlisted=tuple(relative_name(path, header.folder) for path in unlisted)
        )
        header.add_unlisted(copy.source)
        name_at = names_by_path(copy.source)
        for sample in with_progress(labels.samples, "Recording the start", progress):
            path = image_paths.get(sample.image)
            if path is None:  # the set has a second name for an image file
                continue
            name = name_at.get(path)
            if name is None:
                raise StudioError(
                    f"{header.folder}: the {copy.source.title} format cannot list {sample.image}, "
                    "which has no label that it can hold; choose another, such as a point table"
                )
            sent = in_scheme(copy.sample(name, empty=True).instances, order)
            sent = as_we_see_them(
                sent, copy.source.reference(name), workspace.source.reference(sample.image)
            )
            start = _start_of(workspace, sample, sent)
            if start.notes:
                marks |= notes_mark(name, start.notes)
            file = relative_name(path, header.folder)
            lines.append({"image": sample.image, "file": file, **start.to_json()})
        copy.set_mark(MarkKind.HAND_OVER, header.id, True)
        for (kind, image), value in marks.items():
            copy.set_mark(kind, image, value)
    write_record(header, lines)


def _start_of(workspace: Workspace, sample: Sample, sent: Instances) -> Start:
    pairs = zip(sample.instances, successors(sample.instances, sent, False), strict=True)
    links = tuple(Link(mine, theirs) for mine, theirs in pairs if theirs is not None)
    their_keys: dict[int | None, int] = {link.mine.key: link.theirs.key for link in links}
    notes: dict[int | None, Note] = {}
    for key, note in notes_on(workspace, sample.image).items():
        if key is None or key in their_keys:
            notes[their_keys.get(key)] = note
    return Start(links, notes)
