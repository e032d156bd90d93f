"""Planning an export to the format that a data set already has.

Such an export is a copy of the set's own files with the unsaved edits patched in, as a save would
patch them. So it keeps all that is not landmarks too, such as curves, scales, boxes and classes.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from landmark_studio.formats.export import format_for, notes_on_readers
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.per_set import FilePerSet
from landmark_studio.formats.source import Change, OpenOptions, Plan, Source
from landmark_studio.formats.syntax.image_names import with_image_names
from landmark_studio.formats.syntax.text import Text, decoded, encoded
from landmark_studio.formats.syntax.yaml_config import yaml_files
from landmark_studio.media.listing import IMAGE_SUFFIXES, Folder, absolute, has_image_suffix
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import read_file
from landmark_studio.support.limits import MAX_CONFIG_BYTES, MAX_SET_FILE_BYTES
from landmark_studio.support.progress import Progress, silent, with_progress

# The setting that names the set's folder, with any indented lines that continue it.
_ROOT_SETTING = re.compile(r"(?m)^(path|project_path):.*?(?=\r?$)(\r?\n[ \t]+\S.*?(?=\r?$))*")


@runtime_checkable
class Relocatable(Protocol):
    """A format of one file that has its own way to lead a copy elsewhere to the images."""

    def relocated(self, text: Text, new_names: Mapping[str, str]) -> Text:
        """Adapt a version of the file to its new place, which is `text.path`.

        `new_names` has the name that a new file there would give an image, where that differs.
        """


@runtime_checkable
class CopiesItself(Protocol):
    """A format of one file that is not text."""

    def copy_for(self, target: Any, edited: bytes | None) -> Plan | None:
        """Plan a copy at the path of `target`, with the `edited` content if there is any."""


def plan_copy(
    source: Source,
    changes: Sequence[Change],
    images: Sequence[str],
    out: Path,
    format: str | None = None,
    origin: float | None = None,
    progress: Progress = silent,
) -> tuple[Plan, list[str]] | None:
    """Return the files of a copy at `out`, and a sentence on each thing that it loses.

    `changes` are the unsaved edits of `images`. Returns None if the export cannot be a copy, as
    when it has another format or origin. It is then a job for `plan_export`.
    """
    out = absolute(out)
    if not isinstance(source, PatchingSource) or format_for(out, format) is not type(source):
        return None
    target = type(source)(out, OpenOptions(origin=origin, scheme=source.scheme))
    target.use_count(len(source.scheme))
    is_whole_files = len(images) == len(source.images) or isinstance(source, FilePerImage)
    if not (images and is_whole_files and _reads_alike(source, target)):
        return None

    try:
        losses = [sentence for change in changes for sentence in source.fit(change)[1]]
        edited = source.plan(changes, progress).files
    except StudioError:  # the files cannot take these edits
        return None
    if isinstance(source, CopiesItself):
        plan = source.copy_for(target, edited.get(source.path))
    elif isinstance(source, FilePerSet):
        plan = _copy_of_file(source, target, edited)
    else:
        plan = _copy_of_folder(source, target, edited, images, progress)
    if plan is None:
        return None
    plan = replace(plan, notes=tuple(notes_on_readers(target)))
    named_by_user = source.options.scheme
    if named_by_user and not named_by_user.is_numbered:
        losses.append(f"The {source.title} format holds the order of points, not their names.")
    return plan, list(dict.fromkeys(losses))


def _reads_alike(source: PatchingSource, target: PatchingSource) -> bool:
    """Whether a copy, opened without the user's options, would mean what the set means."""
    options = source.options
    is_named_by_user = source.holds_names and options.scheme is not None
    has_own_frame = source.origin != target.origin or options.exif not in (None, target.exif)
    # A point table is always written in its standard form, which `apply` relies on.
    return not (is_named_by_user or has_own_frame or options.layout or source.format == "csv")


