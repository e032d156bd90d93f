"""Giving records the text that they had, where an edit takes them back to an earlier state.

So a removed record returns with all its fields and to its place, and a number as it was spelled.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import groupby

from landmark_studio.formats.excerpts import BOX, Excerpt, taken_back
from landmark_studio.formats.source import Rewrite, Source
from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.differences import changed
from landmark_studio.labels.merge import ROUNDING
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, tracked
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal.saves import SavedRecord, Saves
from landmark_studio.workspace.save.image_saves import Job, change_of

_MOST_RETRIED = 50  # images, each of which costs a pass over the file
_ONLY_POINTS = "{}: a removed record cannot be put back whole, so only its points are written."

_PieceName = tuple[str, int, str]  # image, key and the piece's own name


@dataclass
class _Wish:
    """The text that one image's records are to have."""

    job: Job
    kept: dict[int, Excerpt | None] = field(default_factory=dict)  # by place
    returning: dict[int, Excerpt] = field(default_factory=dict)  # by key
    digests: dict[int, int] = field(default_factory=dict)  # by key, of the records that stay

    @property
    def rewrite(self) -> Rewrite:
        return Rewrite(self.job.image, self.kept, list(self.returning.values()))


def with_earlier_text(draft: Draft, jobs: Sequence[Job], progress: Progress) -> Source:
    """The source with that text in place, in memory. Sets `rewritten` of the jobs concerned."""
    source, gaps = draft.view.source, _Gaps(draft.store.saves)
    found = (_wish(draft, job, gaps) for job in tracked(jobs, "Looking up earlier text", progress))
    wishes = [wish for wish in found if wish.kept or wish.returning]
    while wishes:
        rewritten, results = _attempt(source, wishes)
        if rewritten is None and 1 < len(wishes) <= _MOST_RETRIED:
            alone = [_attempt(source, [wish])[1][0] for wish in wishes]
            results = alone if None in alone else results
        if rewritten is not None and None not in results:
            for wish, instances in zip(wishes, results, strict=True):
                wish.job.rewritten = instances
            return rewritten
        for wish, instances in zip(wishes, results, strict=True):
            if instances is None and wish.returning:
                wish.job.notes.append(_ONLY_POINTS.format(wish.job.image))
        wishes = [wish for wish, result in zip(wishes, results, strict=True) if result is not None]
    return source


def _wish(draft: Draft, job: Job, gaps: "_Gaps") -> _Wish:
    store, source, image, wish = draft.store, draft.view.source, job.image, _Wish(job)
    saved, known = store.saves.keys_saved(image), None
    refused = cache(lambda: _refused(source, job))
    places = {one.key: place for place, one in enumerate(job.stored)}
    for key, _, old, new in job.edits.values():
        if new is None:
            continue
        present = old
        if old is None and (text := store.records.excerpt(image, key)):
            known = known or store.records.instances(image)
            job.excerpts[key], present = text, known[key]
        if present is None and key in saved and source.extras:  # release 0.1.0 removed it
            job.notes.append(_ONLY_POINTS.format(image))
        if present is None or key not in job.excerpts:
            continue
        history = store.saves.history(image, key) if key in saved else []
        try:
            now = source.adapted(image, job.excerpts[key])
            text = now
            for each in reversed(history[_version(history, present, new) :]):
                if each.before and each.after:
                    before, after = (source.adapted(image, e) for e in (each.before, each.after))
                    text = taken_back(text, before, after)
        except StudioError:
            continue
        if old is None:
            wish.returning[key] = gaps.placed(image, key, text, text.pieces)
        elif text != now and key not in refused():
            gone = [name for name in text.pieces if name not in now.pieces]
            wish.kept[places[key]] = gaps.placed(image, key, text, gone)
    if wish.returning:  # it may need the id or the place of one that goes
        wish.kept |= {places[key]: None for key, edit in job.edits.items() if edit.new is None}
    if wish.kept or wish.returning:
        for place, (key, _, digest, _) in enumerate(draft.reading(image).roster):
            if place not in wish.kept:
                wish.digests[key] = digest
            elif text := wish.kept[place]:
                wish.digests[key] = text.digest
    return wish


