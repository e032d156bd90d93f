"""Letting the journal follow a label file, an image or a landmark that was given another name.

Each is followed only on evidence. What cannot be followed is stranded: see `stranded`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np

from landmark_studio.formats.source import Source
from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import stamp
from landmark_studio.support.sampling import spread
from landmark_studio.workspace.identity.fingerprints import is_at, picture_at
from landmark_studio.workspace.identity.matching import recognise
from landmark_studio.workspace.journal import Store, renaming, unsaved
from landmark_studio.workspace.journal.conventions import Frame, schemes_by_view
from landmark_studio.workspace.journal.records import Picture
from landmark_studio.workspace.journalled_source import View, split_view_name
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.save.originals import FileChange, read_content

IMAGE_MARKS = (MarkKind.EXCLUDED, MarkKind.KEPT)  # the kinds of mark whose keys are images
_SAMPLE = 30  # images or records to judge by


def follow_label_file(view: View, was: Path | None = None) -> None:
    """Take over the views of a source that is gone, if this one has its records or `was` it."""
    journal, source = view.journal, view.source
    schemes = dict(schemes_by_view(journal))
    if any(name.startswith(f"{view.source_name}:") for name in schemes):
        return
    gone = defaultdict(list)
    for name in schemes:
        format, path, _ = split_view_name(name, source.root)
        if format == source.format and stamp(source.root / path) is None:
            gone[path].append(name)

    def is_same(path: str) -> bool:
        if was is not None:
            return path == view.relative(was)
        saved = FileChange.of_file(view, path)
        if saved and source.path.is_file() and saved[0].is_new(read_content(source.path)):
            return True
        return any(_has_its_records(view, name, schemes[name]) for name in gone[path])

    found = list(filter(is_same, gone))
    if len(found) == 1:
        old, new = found[0], view.relative(source.path)
        with journal.transaction():
            renaming.rename_source(journal, f"{source.format}:{old}", view.source_name, gone[old])
            renaming.rename_files(journal, view.source_name, lambda name: _moved(name, old, new))
        view.use(source)


def _has_its_records(view: View, other: str, scheme: Scheme) -> bool:
    """Judged by the images that were edited in that other view."""
    source, votes = view.source, []
    store = Store(view.journal, other, Frame(source.origin, source.scheme))
    marked = (image for kind in IMAGE_MARKS for image in store.marks.of_kind(kind))
    listed = set(source.images)
    for image in spread(list(store.records.pictures()) or list(marked), _SAMPLE):
        had_records = bool(store.records.roster(image))
        if image in listed and (had_records or scheme.names == source.scheme.names):
            votes.append(_has_records_of(source, image, store, image))
        elif had_records:
            votes.append(False)
    return 2 * sum(votes) >= len(votes) > 0


def _has_records_of(source: Source, image: str, store: Store, known_as: str) -> bool:
    """Whether `image` has some record that the journal knows, or like that one has none."""
    roster = store.records.roster(known_as)
    try:
        read = source.read_stored(image)
    except StudioError:
        return False
    if not (roster and read):
        return roster is None or len(roster) == len(read)
    unnumbered = [known._replace(id=0) for known in roster]  # an id alone is no evidence
    found = recognise(read, unnumbered, store.records.instances(known_as), firm_ids=False)
    is_sure = {one.key for one in found.instances} - found.doubtful
    shapes = {each.shape for each in read} - {0}
    return any(known.key in is_sure or known.shape in shapes for known in roster)


def _moved(name: str, old: str, new: str) -> str:
    path = PurePosixPath(name)
    return str(new / path.relative_to(old)) if path.is_relative_to(old) else name


def missing_pictures(view: View, images: Collection[str] | None = None) -> dict[str, Picture]:
    """Those of these images, or of all that the journal knows, whose files are not the same."""
    missing = {}
    for image, picture in view.store.records.pictures().items():
        is_asked = images is None or image in images
        if picture and is_asked and not is_at(picture, view.source.image_path(image)):
            missing[image] = picture
    return missing


def follow_images(view: View, edited: Collection[str]) -> set[str]:
    """Returns the old and new names of those that were found. `edited` have unsaved edits."""
    source, records = view.source, view.store.records
    known = records.pictures()
    if not known:
        return set()
    unlisted = known.keys() - set(source.images)
    missing = missing_pictures(view, {*edited, *unlisted})
    if not missing:
        return set()
    missing = missing_pictures(view)  # one may have taken the name of another
    names = {
        old: new
        for old, new in _new_names(source, missing, known.keys() - missing.keys()).items()
        if _has_records_of(source, new, view.store, old)
    }
    # A name is free only if what the journal has under it goes elsewhere, or is of no worth.
    while blocked := [old for old, new in names.items() if new in edited and new not in names]:
        del names[blocked[0]]
    with view.journal.transaction():
        for image in missing.keys() - names.keys():
            picture = picture_at(source.image_path(image))
            if picture or image not in edited:  # replaced or deleted: it is not looked for again
                records.set_picture(image, picture)
        if names:
            renaming.rename_images(view.journal, view.name, names, IMAGE_MARKS)
        if names and source.path.is_dir():
            _rename_label_files(view, names)
    return {*names, *names.values()}


def _new_names(
    source: Source, missing: dict[str, Picture], taken: Collection[str]
) -> dict[str, str]:
    """Only where one image has the contents, or of several just one has the time too."""
    sizes, found = {picture.size for picture in missing.values()}, defaultdict(list)
    for image in source.images:
        path = source.image_path(image)
        status = None if image in taken else stamp(path)
        if status and status[0] in sizes and (picture := picture_at(path)):
            found[picture.size, picture.digest].append((image, picture))
    names = {}
    for old, picture in missing.items():
        alike = found[picture.size, picture.digest]
        if len(alike) > 1:
            alike = [each for each in alike if each[1] == picture]
        if len(alike) == 1:
            names[old] = alike[0][0]
    claims = Counter(names.values())
    return {old: new for old, new in names.items() if claims[new] == 1}


def _rename_label_files(view: View, names: dict[str, str]) -> None:
    """Those that are named after their images, so that their saves can still be restored."""
    files = {}
    for old, new in names.items():
        old_stem, new_stem = PurePosixPath(old).stem, PurePosixPath(new).stem
        present = view.source.label_files(new)[0]
        for name in view.store.saves.files_of(new):
            tail = PurePosixPath(name).name.removeprefix(old_stem)
            if tail != PurePosixPath(name).name and present.name.startswith(new_stem):
                files[name] = view.relative(present.with_name(new_stem + tail))
    renaming.rename_files(view.journal, view.source_name, lambda name: files.get(name, name))


def lost_images(view: View, edited: Iterable[str]) -> set[str]:
    """Those that the set no longer has, so that no save could write their edits."""
    edited = set(edited)
    if not edited:
        return set()
    source, records = view.source, view.store.records
    unlisted, pictures, lost = edited.difference(source.images), records.pictures(), set()
    for image in edited:
        has_gone = bool(pictures.get(image)) and not source.has_image(image)
        if image in unlisted:
            is_only_a_name = not pictures.get(image) and records.roster(image)
            if has_gone or is_only_a_name or not source.can_add_image(image):
                lost.add(image)
        elif has_gone and source.path.is_dir() and not source.has_labels(image):
            lost.add(image)
    return lost


def follow_landmarks(view: View) -> None:
    """A landmark was renamed if another name now has its coordinates."""
    frames, names = view.store.frames, view.source.scheme.names
    for number, frame in frames.all().items():
        old = [at for at, name in enumerate(frame.scheme.names) if name not in names]
        new = [at for at, name in enumerate(names) if name not in frame.scheme.names]
        if not (old and new):
            continue
        votes = np.zeros((len(old), len(new)), int)
        for image, known in unsaved.known_in_frame(view.journal, view.name, number, _SAMPLE):
            points = known.points[old] + (frame.origin - view.source.origin)
            with suppress(StudioError):
                for one in view.source.read(image):
                    votes += (np.abs(points[:, None] - one.points[new]) < 1e-3).all(axis=2)
        is_best = (votes > 0) & (votes == votes.max(0)) & (votes == votes.max(1, keepdims=True))
        is_only = is_best & (is_best.sum(0) == 1) & (is_best.sum(1, keepdims=True) == 1)
        if renamed := {frame.scheme.names[old[a]]: names[new[b]] for a, b in np.argwhere(is_only)}:
            with view.journal.transaction():
                frames.rename_landmarks(number, renamed)
    unsaved.keep_edits_to_lost_landmarks(view.journal, view.name, frames)
