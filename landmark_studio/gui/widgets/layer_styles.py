"""The title, colour and marker of each layer of the canvas.

A layer is known by a name, under which the user's choice of layers is also stored. Each method of
the landmarker is a layer, with the name and look that `locate.methods` declares for it.
"""

from typing import NamedTuple

from landmark_studio.locate import METHOD_BY_NAME


class LayerStyle(NamedTuple):
    """How the points of one layer look."""

    title: str
    colour: str
    marker: str  # a shape that `canvas.markers` knows; any other is drawn as a circle


# These methods start switched off, and get a switch in the side panel only once they are used.
RARE_METHODS = frozenset({"prior", "viola-jones", "map", "map-bilbo"})

# The methods in the order in which the window lists them: the default one first, rare ones last.
METHOD_LAYERS = tuple(
    sorted(METHOD_BY_NAME, key=lambda name: (name in RARE_METHODS, name != "joint"))
)


def _method_style(name: str) -> LayerStyle:
    method = METHOD_BY_NAME[name]
    return LayerStyle(method.title, method.colour, method.marker)


LAYER_STYLES = {
    "labels": LayerStyle("Labels", "#2ee6a8", "circle"),
    **{name: _method_style(name) for name in METHOD_LAYERS},
    "box": LayerStyle("Object box", "#d8d8d8", "box"),
    "regions": LayerStyle("Search regions", "#f5a623", "region"),
    "ellipses": LayerStyle("Uncertainty", "#ffffff", "ellipse"),
}

LABEL_STYLE = LAYER_STYLES["labels"]
OCCLUDED_STYLE = LABEL_STYLE._replace(marker="occluded")
PROPOSAL_STYLE = LayerStyle("Proposals", "#ffffff", "dashed")
OCCLUDED_PROPOSAL_STYLE = PROPOSAL_STYLE._replace(marker="dashed-occluded")
DOUBT_STYLE = LayerStyle("Doubtful", "#ffd23f", "question")
SELECTED_STYLE = LayerStyle("Selected", "#ffffff", "circle")
