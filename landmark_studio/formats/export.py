"""Planning an export of a data set to any format. An export is a save that adds to an empty set."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from landmark_studio.formats.extracting import frame_files
from landmark_studio.formats.patching.fitting import with_spare_tracks
from landmark_studio.formats.patching.pairing import common_folder
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.registry import (
    FormatClass,
    built_in_formats,
    format_named,
    format_names,
    plug_in_formats,
)
from landmark_studio.formats.source import Change, OpenOptions, Original, Plan
from landmark_studio.labels import Dataset, Instances, Sample
from landmark_studio.labels.recognising import recognise_scheme
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import absolute
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.support.wording import counted, listed

_IMAGE_FOLDER = "images"
_FORMAT_BY_SUFFIX = {".csv": "csv", ".json": "coco", ".xml": "imglab"}  # which several formats use


def plan_export(
    dataset: Dataset,
    out: Path,
    format: str | None = None,
    origin: float | None = None,
    progress: Progress = silent,
    tracks: Sequence[str] = (),
    *,
    with_images: bool = False,
) -> tuple[Plan, list[str]]:
    """Return the files of an export to `out`, and a sentence on each thing that it loses.

    Formats that need their images at hand get copies of them: see `Plan.copies`. So do all
    others `with_images`. `tracks` gives the order of the set's individuals. Of a video, only
    the labelled frames are exported: as image files, unless the format can name frames.
    """
    out = absolute(out)
    format_class = format_for(out, format)
    samples = _samples_by_path(dataset, with_blank_frames=with_images)
    if not samples or not dataset.scheme:
        raise StudioError(f"{out}: the data set has no labels to export")
    brings_images = with_images and format_class.has_one_file
    unread: list[str] = []
    if with_images or not format_class.holds_frames:
        samples = _frames_as_files(samples, out, format_class, unread)
    if brings_images:
        samples = _moved_to(out.parent / _IMAGE_FOLDER, samples)

    # Formats differ on whether they apply EXIF turns. A point table follows the set that it is
    # made from, so that it can be applied to that set again.
    own_images = {path: _image_file(path, sample) for path, sample in samples.items()}
    options = OpenOptions(origin=origin, scheme=dataset.scheme)
    if format_class.format == "csv":
        exif = not any(image.ignores_a_turn() for image in own_images.values())
        target = format_class(out, replace(options, exif=exif))
        target_images = own_images
    else:
        target = format_class(out, options)
        target_images = {path: image.by_rule(target.exif) for path, image in own_images.items()}

    target.use_count(len(dataset.scheme))
    tracks = _all_tracks(samples.values(), tracks)
    target.tracks = tracks
    most_untracked = max(map(_count_untracked, samples.values()))
    names, empty_set = target.begin_export(target_images, most_untracked)
    spare_tracks = [track for track in target.tracks if track not in tracks]
    if target.root.is_file():
        raise StudioError(f"{out}: is a file, but not one of the {target.title} format")

    changes = []
    images_by_loss: dict[str, list[str]] = defaultdict(list)
    for name, path in with_progress(list(zip(names, samples, strict=True)), "Exporting", progress):
        instances = tuple(instance.confirmed() for instance in samples[path].instances)
        instances = _convert_turn(instances, own_images[path], target.reference(name))
        instances = with_spare_tracks(instances, spare_tracks)
        change, sentences = _fit_for_export(target, Change(name, (), instances))
        changes.append(change)
        for sentence in sentences:
            images_by_loss[sentence].append(samples[path].image)
    losses = [_with_images(sentence, images) for sentence, images in images_by_loss.items()]
    if losses and not any(change.added for change in changes):
        raise StudioError(f"{out}: no label would be exported. {losses[0]}")

    filled = target.plan(changes, progress)
    notes = (*empty_set.notes, *filled.notes, *notes_on_readers(target))
    plan = Plan(empty_set.files | filled.files, notes)
    copies = dict(empty_set.copies)
    if format_class.has_one_file:
        for path, image in own_images.items():
            if brings_images or (isinstance(image, VideoFrame) and not format_class.holds_frames):
                copies[path] = path
    _add_image_copies(plan, copies, own_images)
    if with_images:
        for name, (path, sample) in zip(names, samples.items(), strict=True):
            plan.image_paths[sample.image] = path if brings_images else target.root / name
    return plan, unread + losses + _lost_names(target, changes)


def in_export_order(dataset: Dataset, format_class: FormatClass) -> tuple[Dataset, list[str]]:
    """Put the points in the order that a format needs. A sentence says if that is another."""
    order = np.array(format_class.export_order(dataset.scheme), int)
    moved = np.flatnonzero(order != np.arange(len(order)))
    if not len(moved):
        return dataset, []
    scheme = dataset.scheme.reordered([dataset.scheme.names[index] for index in order])
    samples = [
        replace(sample, instances=tuple(one.reordered(order) for one in sample.instances))
        for sample in dataset.samples
    ]
    sentence = (
        f"The {format_class.title} format needs another order of the points: "
        f"{scheme.names[moved[0]]} comes before {dataset.scheme.names[moved[0]]}."
    )
    return Dataset(scheme, samples), [sentence]


def format_for(out: Path, format: str | None) -> FormatClass:
    """Return the format that is named, or else the one that the suffix of `out` stands for."""
    suffix = out.suffix.lower()
    format = format or _FORMAT_BY_SUFFIX.get(suffix) or _only_format_of_one_file(suffix)
    if format is None:
        raise StudioError(f"{out}: say with --format which of {', '.join(format_names())} to write")
    return format_named(format)


def notes_on_readers(target: PatchingSource) -> list[str]:
    """Return a sentence on each well-known program that will read the export otherwise."""
    if target.format == "pts" and target.origin != 1:
        return ["menpo subtracts 1 from every .pts file; export with the origin 1 for it."]
    return []


def _only_format_of_one_file(suffix: str) -> str | None:
    """Return the format that keeps a whole set in a file with this suffix, if just one uses it."""
    formats = [*built_in_formats([suffix]), *plug_in_formats([suffix])]
    if len(formats) == 1 and formats[0].has_one_file:
        return formats[0].format
    return None


def _samples_by_path(dataset: Dataset, with_blank_frames: bool) -> dict[Path, Sample]:
    """Join the samples of one image file, which a label file may name in two ways."""
    samples: dict[Path, Sample] = {}
    for sample in dataset.samples:
        is_blank_frame = isinstance(sample.reference, VideoFrame) and not sample.instances
        if is_blank_frame and not with_blank_frames:
            continue
        path = absolute(sample.path)
        if path in samples:
            sample = replace(sample, instances=samples[path].instances + sample.instances)
        samples[path] = sample
    return samples


def _frames_as_files(
    samples: Mapping[Path, Sample], out: Path, format_class: FormatClass, losses: list[str]
) -> dict[Path, Sample]:
    """Key the frames by the image files that they get. Those that are not there are left out."""
    is_label_file = format_class.has_one_file and out.suffix.lower() in format_class.suffixes
    folder = (out.parent if is_label_file else out) / _IMAGE_FOLDER
    frames = {
        path: sample.reference
        for path, sample in samples.items()
        if isinstance(sample.reference, VideoFrame)
    }
    causes = {path: cause for path, frame in frames.items() if (cause := frame.why_missing())}
    if causes:
        sentence = (
            f"{counted(len(causes), 'frame')} cannot be written. {next(iter(causes.values()))}"
        )
        if len(causes) == len(samples):
            raise StudioError(sentence)
        losses.append(f"{sentence}.")
    found = [frame for path, frame in frames.items() if path not in causes]
    files = frame_files(found, folder, format_class.frame_file_name)
    return {
        files[frames[path]] if path in frames else path: sample
        for path, sample in samples.items()
        if path not in causes
    }


def _moved_to(folder: Path, samples: Mapping[Path, Sample]) -> dict[Path, Sample]:
    """Key the samples by the paths that copies of their images get in a folder."""
    outside = [path for path in samples if not path.is_relative_to(folder)]
    base = common_folder(path.parent for path in outside) if outside else folder
    moved = {path: folder / path.relative_to(base) for path in outside}
    return {moved.get(path, path): sample for path, sample in samples.items()}


def _image_file(path: Path, sample: Sample) -> ImageFile:
    return sample.reference if isinstance(sample.reference, ImageFile) else ImageFile(path)


def _all_tracks(samples: Collection[Sample], known: Sequence[str]) -> list[str]:
    found = [instance.track for sample in samples for instance in sample.instances]
    return [track for track in dict.fromkeys([*known, *found]) if track]


def _count_untracked(sample: Sample) -> int:
    return sum(not instance.track for instance in sample.instances)


def _convert_turn(instances: Instances, own: ImageFile, target: ImageFile) -> Instances:
    """Convert points from one image to the same file with another EXIF turn."""
    if target != own:
        with suppress(StudioError):  # an image that is not there has no turn to undo
            return tuple(
                replace(instance, points=own.points_for(target, instance.points))
                for instance in instances
            )
    return instances


def _fit_for_export(target: PatchingSource, wanted: Change) -> tuple[Change, list[str]]:
    """Fit a change, and also name the losses that are too small for a save to mention."""
    subject = f"The {target.title} format"
    try:
        change, sentences = target.fit(wanted)
    except StudioError:
        return Change(wanted.image, ()), [f"{subject} needs the size of an unreadable image."]
    instances = wanted.added
    if not target.holds_empty and not all(instance.present.any() for instance in instances):
        sentences.append(f"{subject} cannot hold an instance without points.")
    if not target.holds_tracks and any(instance.track for instance in instances):
        sentences.append(f"{subject} cannot hold the names of individuals.")
    is_rounded = target.style.decimals == 0
    if is_rounded and any((instance.points % 1 > 0).any() for instance in instances):
        sentences.append(f"{subject} rounds to whole pixels.")
    return change, sentences


def _with_images(sentence: str, images: Sequence[str]) -> str:
    """Add to a sentence on a loss which images it concerns."""
    return f"{sentence.removesuffix('.')}: {listed(images, most=1)}."


def _add_image_copies(
    plan: Plan, copies: Mapping[Path, Original], images: Mapping[Path, ImageFile]
) -> None:
    """Add the images that exist and are not in place yet. An embedded one becomes a file."""
    for destination, key in copies.items():
        image = images[key] if isinstance(key, Path) else key
        if isinstance(image, VideoFrame | bytes):
            plan.copies[destination] = image
            continue
        original = absolute(image.path)
        if destination == original:
            continue
        embedded = image.embedded()
        if embedded:
            plan.files[destination] = embedded
        elif os.path.isfile(original):
            plan.copies[destination] = original


def _lost_names(target: PatchingSource, changes: list[Change]) -> list[str]:
    """Return a sentence on the landmark names that would not be read back, if there are any."""
    names = target.scheme.names
    if not target.holds_names:
        reader = type(target)(Path(), OpenOptions())
        reader.use_count(len(names))
        shapes = (instance.points for change in changes for instance in change.added)
        read_back = recognise_scheme(len(names), shapes) or reader.scheme
        if names != read_back.names and not target.scheme.is_numbered:
            return [f"The {target.title} format holds the order of points, not their names."]
    if not target.holds_unused_names:
        is_used = np.zeros(len(names), bool)
        for change in changes:
            for instance in change.added:
                is_used |= instance.present
        unused = [names[index] for index in np.flatnonzero(~is_used)]
        if unused:
            return [f"The {target.title} format drops landmarks never placed: {', '.join(unused)}."]
    return []
