"""From a folder, a label file or an image to its data set."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from math import isfinite
from pathlib import Path

from landmark_studio.formats.choosing.candidates import Candidate, Candidates, Kind, load
from landmark_studio.formats.choosing.precedence import AmbiguousLabels, Usage
from landmark_studio.formats.patching.pairing import common_folder
from landmark_studio.formats.patching.source import PatchedSource
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.registry import (
    PLAIN_TABLE,
    built_in_formats,
    format_named,
    installed_formats,
)
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Dataset, Sample
from landmark_studio.media.listing import IMAGE_SUFFIXES, Listing, absolute
from landmark_studio.media.search import IMAGE_FOLDER, LABEL_FOLDER
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek
from landmark_studio.support.progress import Progress, silent, tracked

NO_USAGE = Usage()


def open_source(
    path: Path | str,
    options: OpenOptions = OpenOptions(),  # noqa: B008
    usage: Usage = NO_USAGE,
) -> Source:
    """Open a folder, a label file, or the set that an image belongs to.

    Raises `AmbiguousLabels` if neither the files nor `usage` tell which labels are meant.
    """
    source = _open_path(absolute(path), options, usage)
    if options.pinned:
        format, pinned = options.pinned
        if source.format != format or not (source.path == pinned or source.path.is_dir()):
            raise StudioError(f"{pinned}: these labels are no longer there; open the set again")
    return source


def _open_path(path: Path, options: OpenOptions, usage: Usage) -> Source:
    if options.origin is not None and not (isfinite(options.origin) and abs(options.origin) < 1e6):
        raise StudioError(f"{path}: {options.origin} is no origin; the usual are 0, 0.5 and 1")
    if options.images and not os.path.isdir(options.images):
        raise StudioError(f"{options.images}: there is no such folder of images")
    if os.path.isdir(path):
        return _open_folder(Listing(path), options, usage)
    if path.name == PLAIN_TABLE and os.path.isdir(path.parent) and not os.path.exists(path):
        return load(format_named("csv"), path, options, None)
    if not os.path.isfile(path):
        raise StudioError(f"{path}: there is no such file or folder")
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _open_image(path, options, usage)
    return _open_file(path, options)


def read_dataset(source: Source, progress: Progress = silent) -> Dataset:
    """Every image with its labels. Raises `StudioError` at the first broken label file."""
    samples = [
        Sample(image, source.reference(image), source.read(image))
        for image in tracked(source.images, "Reading labels", progress)
    ]
    return Dataset(source.scheme, samples)


def _open_file(path: Path, options: OpenOptions) -> Source:
    if options.format:
        return load(format_named(options.format), path, options, None)
    sample, suffix = peek(path), [path.suffix.lower()]
    for formats in (built_in_formats, installed_formats):
        for kind in formats(suffix):
            if kind.recognises(sample):
                return load(kind, path, options, None)
    cause = "holds no landmarks in a known format" if sample.strip() else "is empty or unreadable"
    raise StudioError(f"{path}: {cause}; --format says which to expect, and what is amiss")


def _open_image(path: Path, options: OpenOptions, usage: Usage) -> Source:
    listing = Listing(path.parent, lambda folder: bool(LABEL_FOLDER.match(folder.name)))
    source = _open_folder(listing, options, usage, path)
    source.asked_image = source.image_named(path)
    others = [
        (other, how.format) for _, other, how in source.alternatives if not source.asked_image
    ]
    if not source.path.exists():  # a plain folder, unless it is part of one that has its table
        tables = (folder / PLAIN_TABLE for folder in path.parents[1:4])
        others = [(table, "csv") for table in tables if os.path.isfile(table)]
    for other_path, format in others:
        with suppress(StudioError):
            other = open_source(other_path, replace(options, format=format), usage)
            other.asked_image = other.image_named(path)
            if other.asked_image:
                return other
    if source.asked_image is None:
        raise StudioError(f"{path}: is not among the images of {source.path}")
    return source


def _open_folder(
    listing: Listing, options: OpenOptions, usage: Usage, image: Path | None = None
) -> Source:
    candidates = Candidates(_find(listing, options), listing, options, usage, image)
    source = candidates.choose() or _open_from_outside(listing, options, usage, image)
    if source is None:
        kind = format_named(options.format or "csv")
        source = load(kind, _place_for_labels(kind, listing, options), options, listing)
        candidates.offer_others(source)
    return source


def _place_for_labels(kind: Kind, listing: Listing, options: OpenOptions) -> Path:
    """Where a folder without labels is to get them. Any format but the table needs a scheme."""
    if kind.format == "csv":
        if not any(folder.images for folder in listing.folders):
            raise StudioError(f"{listing.path}: holds neither images nor landmark files")
        return listing.path / PLAIN_TABLE
    if options.scheme and issubclass(kind, FilePerImage):
        return listing.path
    for suffix in kind.suffixes if options.scheme else ():
        for folder in listing.holding(suffix):
            for name in sorted(folder.by_suffix[suffix]):
                if not peek(folder.path / name).strip():
                    return folder.path / name
    raise StudioError(f"{listing.path}: holds no {options.format} labels")


def _find(listing: Listing, options: OpenOptions) -> list[Candidate]:
    suffixes = {suffix for folder in listing.folders for suffix in folder.by_suffix}
    suffixes -= IMAGE_SUFFIXES

    def among(kinds: Iterable[Kind]) -> list[Candidate]:
        found = [(kind, path) for kind in kinds for path in kind.find(listing)]
        first = {path: kind for kind, path in reversed(found)}
        return [(kind, path) for kind, path in found if first[path] is kind or path.is_dir()]

    found = among(built_in_formats(suffixes))
    if options.format and all(kind is not format_named(options.format) for kind, _ in found):
        return among([format_named(options.format)]) + found
    return found or (among(installed_formats(suffixes)) if suffixes else [])


def _open_from_outside(
    listing: Listing, options: OpenOptions, usage: Usage, image: Path | None
) -> PatchedSource | None:
    """The set of a folder of images whose labels lie around it, such as in ../annotations."""
    images = [f.path / name for f in listing.folders[:50] for name in f.images[:1]][:5]

    def is_about_them(source: PatchedSource) -> bool:
        return source.format != "csv" and any(map(source.image_named, images))

    inner = listing.path
    for outer in listing.path.parents[:2]:
        if images and IMAGE_FOLDER.search(inner.name):
            try:
                around = Listing(
                    outer,
                    lambda f, top=outer: f.parent != top or bool(LABEL_FOLDER.search(f.name)),  # type: ignore[misc]
                    most_folders=100,
                )
                candidates = Candidates(_find(around, options), around, options, usage, image)
                if source := candidates.choose(is_about_them):
                    return _narrowed(source, listing.path)
            except AmbiguousLabels:
                raise
            except StudioError:
                pass  # what lies around need not be about these images
        inner = outer
    return None


def _narrowed(source: PatchedSource, images: Path) -> PatchedSource:
    """Whoever opens images/train does not mean images/val as well."""
    folders = source.label_folders(images) if isinstance(source, FilePerImage) else []
    if folders and (labels := common_folder(folders)) != source.path:
        return load(type(source), labels, source.options, None)
    return source