def _refused(source: Source, job: Job) -> set[int]:
    """What the format cannot hold must stay as the file has it now, not as it once had it."""
    labels = {key: edit.new for key, edit in job.edits.items()}
    change, sentences = source.fit(change_of(job.image, job.stored, labels))
    held = (one for one in change.kept if sentences and one and one.key in labels)
    return {one.key for one in held if changed(one, labels[one.key] or one, ROUNDING).any()}


def _version(history: Sequence[SavedRecord], present: Instance, wanted: Instance) -> int:
    """The save before which the record was most as `wanted`; past the last if none is of use."""
    moving = changed(present, wanted)
    best = (0, 0), len(history)
    for number, record in reversed(list(enumerate(history))):
        if record.old is not None and record.before is not None:
            differing = changed(record.old, wanted)
            score = int((moving & ~differing).sum()), -int(differing.sum())
            if score[0] and score >= best[0]:
                best = score, number
    return best[1]


def _attempt(
    source: Source, wishes: Sequence[_Wish]
) -> tuple[Source | None, list[Instances | None]]:
    """For each wish the image's instances, or None if it does not read back as was meant."""
    try:
        rewritten, digests = source.rewritten([wish.rewrite for wish in wishes])
    except StudioError:
        return None, [None] * len(wishes)
    return rewritten, [_read(rewritten, *each) for each in zip(wishes, digests, strict=True)]


def _read(source: Source, wish: _Wish, returned: Sequence[int]) -> Instances | None:
    keys = defaultdict(list)
    for key, digest in [*wish.digests.items(), *zip(wish.returning, returned, strict=True)]:
        keys[digest].append(key)
    try:
        read = source.read_stored(wish.job.image)
        instances = tuple(replace(each.instance, key=keys[each.digest].pop(0)) for each in read)
    except (StudioError, IndexError):
        return None
    return None if any(keys.values()) else instances


class _Gaps:
    """Where the pieces stood that saves have taken out of the files.

    A piece's *rank* is the place that it would have if all those pieces were still there. Unlike
    its place, that does not change as others go and return.
    """

    def __init__(self, saves: Saves) -> None:
        self._saves = saves
        self._sorted: dict[str, list[int]] = {}

    def placed(self, image: str, key: int, text: Excerpt, names: Iterable[str]) -> Excerpt:
        """With the places at which the pieces of these `names` are to be inserted now."""
        pieces = dict(text.pieces)
        for name in names:
            holder = _holder(image, text)
            if (rank := self._ranks[holder].get((image, key, name))) is not None:
                if holder not in self._sorted:
                    self._sorted[holder] = sorted(self._ranks[holder].values())
                ranks = self._sorted[holder]
                earlier = bisect_left(ranks, rank)
                pieces[name] = pieces[name]._replace(place=rank - earlier + earlier / len(ranks))
        return replace(text, pieces=pieces)

    @cached_property
    def _ranks(self) -> dict[str, dict[_PieceName, int]]:
        ranks: dict[str, dict[_PieceName, int]] = defaultdict(dict)
        for _, moves in groupby(self._saves.moves(), key=lambda move: move[0]):
            places: dict[str, list[int]] = {}  # of the gaps before this save
            for _, image, (key, old, _, _, before, after) in moves:
                holder = _holder(image, before or after)
                if holder not in places:
                    places[holder] = [r - n for n, r in enumerate(sorted(ranks[holder].values()))]
                had = before.pieces if before and old is not None else {}
                has = after.pieces if after else {}
                for name in had.keys() - has.keys() - {BOX}:
                    place = int(had[name].place)
                    ranks[holder][image, key, name] = place + bisect_right(places[holder], place)
                for name in has.keys() - had.keys():
                    ranks[holder].pop((image, key, name), None)
        return ranks


def _holder(image: str, text: Excerpt | None) -> str:
    return image if text and text.holder else ""
