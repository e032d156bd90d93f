"""Writing a data set in any format. An export is a save that adds to an empty set."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from landmark_studio.formats.patching.source import PatchedSource
from landmark_studio.formats.registry import format_named, format_names
from landmark_studio.formats.source import Change, OpenOptions, Plan
from landmark_studio.labels import Dataset, Instances, Sample, Scheme
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import absolute
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, tracked

_BY_SUFFIX = {".csv": "csv", ".json": "coco", ".xml": "imglab", ".tps": "tps"}


def plan_export(
    dataset: Dataset,
    out: Path,
    format: str | None = None,
    origin: float | None = None,
    progress: Progress = silent,
    tracks: Sequence[str] = (),
) -> tuple[Plan, list[str]]:
    """The files of an export, and a sentence on each thing that it loses.

    Formats that need their images at hand get copies of them: see `Plan.copies`.
    `tracks` gives the order of the set's individuals.
    """
    out = absolute(out)
    kind, samples = format_for(out, format), _by_path(dataset)
    if not samples or not dataset.scheme:
        raise StudioError(f"{out}: the data set has no labels to export")
    seen = {path: _image_file(path, sample) for path, sample in samples.items()}
    # A point table stays in its set's own frame, so that it can be applied to that set again.
    keeps_frame = kind.format == "csv"
    exif = not any(image.ignores_a_turn() for image in seen.values()) if keeps_frame else None
    target = kind(out, OpenOptions(origin=origin, exif=exif, scheme=dataset.scheme))
    target.use_count(len(dataset.scheme))
    target.tracks = tracks = _tracks(samples.values(), tracks)
    views = seen if keeps_frame else {path: i.by_rule(target.exif) for path, i in seen.items()}
    untracked = (sum(not one.track for one in sample.instances) for sample in samples.values())
    names, start = target.begin(views, max(untracked))
    spare = [track for track in target.tracks if track not in tracks]
    if target.root.is_file():
        raise StudioError(f"{out}: is a file, but not one of the {target.title} format")

    changes, losses = [], defaultdict[str, list[str]](list)
    for name, path in tracked(list(zip(names, samples, strict=True)), "Exporting", progress):
        instances = _as_seen_by(views[path], seen[path], samples[path].instances)
        change, sentences = _fitted(target, Change(name, (), _as_individuals(instances, spare)))
        changes.append(change)
        for sentence in sentences:
            losses[sentence].append(samples[path].image)
    sentences = [
        f"{sentence[:-1]}: {images[0]}" + (f" and {len(images) - 1} more." if images[1:] else ".")
        for sentence, images in losses.items()
    ]
    if sentences and not any(change.added for change in changes):
        raise StudioError(f"{out}: no label would be exported. {sentences[0]}")
    files, copies = start.files | target.plan(changes, progress).files, {}
    for copy, image in start.copies.items():
        if copy != image and (embedded := seen[image].embedded()):
            files[copy] = embedded
        elif copy != image and os.path.isfile(image):
            copies[copy] = image
    return Plan(files, start.notes, copies), sentences + _lost_names(target, changes)


def format_for(out: Path, format: str | None) -> type[PatchedSource]:
    """The format that is named, or else the one that the suffix of `out` stands for."""
    format = format or _BY_SUFFIX.get(out.suffix.lower())
    if format is None:
        raise StudioError(f"{out}: say with --format which of {', '.join(format_names())} to write")
    return format_named(format)


def _by_path(dataset: Dataset) -> dict[Path, Sample]:
    """A label file may name one image in two ways."""
    samples: dict[Path, Sample] = {}
    for sample in dataset.samples:
        path = absolute(sample.path)
        if path in samples:
            sample = replace(sample, instances=samples[path].instances + sample.instances)
        samples[path] = sample
    return samples


def _tracks(samples: Collection[Sample], known: Sequence[str]) -> list[str]:
    found = (one.track for sample in samples for one in sample.instances)
    return list(dict.fromkeys(filter(None, [*known, *found])))


def _as_individuals(instances: Instances, spare: Sequence[str]) -> Instances:
    """Those without a track get the `spare` ones, in their order."""
    names = iter(spare)
    return tuple(one if one.track else replace(one, track=next(names, None)) for one in instances)


def _fitted(target: PatchedSource, wanted: Change) -> tuple[Change, list[str]]:
    """As `fit`, which is silent on some things that an export should mention."""
    subject = f"The {target.title} format"
    try:
        change, sentences = target.fit(wanted)
    except StudioError:
        return Change(wanted.image, ()), [f"{subject} needs the size of an unreadable image."]
    if not target.holds_empty and not all(instance.present.any() for instance in wanted.added):
        sentences.append(f"{subject} cannot hold an instance without points.")
    if not target.holds_tracks and any(instance.track for instance in wanted.added):
        sentences.append(f"{subject} cannot hold the names of individuals.")
    if not target.style.decimals and any((i.points % 1 > 0).any() for i in wanted.added):
        sentences.append(f"{subject} rounds to whole pixels.")
    return change, sentences


def _image_file(path: Path, sample: Sample) -> ImageFile:
    return sample.reference if isinstance(sample.reference, ImageFile) else ImageFile(path)


def _as_seen_by(target: ImageFile, source: ImageFile, instances: Instances) -> Instances:
    """Formats differ on whether labels refer to the image as EXIF turns it."""
    instances = tuple(instance.confirmed() for instance in instances)
    if target != source:
        with suppress(StudioError):  # an image that is not there has no turn to undo
            return tuple(
                replace(one, points=source.points_for(target, one.points)) for one in instances
            )
    return instances


def _lost_names(target: PatchedSource, changes: list[Change]) -> list[str]:
    names, size = target.scheme.names, len(target.scheme)
    if not target.holds_names:
        reader = type(target)(Path(), OpenOptions())
        reader.use_count(size)
        if names not in (reader.scheme.names, Scheme.numbered(size).names):
            return [f"The {target.title} format holds the order of points, not their names."]
    if not target.holds_unused_names:
        present = (instance.present for change in changes for instance in change.added)
        used = reduce(np.logical_or, present, np.zeros(size, bool))
        if unused := [names[index] for index in np.flatnonzero(~used)]:
            return [f"The {target.title} format drops landmarks never placed: {', '.join(unused)}."]
    return []
