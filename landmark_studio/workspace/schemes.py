"""The scheme of an open data set, where its files leave that open.

The user may choose one. Until then it is guessed, and the first save settles the guess.
"""

from dataclasses import replace
from pathlib import Path

from landmark_studio.formats import open_source
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.reordered import file_order, in_order
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Scheme
from landmark_studio.labels.recognising import can_recognise, schemes_with
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journalled_source import JournalledSource
from landmark_studio.workspace.remembered.choices import remember
from landmark_studio.workspace.stored_scheme import StoredScheme

# The kind and the key of the journal's mark that holds a settled guess.
_SCHEME_MARK = "scheme"
_FEWEST_POINTS_OFFERED = 5  # the smaller built-in schemes are only selections from a face


def is_guessed(source: Source, options: OpenOptions) -> bool:
    """Whether the points were named or numbered by their shapes alone."""
    is_left_open = isinstance(source, PatchingSource) and source.leaves_scheme_open
    is_chosen = options.scheme is not None and len(options.scheme) == len(source.scheme)
    return is_left_open and not is_chosen


def possible_schemes(source: Source, options: OpenOptions) -> dict[str, Scheme]:
    """Return the built-in schemes with as many points as were numbered for want of evidence."""
    count = len(source.scheme)
    is_open = is_guessed(source, options) and source.scheme.is_numbered
    return schemes_with(count) if is_open and count >= _FEWEST_POINTS_OFFERED else {}


def note_on_guess(source: Source, options: OpenOptions) -> str | None:
    """Return a sentence on a scheme that the shapes suggested, or on those that could be meant."""
    if titles := [scheme.title for scheme in possible_schemes(source, options).values()]:
        return (
            "The points have no names, so they are numbered. "
            f"If they follow {' or '.join(titles)}, choose that in Edit > Choose a Scheme."
        )
    if is_guessed(source, options) and not source.scheme.is_numbered:
        return f"The points have no names in the files, but their shapes fit {source.scheme.title}."
    return None


def settle_guess(journalled: JournalledSource, options: OpenOptions) -> None:
    """Journal a guessed scheme before a save, since the new shapes might suggest another."""
    scheme = journalled.source.scheme
    marks = journalled.tables.marks
    if is_guessed(journalled.source, options) and can_recognise(len(scheme)):
        with journalled.journal.mutex:
            if not marks.of_kind(_SCHEME_MARK):
                marks.set(_SCHEME_MARK, _SCHEME_MARK, scheme.to_json())


def settled_guess(journalled: JournalledSource, options: OpenOptions) -> Scheme | None:
    """Return the scheme that a save has settled, if the shapes now suggest another."""
    source = journalled.source
    stored = journalled.tables.marks.of_kind(_SCHEME_MARK).get(_SCHEME_MARK)
    if not stored or not is_guessed(source, options):
        return None
    settled = Scheme.from_json(stored)
    has_flipped = len(settled) == len(source.scheme) and settled.names != source.scheme.names
    return settled if has_flipped else None


def in_chosen_order(source: Source, options: OpenOptions) -> Source:
    """Return the source with its landmarks shown in `options.order`, if that fits its names."""
    if options.order and sorted(options.order) == sorted(source.scheme.names):
        return in_order(source, source.scheme.reordered(options.order))
    return source


def choose_scheme(draft: Draft, path: Path, options: OpenOptions, scheme: Scheme) -> OpenOptions:
    """Open the draft's labels again with `scheme`, and remember that choice.

    `path` and `options` opened them so far. Returns the options that open them from now on.
    """
    old = draft.source
    options = replace(options, scheme=scheme, order=None)
    new_names: dict[str, str] = {}
    if draft.unsaved or old.has_any_labels():
        if len(scheme) != len(old.scheme):
            counts = f"have {len(old.scheme)} points, and {scheme.title} has {len(scheme)}"
            advice = "use Edit > Add, Remove or Rename Landmarks"
            raise StudioError(f"{old.path}: the labels {counts}; {advice}")
        new_names = _new_names(old.scheme, scheme)
        in_files = scheme.reordered([new_names[name] for name in file_order(old)])
        if in_files.names != scheme.names:
            options = replace(options, scheme=in_files, order=scheme.names)
    source = in_chosen_order(open_source(path, options), options)
    if stored := StoredScheme.load(draft.tables.marks):
        added = tuple(new_names.get(name, name) for name in stored.added)
        in_order_of_files = (options.scheme or scheme).names
        stored = StoredScheme(scheme, in_order_of_files, stored.origin, added)
        source = stored.open(path, options) or source
    if source.scheme.names != scheme.names:
        raise StudioError(f"{source.path}: the file names its points, and those names stay")
    remember(path, source, options)
    with draft.journal.mutex:
        if stored:
            draft.tables.conventions.follow_scheme(old.scheme, new_names)
            stored.store(draft.tables.marks)
            new_names = {}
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
