"""Writing a data set in any format. An export is a save that adds to an empty set."""

import os
from contextlib import suppress
from pathlib import Path

from landmark_studio.errors import StudioError
from landmark_studio.formats.images import ImageFile
from landmark_studio.formats.listing import absolute
from landmark_studio.formats.registry import format_named, format_names
from landmark_studio.formats.source import Change, OpenOptions, Plan
from landmark_studio.labels import Dataset, Instance, Instances, Sample, Scheme
from landmark_studio.progress import Progress, silent, tracked

_BY_SUFFIX = {".csv": "csv", ".json": "coco", ".xml": "imglab", ".tps": "tps"}


def plan_export(
    dataset: Dataset,
    out: Path,
    format: str | None = None,
    origin: float | None = None,
    progress: Progress = silent,
) -> tuple[Plan, list[str]]:
    """The files of an export, and a sentence on each thing that it loses.

    Formats that need their images at hand get copies of them: see `Plan.copies`.
    """
    out = absolute(out)
    format = format or _BY_SUFFIX.get(out.suffix.lower())
    if format is None:
        raise StudioError(f"{out}: say with --format which of {', '.join(format_names())} to write")
    samples = {absolute(sample.path or sample.image): sample for sample in dataset.samples}
    if not samples or not dataset.scheme:
        raise StudioError(f"{out}: the data set has no labels to export")
    kind = format_named(format)
    seen = {path: _image_file(path, sample) for path, sample in samples.items()}
    # A point table stays in its set's own frame, so that it can be applied to that set again.
    exif = not any(map(_ignores_a_turn, seen.values())) if kind.format == "csv" else None
    target = kind(out, OpenOptions(origin=origin, exif=exif, scheme=dataset.scheme))
    target.use_count(len(dataset.scheme))
    views = {path: image.by_rule(target.exif) for path, image in seen.items()}
    most = max(len(sample.instances) for sample in samples.values())
    names, start = target.begin(seen if kind.format == "csv" else views, most)

    changes, losses = [], dict[str, list[str]]()
    for name, path in tracked(list(zip(names, samples, strict=True)), "Exporting", progress):
        instances = _as_seen_by(target.loader(name), seen[path], samples[path].instances)
        try:
            change, sentences = target.fit(Change(name, (), instances))
            changes.append(change)
        except StudioError:
            sentences = [
                f"The {target.title} format needs the size of an image that is unreadable."
            ]
        for sentence in sentences:
            losses.setdefault(sentence, []).append(samples[path].image)
    plan = target.plan(changes)
    copies = {to: at for to, at in start.copies.items() if to != at and os.path.isfile(at)}
    for to, at in start.copies.items():
        if to != at and (data := seen[at].embedded()):
            plan.files[to] = data
            copies.pop(to, None)
    sentences = [
        f"{sentence[:-1]}: {images[0]}" + (f" and {len(images) - 1} more." if images[1:] else ".")
        for sentence, images in losses.items()
    ]
    if not target.holds_names and dataset.scheme.names not in _names_assumed(
        target.format, dataset
    ):
        sentences.append(f"The {target.title} format holds the order of points, not their names.")
    return Plan(start.files | plan.files, start.notes, copies), sentences


def _image_file(path: Path, sample: Sample) -> ImageFile:
    return sample.load if isinstance(sample.load, ImageFile) else ImageFile(path)


def _ignores_a_turn(image: ImageFile) -> bool:
    with suppress(StudioError):
        if image != image.by_rule(True):
            return image.turn() != image.by_rule(True).turn()
    return False


def _as_seen_by(target: ImageFile, source: ImageFile, instances: Instances) -> Instances:
    """Formats differ on whether labels refer to the image as EXIF turns it."""
    instances = tuple(instance.confirmed() for instance in instances)
    if target != source:
        with suppress(StudioError):  # an image that is not there has no turn to undo
            return tuple(
                Instance.of(source.points_for(target, i.points), i.states) for i in instances
            )
    return instances


def _names_assumed(format: str, dataset: Dataset) -> list[tuple[str, ...]]:
    """The names that a reader of the export will come up with, or that say nothing."""
    reader = format_named(format)(Path(), OpenOptions())
    reader.use_count(len(dataset.scheme))
    return [reader.scheme.names, Scheme.numbered(len(dataset.scheme)).names]
