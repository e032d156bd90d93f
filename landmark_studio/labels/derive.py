"""Deriving one scheme from another, by picking some of its points and taking means of others."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels.dataset import Dataset
from landmark_studio.labels.instance import Instance, Points
from landmark_studio.labels.scheme import Pair, Scheme, builtin_schemes
from landmark_studio.labels.starter_recipes import starter_recipes
from landmark_studio.support.errors import StudioError

type Recipes = Mapping[str, tuple[str, ...]]
"""For the name of each derived point, the names of the points whose mean it is."""

type Part = tuple[int, ...]
"""The indices of the points whose mean is one derived point."""

_LIDS = ("upper_lid_outer", "upper_lid_inner", "lower_lid_inner", "lower_lid_outer")
STANDARD_RECIPES: Recipes = {
    "mouth_centre": (
        "right_mouth_corner",
        "left_mouth_corner",
        "upper_lip_top",
        "lower_lip_bottom",
    ),
    "right_pupil": tuple(f"right_{lid}" for lid in _LIDS),
    "left_pupil": tuple(f"left_{lid}" for lid in _LIDS),
}


@dataclass(frozen=True)
class Derivation:
    """A conversion of labels from the scheme `source` to `scheme`.

    Each point of `scheme` is the mean of the points of `source` that `parts` lists for it, or
    their weighted sum if `weights` has an entry for it.
    """

    source: Scheme
    scheme: Scheme
    parts: tuple[Part, ...]
    weights: Mapping[str, tuple[float, ...]] = field(default_factory=dict, hash=False)  # by name

    @classmethod
    def identity(cls, scheme: Scheme) -> Derivation:
        """Return the conversion that changes nothing."""
        return cls(scheme, scheme, tuple((index,) for index in range(len(scheme))))

    @property
    def recipes(self) -> Recipes:
        """The same as `parts`, with names in place of indices."""
        return {
            name: tuple(self.source.names[index] for index in part)
            for name, part in zip(self.scheme.names, self.parts, strict=True)
        }

    @property
    def keeps_points(self) -> bool:
        """Whether at most the names change."""
        return self.parts == Derivation.identity(self.source).parts

    def points(self, points: NDArray) -> Points:
        """Convert positions from (..., len(source), 2) to (..., len(scheme), 2).

        A mean is NaN if any of its points is.
        """
        if self.keeps_points:
            return np.array(points, np.float64)
        means = [
            np.average(points[..., part, :], axis=-2, weights=self.weights.get(name))
            for name, part in zip(self.scheme.names, self.parts, strict=True)
        ]
        return np.stack(means, axis=-2)

    def source_points(self, points: Points) -> Points:
        """Convert one shape back to `source`. Points that only go into a mean come out as NaN."""
        restored = np.full((len(self.source), 2), np.nan)
        for point, part in zip(points, self.parts, strict=True):
            if len(part) == 1:
                restored[part] = point
        return restored

    def instance(self, instance: Instance) -> Instance:
        """Convert an instance. A mean is only as visible as the least visible of its points."""
        states = [instance.states[list(part)].min() for part in self.parts]
        authors = [instance.authors[list(part)].max() for part in self.parts]
        return Instance.of(self.points(instance.points), states, authors, instance.key)

    def dataset(self, dataset: Dataset) -> Dataset:
        """Convert every instance of a data set."""
        if self == Derivation.identity(dataset.scheme):
            return dataset
        samples = [
            replace(sample, instances=tuple(map(self.instance, sample.instances)))
            for sample in dataset.samples
        ]
        return Dataset(self.scheme, samples)


def select_points(source: Scheme, text: str | None) -> Derivation:
    """Return the conversion to the points that `text` lists, or without a text to all of them.

    `text` is the name of a built-in scheme, such as `paper-4`, or a list with commas of point
    names, group names and means, such as `eyes,nose_tip,mouth=upper_lip_top+lower_lip_bottom`.
    """
    if not text or not text.strip():
        return Derivation.identity(source)
    if builtin := builtin_schemes().get(text.strip().lower()):
        parts = tuple(_require_part(source, name) for name in builtin.names)
        return Derivation(source, builtin, parts)
    chosen: dict[str, Part] = {}
    for entry in filter(None, map(str.strip, text.split(","))):
        name, equals_sign, terms = map(str.strip, entry.partition("="))
        if equals_sign:
            chosen[name] = ()
            for term in terms.split("+"):
                chosen[name] += _require_part(source, term.strip())
        elif name in source.groups and name not in source.names:
            chosen |= {source.names[index]: (index,) for index in source.groups[name]}
        else:
            chosen[name] = _require_part(source, name)
    if not chosen or "" in chosen:
        raise StudioError(f"{text!r}: expected point names, group names or NAME=A+B")
    return _derivation(source, chosen)


def pick_points(source: Scheme, names: Collection[str]) -> Derivation:
    """Return the conversion to those of a scheme's points that have these names."""
    chosen = {name: (index,) for index, name in enumerate(source.names) if name in names}
    return (
        Derivation.identity(source) if len(chosen) == len(source) else _derivation(source, chosen)
    )


