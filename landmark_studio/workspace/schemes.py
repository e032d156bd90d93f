"""Giving an open data set a scheme that the user has chosen."""

from dataclasses import replace
from pathlib import Path

from landmark_studio.formats import open_source
from landmark_studio.formats.reordered import file_order, in_order
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.remembered.choices import remember


def in_chosen_order(source: Source, options: OpenOptions) -> Source:
    """Return the source with its landmarks shown in `options.order`, if that fits its names."""
    if options.order and sorted(options.order) == sorted(source.scheme.names):
        return in_order(source, source.scheme.reordered(options.order))
    return source


def change_scheme(draft: Draft, path: Path, options: OpenOptions, scheme: Scheme) -> OpenOptions:
    """Open the draft's labels again with `scheme`, and remember that choice.

    `path` and `options` opened them so far. Returns the options that open them from now on.
    """
    old = draft.source
    options = replace(options, scheme=scheme, order=None)
    new_names: dict[str, str] = {}
    if draft.unsaved or any(map(old.has_labels, old.images)):
        if len(scheme) != len(old.scheme):
            counts = f"have {len(old.scheme)} points, and {scheme.title} has {len(scheme)}"
            raise StudioError(f"{old.path}: the labels {counts}")
        new_names = _new_names(old.scheme, scheme)
        in_files = scheme.reordered([new_names[name] for name in file_order(old)])
        if in_files.names != scheme.names:
            options = replace(options, scheme=in_files, order=scheme.names)
    source = in_chosen_order(open_source(path, options), options)
    if source.scheme.names != scheme.names:
        raise StudioError(f"{source.path}: the file names its points, and those names stay")
    remember(path, source, options)
    with draft.journal.mutex:
        conventions = draft.tables.conventions
        for number, convention in conventions.all().items():
            if sorted(convention.scheme.names) == sorted(new_names):
                conventions.rename_landmarks(number, new_names)
        draft.journalled.use(source)
        draft.discard_snapshots()
    return options


def _new_names(old: Scheme, new: Scheme) -> dict[str, str]:
    """Map each old name to its new one. A name that stays keeps its point, wherever it stands."""
    fresh = (name for name in new.names if name not in old.names)
    return {name: name if name in new.names else next(fresh) for name in old.names}
