"""One scheme made from another: a subset of its points, and means of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels.dataset import Dataset
from landmark_studio.labels.instance import Instance, Points
from landmark_studio.labels.scheme import Pair, Scheme, builtin_schemes
from landmark_studio.support.errors import StudioError

Recipes = Mapping[str, tuple[str, ...]]
"""Each point by name, and the points whose mean it is."""

_LIDS = ("upper_lid_outer", "upper_lid_inner", "lower_lid_inner", "lower_lid_outer")
USUAL_RECIPES: Recipes = {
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
    """Each point of `scheme` is the mean of the points of `source` that `parts` lists for it."""

    source: Scheme
    scheme: Scheme
    parts: tuple[tuple[int, ...], ...]

    @classmethod
    def identity(cls, scheme: Scheme) -> Derivation:
        return cls(scheme, scheme, tuple((index,) for index in range(len(scheme))))

    @property
    def recipes(self) -> Recipes:
        return {
            name: tuple(self.source.names[index] for index in part)
            for name, part in zip(self.scheme.names, self.parts, strict=True)
        }

    def points(self, points: NDArray) -> Points:
        """(..., len(source), 2) to (..., len(scheme), 2). A mean lacks what any part lacks."""
        return np.stack([points[..., part, :].mean(axis=-2) for part in self.parts], axis=-2)

    def instance(self, instance: Instance) -> Instance:
        states = [instance.states[list(part)].min() for part in self.parts]
        authors = [instance.authors[list(part)].max() for part in self.parts]
        return Instance.of(self.points(instance.points), states, authors, instance.key)

    def dataset(self, dataset: Dataset) -> Dataset:
        if self == Derivation.identity(dataset.scheme):
            return dataset
        samples = [
            replace(sample, instances=tuple(map(self.instance, sample.instances)))
            for sample in dataset.samples
        ]
        return Dataset(self.scheme, samples)


def select_points(source: Scheme, text: str | None) -> Derivation:
    """The points that `text` lists, or all of them.

    `text` is the name of a built-in scheme, such as `paper-4`, or a list with commas of point
    names, group names and means, such as `eyes,nose_tip,mouth=upper_lip_top+lower_lip_bottom`.
    """
    if not text or not text.strip():
        return Derivation.identity(source)
    if builtin := builtin_schemes().get(text.strip().lower()):
        parts = tuple(_required(source, name) for name in builtin.names)
        return Derivation(source, builtin, parts)
    chosen: dict[str, tuple[int, ...]] = {}
    for entry in filter(None, map(str.strip, text.split(","))):
        name, is_mean, terms = map(str.strip, entry.partition("="))
        if is_mean:
            chosen[name] = sum((_required(source, term.strip()) for term in terms.split("+")), ())
        elif name in source.groups and name not in source.names:
            chosen |= {source.names[index]: (index,) for index in source.groups[name]}
        else:
            chosen[name] = _required(source, name)
    if not chosen or "" in chosen:
        raise StudioError(f"{text!r}: expected point names, group names or NAME=A+B")
    return _derivation(source, chosen)


def match_schemes(labels: Derivation, other: Scheme) -> tuple[Derivation, Derivation]:
    """The points that chosen labels and another scheme share, derived from either side.

    Points are matched by name. A point that one side lacks is derived there where a recipe is
    known. Unnamed points are matched in order to a scheme with as many.
    """
    source = labels.source
    if len(other) == len(source) and (_is_unnamed(other) or _is_unnamed(source)):
        return labels, replace(labels, source=other)
    ours = dict(zip(labels.scheme.names, labels.parts, strict=True))
    if labels == Derivation.identity(source):
        ours |= {name: part for name in other.names if (part := _find(source, name))}
    recipes = {**USUAL_RECIPES, **{n: r for n, r in labels.recipes.items() if r != (n,)}}
    theirs = {name: part for name in ours if (part := _find(other, name, recipes))}
    if not theirs or _is_unnamed(other) or _is_unnamed(source):
        if other.names != labels.scheme.names:
            raise StudioError(
                f"The labels ({source.title}) and the predictions ({other.title}) "
                "have no point names in common"
            )
        return labels, Derivation(other, labels.scheme, Derivation.identity(other).parts)
    if tuple(theirs) != labels.scheme.names:
        labels = _derivation(source, {name: ours[name] for name in theirs})
    return labels, Derivation(other, labels.scheme, tuple(theirs.values()))


def _is_unnamed(scheme: Scheme) -> bool:
    return scheme.names == Scheme.numbered(len(scheme)).names


def _find(scheme: Scheme, name: str, recipes: Recipes = USUAL_RECIPES) -> tuple[int, ...]:
    """The indices whose mean is the point `name`; none if the scheme cannot give it."""
    for terms in ((name,), recipes.get(name, ())):
        if all(term in scheme.names for term in terms):
            return tuple(map(scheme.names.index, terms))
    return ()


def _required(scheme: Scheme, name: str) -> tuple[int, ...]:
    if part := _find(scheme, name):
        return part
    close = get_close_matches(name, [*scheme.names, *scheme.groups, *builtin_schemes()], 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    raise StudioError(f"The scheme {scheme.title} has no point {name!r}{hint}")


def _derivation(source: Scheme, chosen: Mapping[str, tuple[int, ...]]) -> Derivation:
    """Carry edges, mirror pairs, ruler and groups over to the chosen points."""
    parts = tuple(chosen.values())
    place = {frozenset(part): index for index, part in enumerate(parts)}

    def carried(*pairs: Pair) -> tuple[Pair, ...]:
        ends = [(frozenset([a]), frozenset([b])) for a, b in pairs]
        return tuple((place[a], place[b]) for a, b in ends if a in place and b in place)

    flip = source.mirrored_order()
    partners = [place.get(frozenset(flip[list(part)].tolist())) for part in parts]
    mirror = tuple((a, b) for a, b in enumerate(partners) if b is not None and a < b)
    groups = {
        name: inside
        for name, members in source.groups.items()
        if (inside := tuple(i for i, part in enumerate(parts) if set(part) <= set(members)))
        and len(inside) < len(parts)
    }
    ruler = carried(source.ruler) if source.ruler else ()
    scheme = Scheme(
        f"{len(parts)} points of {source.title}",
        tuple(chosen),
        carried(*source.edges),
        # A point without its partner would be taught its mirror image as itself.
        () if None in partners else mirror,
        ruler[0] if ruler else None,
        groups,
    )
    return Derivation(source, scheme, parts)
