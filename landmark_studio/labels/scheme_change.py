"""A change to the scheme of a set that has labels, built up step by step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from landmark_studio.labels.scheme import Pair, Scheme, side_pairs
from landmark_studio.labels.scheme_text import MOST_POINTS
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted, listed

NEW = -1
"""The old index of a landmark that a change adds."""

_FEWEST_POINTS = 2
_FEWEST_OUTLINE_POINTS = 3
_LONGEST_NAME = 100
_MOST_NAMES_LISTED = 6


@dataclass(frozen=True)
class SchemeChange:
    """An old scheme, a new one, and which landmark of the old each of the new is.

    Begin with `SchemeChange.of(scheme)`. Each method returns a copy with one more step, takes
    landmarks by the names that they have by then, and raises `StudioError` for a step that makes
    no sense. Edges, mirror pairs, groups and contours follow their landmarks.
    """

    old: Scheme
    new: Scheme
    order: tuple[int, ...]  # for each new landmark its index in `old`, or `NEW`

    @classmethod
    def of(cls, scheme: Scheme) -> SchemeChange:
        """Return the change that leaves a scheme as it is."""
        return cls(scheme, scheme, tuple(range(len(scheme))))

    # What it does

    @cached_property
    def new_index(self) -> dict[int, int]:
        """For the old index of each landmark that stays, its new one."""
        return {old: new for new, old in enumerate(self.order) if old != NEW}

    @cached_property
    def added(self) -> list[str]:
        return [name for name, old in zip(self.new.names, self.order, strict=True) if old == NEW]

    @cached_property
    def removed(self) -> list[str]:
        return [name for old, name in enumerate(self.old.names) if old not in self.new_index]

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The new name for each old one that changes."""
        names = ((self.old.names[old], self.new.names[new]) for old, new in self.new_index.items())
        return {old: new for old, new in names if old != new}

    @cached_property
    def reorders(self) -> bool:
        """Whether the landmarks that stay come in another order."""
        return list(self.new_index) != sorted(self.new_index)

    @cached_property
    def moves_points(self) -> bool:
        """Whether a list of points is another list afterwards, whatever they are called."""
        return self.order != tuple(range(len(self.old)))

    @cached_property
    def carried(self) -> Scheme:
        """What `new` would be if only the landmarks had been edited, and not how they relate."""
        return _rearranged(self.old, self.new.names, self.order)

    def carry[T](self, values: Sequence[T]) -> list[T]:
        """Rearrange a setting that has a value for each landmark. A new one gets the last's."""
        return [values[-1] if old == NEW else values[old] for old in self.order]

    def sentences(self) -> list[str]:
        """Describe the change. There is no sentence if it changes nothing."""
        sentences = []
        if self.added:
            sentences.append(f"Add {_listed(self.added)}.")
        if self.removed:
            sentences.append(f"Remove {_listed(self.removed)}.")
        if self.renamed:
            sentences.append(f"Rename {_listed([' to '.join(p) for p in self.renamed.items()])}.")
        if self.reorders:
            sentences.append(f"Reorder to {_listed(self.new.names)}.")
        sentences += _pair_sentences("edge", self.carried.edges, self.new.edges)
        sentences += _pair_sentences("mirror pair", self.carried.mirror, self.new.mirror)
        for name in {**self.carried.contours, **self.new.contours}:
            if name not in self.new.contours:
                sentences.append(f"Remove the contour {name}.")
            elif self.new.contours[name] != self.carried.contours.get(name):
                points = counted(len(set(self.new.contours[name])), "point")
                sentences.append(f"Make {points} the contour {name}.")
        return sentences

    # Landmarks

    def add(self, *names: str) -> SchemeChange:
        """Add landmarks at the end. Names that differ only in left and right become a pair."""
        change = self._with_landmarks(
            [*self.new.names, *map(_checked, names)], [*range(len(self.new)), *[NEW] * len(names)]
        )
        paired = {index for pair in change.new.mirror for index in pair}
        pairs = [
            pair
            for pair in side_pairs(change.new.names)
            if max(pair) >= len(self.new) and paired.isdisjoint(pair)
        ]
        return change._with(mirror=(*change.new.mirror, *pairs))

    def add_outline(self, name: str, count: int, *, closed: bool = False) -> SchemeChange:
        """Add `count` landmarks, called NAME_1 and so on, as a contour with edges along it."""
        if not _FEWEST_OUTLINE_POINTS <= count <= MOST_POINTS:
            raise StudioError(f"An outline has {_FEWEST_OUTLINE_POINTS} to {MOST_POINTS} points")
        if _checked(name) in self.new.contours:
            raise StudioError(f"There is a contour {name!r} already")
        names = [f"{name}_{number:0{len(str(count))}}" for number in range(1, count + 1)]
        run = [*names, names[0]] if closed else names
        change = self.add(*names).set_contour(name, run)
        edges = pairwise(change.new.contours[name])
        return change._with(edges=(*change.new.edges, *edges))

    def remove(self, *names: str) -> SchemeChange:
        gone = set(map(self.index, names))
        kept = [index for index in range(len(self.new)) if index not in gone]
        return self._with_landmarks([self.new.names[index] for index in kept], kept)

    def rename(self, names: Mapping[str, str]) -> SchemeChange:
        """Rename landmarks, all at once, so that two can exchange their names."""
        new_names = list(self.new.names)
        for old, new in names.items():
            new_names[self.index(old)] = _checked(new)
        return self._with_landmarks(new_names, range(len(new_names)))

    def reorder(self, names: Sequence[str]) -> SchemeChange:
        """Put the landmarks in this order, which must list each of them once."""
        order = list(map(self.index, names))
        for index, name in enumerate(self.new.names):
            if order.count(index) != 1:
                fault = "has it twice" if index in order else "lacks it"
                raise StudioError(f"The order must list {name!r} once, but {fault}")
        return self._with_landmarks([self.new.names[index] for index in order], order)

    def index(self, name: str) -> int:
        """Return where a landmark stands by now."""
        if name not in self.new.names:
            raise StudioError(f"There is no landmark {name!r}, only {_listed(self.new.names)}")
        return self.new.names.index(name)

    # How they relate

    def set_edge(self, one: str, other: str, is_set: bool = True) -> SchemeChange:
        """Draw a line between two landmarks, or take it away."""
        pair = self._pair(one, other)
        edges = tuple(edge for edge in self.new.edges if set(edge) != set(pair))
        if is_set and edges != self.new.edges:
            return self
        return self._with(edges=(*edges, pair) if is_set else edges)

    def set_mirror(self, one: str, other: str, is_set: bool = True) -> SchemeChange:
        """Make two landmarks a mirror pair, in place of any that they were in, or part them."""
        pair = self._pair(one, other)
        others = tuple(each for each in self.new.mirror if set(each) != set(pair))
        if not is_set:
            return self._with(mirror=others)
        if others != self.new.mirror:
            return self
        return self._with(mirror=(*(each for each in others if not set(each) & set(pair)), pair))

    def set_contour(self, name: str, landmarks: Sequence[str]) -> SchemeChange:
        """Name a run of landmarks a contour. A closed one ends with its first again."""
        run = tuple(map(self.index, landmarks))
        distinct = run[:-1] if _is_closed(run) else run
        if len(distinct) < _FEWEST_POINTS or len(set(distinct)) < len(distinct):
            raise StudioError(f"The contour {name!r} needs two or more landmarks, each once")
        return self._with(contours={**self.new.contours, _checked(name): run})

    def remove_contour(self, name: str) -> SchemeChange:
        """Let a run of landmarks no longer be a contour. The landmarks stay."""
        if name not in self.new.contours:
            raise StudioError(f"There is no contour {name!r}")
        contours = dict(self.new.contours)
        del contours[name]
        return self._with(contours=contours)

    def rename_contour(self, old: str, new: str) -> SchemeChange:
        if new in self.new.contours:
            raise StudioError(f"There is a contour {new!r} already")
        change = self.remove_contour(old)
        return change.set_contour(new, [self.new.names[index] for index in self.new.contours[old]])

    def _pair(self, one: str, other: str) -> Pair:
        if one == other:
            raise StudioError(f"{one!r} cannot be paired with itself")
        return self.index(one), self.index(other)

    def _with(self, **fields: object) -> SchemeChange:
        return replace(self, new=replace(self.new, **fields))  # type: ignore[arg-type]

    def _with_landmarks(self, names: Sequence[str], order: Sequence[int]) -> SchemeChange:
        """`order` refers to the landmarks as they are by now."""
        if not min(_FEWEST_POINTS, len(self.new)) <= len(names) <= max(MOST_POINTS, len(self.new)):
            raise StudioError(f"A scheme has {_FEWEST_POINTS} to {MOST_POINTS} landmarks")
        from_old = tuple(NEW if index == NEW else self.order[index] for index in order)
        return SchemeChange(self.old, _rearranged(self.new, names, order), from_old)


