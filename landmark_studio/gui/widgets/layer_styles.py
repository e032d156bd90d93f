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
    about: str = ""  # what the layer shows, in plain words


# These methods start switched off, and get a switch in the side panel only once they are used.
RARE_METHODS = frozenset({"prior", "viola-jones", "map", "map-bilbo"})

# The methods in the order in which the window lists them: the default one first, rare ones last.
METHOD_LAYERS = tuple(
    sorted(METHOD_BY_NAME, key=lambda name: (name in RARE_METHODS, name != "joint"))
)


def _method_style(name: str) -> LayerStyle:
    method = METHOD_BY_NAME[name]
    return LayerStyle(method.title, method.colour, method.marker, method.about)


LAYER_STYLES = {
    "labels": LayerStyle(
        "Labels",
        "#2ee6a8",
        "circle",
        "The points of your data set. A dashed one is a proposal, which you have yet to accept.",
    ),
    "disagreement": LayerStyle(
        "Model",
        "#ffb454",
        "cross",
        "Where the model would put a point, shown only if that is far from your label.",
    ),
    **{name: _method_style(name) for name in METHOD_LAYERS},
    "box": LayerStyle("Object box", "#d8d8d8", "box", "Where the model found the object."),
    "regions": LayerStyle(
        "Search regions",
        "#f5a623",
        "region",
        "The area in which the model looked for each landmark.",
    ),
    "ellipses": LayerStyle(
        "Uncertainty",
        "#ffffff",
        "ellipse",
        "Ellipses that should hold the true point nine times in ten.",
    ),
    "heatmap": LayerStyle(
        "Heatmap", "#ec6a2a", "scale", "Bright where the image looks like the selected landmarks."
    ),
    "names": LayerStyle(
        "Names", "#f0f1f3", "letter", "The name of each point. Where they crowd, zoom in for more."
    ),
}

LABEL_STYLE = LAYER_STYLES["labels"]
OCCLUDED_STYLE = LABEL_STYLE._replace(marker="occluded")
PROPOSAL_STYLE = LayerStyle("Proposals", "#ffffff", "dashed")
OCCLUDED_PROPOSAL_STYLE = PROPOSAL_STYLE._replace(marker="dashed-occluded")
DOUBT_STYLE = LayerStyle("Doubtful", "#ffd23f", "question")
DOUBT_RING_STYLE = DOUBT_STYLE._replace(marker="circle")
SELECTED_STYLE = LayerStyle("Selected", "#ffffff", "circle")