def _copy_of_file(
    source: FilePerSet, target: PatchingSource, edited: Mapping[Path, bytes | None]
) -> Plan | None:
    """Copy a set's one file, and have it name the images as a new file in its place would."""
    paths = {image: absolute(source.image_path(image)) for image in source.images}
    references = {path: source.reference(image) for image, path in paths.items()}
    names, empty_set = target.begin_export(references, 0)
    if target.root.is_file():
        return None
    name_by_path = dict(zip(references, names, strict=True))
    new_names = {
        image: name_by_path[path]
        for image, path in paths.items()
        if name_by_path[path] != image and source.has_image(image)
    }

    text = source.document.text
    if data := edited.get(source.path):
        text = replace(text, string=decoded(data, text.encoding))
    text = replace(text, path=target.path)
    if isinstance(source, Relocatable):
        text = source.relocated(text, new_names)
    elif new_names:
        if not all(map(has_image_suffix, new_names)):
            return None  # a name such as 12 could not be told from a coordinate
        text = with_image_names(text, new_names)
        if not _lists_only(source, text, {new_names.get(image, image) for image in source.images}):
            return None
    copies = {copy: image for copy, image in empty_set.copies.items() if copy != image}
    return Plan({target.path: encoded(text.string, text.encoding)}, copies=copies)


def _lists_only(source: FilePerSet, text: Text, images: set[str]) -> bool:
    """Whether a text in the source's format reads back with no other images than these."""
    reader = type(source)(text.path, source.options)
    reader.root = text.path.parent
    try:
        return reader.scan(text).entries.keys() <= images
    except StudioError:
        return False


def _copy_of_folder(
    source: PatchingSource,
    target: PatchingSource,
    edited: Mapping[Path, bytes | None],
    images: Sequence[str],
    progress: Progress,
) -> Plan | None:
    """Copy the label files, the images and the trainer's configuration, each to its own place."""
    out = target.path
    references = {image: source.reference(image) for image in images}
    if out.is_file() or any(".." in Path(image).parts or os.path.isabs(image) for image in images):
        return None
    if any(reference.path.is_relative_to(out) for reference in references.values()):
        return None  # the labels are to go beside the images as they are

    label_files = {path for image in images for path in source.label_files(image)}
    label_files |= {path for path, data in edited.items() if data is not None}
    if not all(path.is_relative_to(source.root) for path in label_files):
        return None

    _, empty_set = target.begin_export({each.path: each for each in references.values()}, 0)
    if any(path.suffix.lower() in IMAGE_SUFFIXES for path in empty_set.files):
        return None  # the format has to encode some images anew
    needs_config = bool(empty_set.files)
    plan = Plan(_configs(source.root, out) if needs_config else {})
    if needs_config and not plan.files and not _has_no_config(source):
        return None
    for path in with_progress(sorted(label_files), "Exporting", progress):
        if path in edited:
            data = edited[path]
        else:
            data = read_file(path, MAX_SET_FILE_BYTES) if os.path.isfile(path) else None
        if data is not None:
            plan.files[out / path.relative_to(source.root)] = data
    for image, reference in references.items():
        if os.path.isfile(reference.path):
            plan.copies[out / image] = reference.path
    return plan


def _has_no_config(source: PatchingSource) -> bool:
    """Whether a set without YAML files in its folder does not rely on any above that either."""
    return source.scheme.is_numbered and not yaml_files(Folder.read(source.root.parent))


def _configs(root: Path, out: Path) -> dict[Path, bytes | None]:
    """Copy the YAML files of a set, which must then lead the trainer to the copy."""
    new_root = json.dumps(str(out), ensure_ascii=False)
    in_old_root = re.compile(rf"""(?m)^((?:train|val|test): *["']?){re.escape(root.as_posix())}/""")
    files: dict[Path, bytes | None] = {}
    for path in yaml_files(Folder.read(root), most=None):
        text = Text.read(path, MAX_CONFIG_BYTES)
        string = _ROOT_SETTING.sub(lambda setting: f"{setting[1]}: {new_root}", text.string)
        string = in_old_root.sub(lambda setting: f"{setting[1]}{out.as_posix()}/", string)
        files[out / path.name] = encoded(string, text.encoding)
    return files