def with_only(scheme: Scheme, names: Sequence[str]) -> Scheme:
    """Return the part of a scheme that has these landmarks, in this order."""
    return _rearranged(scheme, names, [scheme.names.index(name) for name in names])


def _rearranged(scheme: Scheme, names: Sequence[str], order: Sequence[int]) -> Scheme:
    new = {old: index for index, old in enumerate(order) if old != NEW}

    def kept(indices: Iterable[int]) -> tuple[int, ...]:
        return tuple(new[index] for index in indices if index in new)

    def kept_pairs(pairs: Iterable[Pair]) -> list[Pair]:
        return [(new[a], new[b]) for a, b in pairs if a in new and b in new]

    edges = kept_pairs(scheme.edges)
    contours = {}
    for name, old_run in scheme.contours.items():
        run = tuple(dict.fromkeys(kept(old_run)))
        if len(run) >= _FEWEST_POINTS:
            is_closed = _is_closed(old_run) and len(run) > _FEWEST_POINTS
            contours[name] = (*run, run[0]) if is_closed else run
            if _as_set(pairwise(old_run)) <= _as_set(scheme.edges):  # it is drawn without a gap
                drawn = _as_set(edges)
                edges += [pair for pair in pairwise(contours[name]) if frozenset(pair) not in drawn]
    return Scheme(
        scheme.title if tuple(names) == scheme.names else f"{len(names)} points",
        tuple(names),
        tuple(edges),
        tuple(kept_pairs(scheme.mirror)),
        next(iter(kept_pairs([scheme.ruler] if scheme.ruler else [])), None),
        {name: kept(members) for name, members in scheme.groups.items() if kept(members)},
        contours,
    )


def _is_closed(run: Sequence[int]) -> bool:
    return len(run) > _FEWEST_OUTLINE_POINTS and run[0] == run[-1]


def _as_set(pairs: Iterable[Pair]) -> set[frozenset[int]]:
    return set(map(frozenset, pairs))


def _pair_sentences(noun: str, old: Iterable[Pair], new: Iterable[Pair]) -> list[str]:
    before = _as_set(old)
    after = _as_set(new)
    differences = {"Add": after - before, "Remove": before - after}
    return [f"{verb} {counted(len(each), noun)}." for verb, each in differences.items() if each]


def _checked(name: str) -> str:
    if not name or name != name.strip() or not name.isprintable() or len(name) > _LONGEST_NAME:
        rule = f"1 to {_LONGEST_NAME} printable characters, without space around them"
        raise StudioError(f"{name[:_LONGEST_NAME]!r} cannot be a name, which has {rule}")
    return name


def _listed(names: Sequence[str]) -> str:
    return listed(names, _MOST_NAMES_LISTED)
