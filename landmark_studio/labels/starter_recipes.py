"""How the landmarks of the other built-in face schemes follow from the starter's 40 points.

`resources/starter_recipes.json` gives each as a weighted sum of nearby starter points. The weights
add up to 1, so they hold at any position, size and angle.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from landmark_studio.labels.scheme import Scheme, builtin_scheme

STARTER_SCHEME = "starter-face"  # also the scheme of a folder that has no labels yet

type WeightedRecipes = Mapping[str, Mapping[str, float]]
"""For the name of each derived point, the weight of each point that it is made of."""


def starter_recipes(source: Scheme, wanted: Scheme) -> WeightedRecipes:
    """Return recipes for the `wanted` landmarks that `source` lacks.

    There are none unless `source` has the starter's points and no others, and `wanted` is a face
    scheme with recipes, or a part of one.
    """
    given = set(source.names)
    if given != set(builtin_scheme(STARTER_SCHEME).names):
        return {}
    lacking = [name for name in wanted.names if name not in given]
    # A name may stand for slightly different places, so a scheme's own recipes come first.
    stored = _stored()
    for scheme in sorted(stored, key=lambda name: len(builtin_scheme(name))):
        if set(wanted.names) <= set(builtin_scheme(scheme).names):
            return {name: stored[scheme][name] for name in lacking}
    return {}


def starter_serves(scheme: Scheme) -> bool:
    """Whether the starter's points give every landmark of a scheme."""
    starter = builtin_scheme(STARTER_SCHEME)
    known = {*starter.names, *starter_recipes(starter, scheme)}
    return bool(scheme.names) and known.issuperset(scheme.names)


@cache
def _stored() -> dict[str, WeightedRecipes]:
    return json.loads((files("landmark_studio.resources") / "starter_recipes.json").read_bytes())