def match_schemes(labels: Derivation, other: Scheme) -> tuple[Derivation, Derivation]:
    """Find the points that the chosen labels and another scheme share, so as to compare them.

    Returns the conversions to those points from the labels' own scheme, and from `other`.
    Points are matched by name. A point that one side lacks is derived there where a recipe is
    known. Unnamed points are matched in order to a scheme with as many.
    """
    source = labels.source
    is_either_unnamed = other.is_numbered or source.is_numbered
    is_reordered = other.names != source.names and set(other.names) == set(source.names)
    if is_either_unnamed and len(other) == len(source) and not is_reordered:
        return labels, replace(labels, source=other)
    ours = dict(zip(labels.scheme.names, labels.parts, strict=True))
    if labels == Derivation.identity(source):
        ours |= _find_parts(source, other.names, STANDARD_RECIPES)
    own_recipes = {name: terms for name, terms in labels.recipes.items() if terms != (name,)}
    theirs = _find_parts(other, ours, {**STANDARD_RECIPES, **own_recipes})
    weights = {}
    for name, recipe in (
        starter_recipes(other, source) or starter_recipes(other, labels.scheme)
    ).items():
        if name in ours and name not in theirs and name not in own_recipes:
            theirs[name] = tuple(map(other.names.index, recipe))
            weights[name] = tuple(recipe.values())
    theirs = {name: theirs[name] for name in ours if name in theirs}
    # Numbers are names too where they were reordered, or where named points were added to them,
    # as a TPS file's curves are.
    shorter, longer = sorted([source.names, other.names], key=len)
    added = set(longer) - set(shorter)
    is_extended = set(shorter) <= set(longer) and not any(map(str.isdecimal, added))
    if not theirs or (is_either_unnamed and not is_extended):
        if other.names != labels.scheme.names:
            raise StudioError(
                f"The labels ({source.title}) and the predictions ({other.title}) "
                "have no point names in common"
            )
        return labels, Derivation(other, labels.scheme, Derivation.identity(other).parts)
    if tuple(theirs) != labels.scheme.names:
        labels = _derivation(source, {name: ours[name] for name in theirs})
    return labels, Derivation(other, labels.scheme, tuple(theirs.values()), weights)


def _find_part(scheme: Scheme, name: str, recipes: Recipes) -> Part:
    """Return the indices whose mean is the point `name`, or none if the scheme cannot give it."""
    for terms in ((name,), recipes.get(name, ())):
        if all(term in scheme.names for term in terms):
            return tuple(map(scheme.names.index, terms))
    return ()


def _find_parts(scheme: Scheme, names: Iterable[str], recipes: Recipes) -> dict[str, Part]:
    """Return the parts of those of the named points that the scheme can give."""
    parts = {name: _find_part(scheme, name, recipes) for name in names}
    return {name: part for name, part in parts.items() if part}


def _require_part(scheme: Scheme, name: str) -> Part:
    if part := _find_part(scheme, name, STANDARD_RECIPES):
        return part
    from difflib import get_close_matches  # kept off the launch path

    close = get_close_matches(name, [*scheme.names, *scheme.groups, *builtin_schemes()], 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    raise StudioError(f"The scheme {scheme.title} has no point {name!r}{hint}")


def _derivation(source: Scheme, chosen: Mapping[str, Part]) -> Derivation:
    """Make a scheme of the chosen points, with the edges, mirror pairs and groups among them."""
    parts = tuple(chosen.values())
    new_index = {frozenset(part): index for index, part in enumerate(parts)}

    def carried_over(*pairs: Pair) -> tuple[Pair, ...]:
        ends = [(frozenset([a]), frozenset([b])) for a, b in pairs]
        return tuple(
            (new_index[a], new_index[b]) for a, b in ends if a in new_index and b in new_index
        )

    flip = source.mirrored_order()
    partners = [new_index.get(frozenset(flip[list(part)].tolist())) for part in parts]
    mirror = tuple((a, b) for a, b in enumerate(partners) if b is not None and a < b)
    if None in partners:  # a point without its partner would be taught its mirror image as itself
        mirror = ()
    groups = {}
    for name, members in source.groups.items():
        inside = tuple(index for index, part in enumerate(parts) if set(part) <= set(members))
        if 0 < len(inside) < len(parts):
            groups[name] = inside
    rulers = carried_over(source.ruler) if source.ruler else ()
    scheme = Scheme(
        title=f"{len(parts)} points of {source.title}",
        names=tuple(chosen),
        edges=carried_over(*source.edges),
        mirror=mirror,
        ruler=rulers[0] if rulers else None,
        groups=groups,
    )
    return Derivation(source, scheme, parts)
