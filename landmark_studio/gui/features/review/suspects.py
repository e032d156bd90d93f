"""How a suspect's points and its fix are named and drawn, alike in every part of the review."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QPainter

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.assist.review.fixes import as_array, moving_points
from landmark_studio.gui.canvas.markers import (
    SELECTION_GAP,
    draw_arrows,
    draw_doubts,
    draw_markers,
    shortened,
)
from landmark_studio.gui.widgets.layer_styles import (
    DOUBT_RING_STYLE,
    OCCLUDED_PROPOSAL_STYLE,
    PROPOSAL_STYLE,
    LayerStyle,
)
from landmark_studio.labels import Points, Scheme, State

REMOVAL_STYLE = LayerStyle("To be removed", "#ff5a4f", "struck")
AROUND_SELECTION = 2 * SELECTION_GAP  # so that a ring shows round that of a selected point

type Fix = Sequence[Suspect]
"""A suspect and any partner, which are mended together."""


def named_points(suspect: Suspect, scheme: Scheme) -> str:
    """Return a phrase such as "nose and chin", "nose and 3 more" or "20 points"."""
    if suspect.removes or suspect.continues:
        return "whole instance"
    names = [scheme.names[index] for index in suspect.landmarks]
    if len(names) <= 2:
        return " and ".join(names)
    if len(names) > len(scheme) / 2:
        return f"{len(names)} points"
    return f"{names[0]} and {len(names) - 1} more"


def points_of(fix: Fix) -> Points:
    """Return all positions that the suspects' doubtful points have, or are to get."""
    points = as_array([xy for each in fix for xy in (*each.labelled, *each.proposed)])
    return points[np.isfinite(points[:, 0])]


def state_changes(fix: Suspect) -> list[str]:
    """Word what a fix does to each point that no arrow shows, which is mostly nothing."""
    changes = []
    for labelled, state, moves in zip(fix.labelled, _states(fix), moving_points(fix), strict=True):
        is_placed = not np.isnan(labelled[0])
        if state == State.MISSING:
            changes.append("leave out" if is_placed else "")
        elif not is_placed:
            changes.append("add")
        else:
            changes.append("" if moves else f"mark {State(state).name.lower()}")
    return changes


def tile_note(fix: Suspect) -> str:
    """Word a fix that has no arrows."""
    if fix.removes:
        return "remove"
    changes = state_changes(fix)
    return ", ".join(dict.fromkeys(changes)) if all(changes) else ""


def draw_fix(
    painter: QPainter, fix: Suspect, to_screen: Callable[[Points], Points], radius: float
) -> None:
    """Draw the proposed points with arrows from their labels, and cross out what is to go."""
    labelled = to_screen(as_array(fix.labelled))
    if fix.removes:
        draw_markers(painter, labelled, REMOVAL_STYLE, radius + SELECTION_GAP)
        return
    proposed = to_screen(as_array(fix.proposed))
    states = _states(fix)
    moves = moving_points(fix)
    wide_radius = radius + AROUND_SELECTION
    draw_markers(painter, labelled[states == State.MISSING], REMOVAL_STYLE, wide_radius)
    arrows = moves & (states != State.MISSING) & np.isfinite(labelled[:, 0])
    starts, ends = shortened(labelled[arrows], proposed[arrows], radius, most=0.3)
    draw_arrows(painter, starts, ends, PROPOSAL_STYLE.colour)
    for state, style in (State.VISIBLE, PROPOSAL_STYLE), (State.OCCLUDED, OCCLUDED_PROPOSAL_STYLE):
        draw_markers(painter, proposed[moves & (states == state)], style, radius)
        draw_markers(painter, proposed[~moves & (states == state)], style, wide_radius)


def draw_doubtful(painter: QPainter, points: Points, radius: float) -> None:
    """Mark points that are worth a look. Positions are on the screen."""
    draw_markers(painter, points, DOUBT_RING_STYLE, radius + AROUND_SELECTION)
    draw_doubts(painter, points, radius + AROUND_SELECTION)


def _states(fix: Suspect) -> NDArray[np.int_]:
    """The states to draw the proposed points in."""
    is_left_out = np.isnan(as_array(fix.proposed)[:, 0])
    return np.where(is_left_out, State.MISSING, fix.states or State.VISIBLE)
