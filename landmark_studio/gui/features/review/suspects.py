"""How a suspect's points are named and drawn, alike in every part of the review."""

from PySide6.QtGui import QPainter

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.gui.canvas.markers import draw_arrows, draw_markers, shortened
from landmark_studio.gui.widgets.layer_styles import PROPOSAL_STYLE
from landmark_studio.labels import Points, Scheme


def named_points(suspect: Suspect, scheme: Scheme) -> str:
    """Return a phrase such as "nose and chin", "nose and 3 more" or "20 points"."""
    names = [scheme.names[index] for index in suspect.landmarks]
    if len(names) <= 2:
        return " and ".join(names)
    if len(names) > len(scheme) / 2:
        return f"{len(names)} points"
    return f"{names[0]} and {len(names) - 1} more"


def draw_proposal(painter: QPainter, labelled: Points, proposed: Points, radius: float) -> None:
    """Draw the proposed points, each with an arrow from its label. Positions are on the screen."""
    starts, ends = shortened(labelled, proposed, radius, most=0.3)
    draw_arrows(painter, starts, ends, PROPOSAL_STYLE.colour)
    draw_markers(painter, proposed, PROPOSAL_STYLE, radius)
