"""Merging one image of another copy: pairing its instances with ours, and then its notes."""

from collections.abc import Sequence
from dataclasses import replace

from landmark_studio.analysis.opinions.pairing import pair_instances
from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.copies import (
    InstanceMerge,
    Link,
    Rounding,
    carried_over,
    compare_instance,
    merge_instance,
)
from landmark_studio.labels.differences import with_points_from
from landmark_studio.labels.notes import NO_NOTE, Note, Notes, merge_notes
from landmark_studio.tasks.sharing.other_copy import OtherCopy, TheirImage, rounding_of
from landmark_studio.tasks.sharing.pairing import added_twice, successors
from landmark_studio.tasks.sharing.plan import ImageMerge
from landmark_studio.tasks.sharing.start import Start
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.notes import notes_on


def merge_image(workspace: Workspace, other: OtherCopy, theirs: TheirImage) -> ImageMerge:
    merger = _ImageMerger(workspace, other, theirs)
    if theirs.start is None:
        merger.compare()
    else:
        merger.merge(theirs.start)
    return merger.result()


class _ImageMerger:
    def __init__(self, workspace: Workspace, other: OtherCopy, theirs: TheirImage) -> None:
        self._source = workspace.source
        self._other = other
        self._theirs = theirs
        self._image = theirs.image
        self._mine = workspace.instances(theirs.image)
        self._my_notes = notes_on(workspace, theirs.image)
        self._rounding = Rounding(rounding_of(workspace.source, theirs.image), theirs.rounding)
        self._merges: list[InstanceMerge] = []
        self._links: list[Link] = []  # of the next start
        self._my_keys: dict[int | None, int] = {}  # by theirs

    def merge(self, start: Start) -> None:
        """Merge three ways: first the instances of the start, then those that they added."""
        is_mine_single = self._source.instance_limit == 1
        is_theirs_single = self._other.rule.by_image
        mine = successors([link.mine for link in start.links], self._mine, is_mine_single)
        theirs = successors(
            [link.theirs for link in start.links], self._theirs.instances, is_theirs_single
        )
        theirs = list(map(self._as_successor, start.links, theirs, strict=True))
        for link, own, other in zip(start.links, mine, theirs, strict=True):
            if own is not None:
                link = link._replace(mine=replace(link.mine, key=own.key))
            self._my_keys[link.theirs.key] = link.mine.key
            edited = None
            if other is not None:
                edited = carried_over(link, other, self._rounding)
                self._link(edited, other)
            self._merges.append(merge_instance(self._image, link.mine, own, edited, self._rounding))

        new = _others(self._theirs.instances, theirs)
        twins = added_twice(_others(self._mine, mine), new, is_mine_single)
        for other in new:
            own = twins.get(other.key)
            added = self._as_mine(other, own)
            self._link(added, other)
            self._merges.append(merge_instance(self._image, None, own, added, self._rounding))

    def compare(self) -> None:
        """Without a common start, make a conflict of every difference."""
        theirs = self._theirs.instances
        if not theirs:
            return
        placed = [own for own in self._mine if own.present.any()]
        indices = pair_instances(placed, theirs, self._other.rule)
        partners = [None if index is None else theirs[index] for index in indices]
        pairs: list[tuple[Instance | None, Instance | None]] = [*zip(placed, partners, strict=True)]
        pairs += [(None, other) for other in _others(theirs, partners)]
        for own, other in pairs:
            if other is not None:
                their_key = other.key
                other = self._as_mine(other if own is None else self._comparable(other, own), own)
                self._my_keys[their_key] = other.key
            elif own is None or not own.confirmed().present.any():
                continue
            self._merges.append(compare_instance(self._image, own, other, self._rounding))

    def result(self) -> ImageMerge:
        start = self._theirs.start
        base = self._by_my_keys(start.notes if start else {})
        theirs = self._by_my_keys(self._theirs.notes)
        notes = {}
        for key in self._my_notes | theirs:
            versions = (each.get(key, NO_NOTE) for each in (base, self._my_notes, theirs))
            if (note := merge_notes(*versions)) != NO_NOTE:
                notes[key] = note
        next_start = start and Start(tuple(self._links), self._theirs.notes)
        return ImageMerge(self._image, self._mine, self._merges, self._my_notes, notes, next_start)

    def _as_successor(self, link: Link, theirs: Instance | None) -> Instance | None:
        """Fit their instance to my files, if they have made it another individual."""
        if theirs is None or theirs.track == link.theirs.track or self._source.changes_tracks:
            return theirs
        if self._source.holds_tracks:
            return None  # my record keeps its individual, so theirs counts as removed and added
        return replace(theirs, track=link.theirs.track)

    def _link(self, mine: Instance, theirs: Instance) -> None:
        self._links.append(Link(mine, theirs))
        self._my_keys[theirs.key] = mine.key

    def _as_mine(self, theirs: Instance, own: Instance | None) -> Instance:
        """Give their instance the identity of my own, or else a new key."""
        if own is not None:
            return replace(theirs, key=own.key, track=own.track)
        track = theirs.track if self._source.holds_tracks else None
        return Instance.of(
            theirs.points, theirs.states, theirs.authors, track=track, specimen=theirs.specimen
        )

    def _comparable(self, theirs: Instance, own: Instance) -> Instance:
        """Let their instance agree with mine in all that their labels cannot say."""
        label = own.confirmed()
        theirs = with_points_from(theirs, list(self._other.lacking), label)
        if self._other.compares_states:
            return theirs
        shared = theirs.present & label.present
        return theirs.marked(shared, label.states[shared])

    def _by_my_keys(self, notes: Notes) -> dict[int | None, Note]:
        return {self._my_keys.get(key, key): note for key, note in notes.items()}


def _others(instances: Instances, paired: Sequence[Instance | None]) -> list[Instance]:
    """Return those instances with points that are not among the `paired` ones."""
    keys = {instance.key for instance in paired if instance is not None}
    return [each for each in instances if each.key not in keys and each.present.any()]
