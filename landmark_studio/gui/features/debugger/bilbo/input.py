"""The points that the BILBO panel corrects: of a traced pass, or predictions made elsewhere."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landmark_studio.assist.debugging import ForeignShapes
from landmark_studio.assist.settings import adopted_settings
from landmark_studio.gui.canvas.heatmap import traced_pass
from landmark_studio.gui.features.debugger.loaded_predictions import GIVEN, LOOKS
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.theme import STYLES, Style
from landmark_studio.labels import Points, Scheme
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import Settings
from landmark_studio.locate.basics.shape import ShapeModel


@dataclass(frozen=True, eq=False)
class BilboInput:
    """All points are in `scheme`."""

    scheme: Scheme
    columns: NDArray[np.intp]  # for each landmark of the data set, its index here or -1
    shape: ShapeModel
    settings: Settings
    points: Points
    box: Points | None  # None where the points imply it
    labels: Points
    style: Style


def traced_input(session: Session, labels: Points) -> BilboInput | None:
    """What BILBO was given in the pass that the canvas shows."""
    prediction, done = session.prediction, traced_pass(session)
    if not (prediction and done and (model := prediction.model)):
        return None
    return BilboInput(
        model.scheme,
        prediction.columns,
        model.shape,
        model.settings,
        done.peaks,
        done.box,
        prediction.in_model_scheme(labels),
        STYLES["map" if session.view.traced[0] == "map" else "mlll"],
    )


def foreign_input(session: Session, foreign: ForeignShapes, labels: Points) -> BilboInput | str:
    """The prediction for the current instance, or why there is none."""
    shapes, instance = list(foreign.of(session.image)), session.instance
    index = 0 if shapes else None
    if instance is not None:
        (index,) = match_shapes([foreign.shared.points(instance.points)], shapes)
    if index is None:
        return "The loaded predictions have none for this object."
    if (shape := foreign.model_for(session.image)) is None:
        return "BILBO has no shapes to go by yet. It learns them from the labels of other images."
    if np.isnan(shape.box_of(shapes[index])).any():
        return "This prediction has too few points for BILBO."
    places = {name: place for place, name in enumerate(foreign.scheme.names)}
    return BilboInput(
        foreign.scheme,
        np.array([places.get(name, -1) for name in session.scheme.names]),
        shape,
        adopted_settings(session.workspace),
        shapes[index],
        None,
        foreign.shared.points(labels),
        LOOKS[GIVEN],
    )
