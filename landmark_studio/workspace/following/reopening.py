"""Keeping an open data set in step with its files, whatever other programs do to them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from landmark_studio.formats import open_source
from landmark_studio.formats.reordered import file_order, in_order
from landmark_studio.formats.source import OpenOptions, SchemeChanged, Source
from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError
from landmark_studio.support.sampling import spread
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.following import images as following
from landmark_studio.workspace.journalled_source import View


def as_ordered(source: Source, options: OpenOptions) -> Source:
    if options.order and sorted(options.order) == sorted(source.scheme.names):
        return in_order(source, source.scheme.reordered(options.order))
    return source


def follow_images(draft: Draft) -> None:
    """Find the images that were renamed, and set apart the edits to those that are lost."""
    view, drafts = draft.view, draft.store.drafts

    def edited() -> set[str]:
        return {image for image, unsaved in drafts.images(draft.number).items() if unsaved}

    with draft.journal.guard:
        renamed = following.follow_images(view, edited())
        draft.lost = following.lost_images(view, edited())
        draft.start_afresh(renamed)
        # A table stops listing an image when its last row goes, but undo can bring that back.
        source, wanted = view.source, draft.unsaved if draft.journal.is_copy else draft.touched
        unlisted = sorted(wanted.difference(source.images)) if wanted else []
        if back := [
            i
            for i in unlisted
            if source.can_add_image(i) and (i in draft.unsaved or source.has_image(i))
        ]:
            source.add_images(back)


def catch_up(draft: Draft, path: Path, options: OpenOptions, *, thorough: bool) -> Path:
    """Have the draft's source see the files as they are. Returns a path that opens it now.

    Only if `thorough` are images without unsaved edits checked for new names.
    """
    view, failure = draft.view, None
    try:
        view.source.refresh()
    except StudioError as error:
        failure = error
    with draft.journal.guard:
        edited = {*draft.unsaved, *draft.lost}
    if failure or following.missing_pictures(view, None if thorough else edited):
        if reopened := _reopen(draft, path, options):
            path = reopened
        elif failure:
            raise failure
    follow_images(draft)
    return path


def _reopen(draft: Draft, path: Path, options: OpenOptions) -> Path | None:
    """In the same scheme and order, since the window and its models go by that."""
    view, old = draft.view, draft.view.source
    scheme = old.scheme.reordered(file_order(old))
    options = replace(options, format=old.format, scheme=scheme, origin=old.origin)
    for place, source in _candidates(old, path, options):
        is_same = source.path == old.path
        if is_same and sorted(source.scheme.names) != sorted(scheme.names):
            raise SchemeChanged(old.path)
        if source.root != old.root or sorted(source.scheme.names) != sorted(scheme.names):
            continue
        source = in_order(source, old.scheme)
        with draft.journal.guard:
            if not is_same:
                other, was = (
                    View(draft.journal, source),
                    old.path if _is_copy(source, old) else None,
                )
                following.follow_label_file(other, was)
                is_followed = draft.number in other.store.drafts.numbers()
                if not (is_followed or (was and draft.number is None)):
                    continue
            view.use(source)
        return place
    return None


def _is_copy(new: Source, old: Source) -> bool:
    """Judged by a spread of the records that `old` still has in memory."""
    with suppress(StudioError):
        images = spread([image for image in old.images if old.has_labels(image)], 50)
        texts = [[[each.digest for each in s.read_stored(i)] for i in images] for s in (old, new)]
        return any(texts[0]) and texts[0] == texts[1]
    return False


def _candidates(old: Source, path: Path, options: OpenOptions) -> Iterator[tuple[Path, Source]]:
    """The same labels by any path that may still lead to them, or else their neighbours."""
    for place in dict.fromkeys([path, old.path]):
        with suppress(StudioError):
            if (source := open_source(place, options)).path == old.path:
                yield place, source
    if old.path.exists():
        return
    for file in sorted(old.root.iterdir()) if old.root.is_dir() else ():
        if file.suffix == old.path.suffix and not file.name.startswith("."):
            with suppress(StudioError):
                yield file, open_source(file, replace(options, pinned=None))


def renamed_landmarks(old: Scheme, new: Scheme) -> dict[str, str]:
    """The new name of each landmark. A name that stays keeps its point, wherever it now stands."""
    fresh = iter(name for name in new.names if name not in old.names)
    return {name: name if name in new.names else next(fresh) for name in old.names}
