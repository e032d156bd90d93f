"""The Edit menu."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.theme import STYLES
from landmark_studio.locate import METHODS

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
NUDGES = {"": 1, "Ctrl+": 0.1, "Shift+": 10}


def edit_commands(bench: Bench) -> Iterator[Command]:
    session, editor = bench.session, bench.editor

    def has_points() -> bool:
        return editor.has_points

    def has_instance() -> bool:
        return editor.has_instance

    def select_all() -> None:
        session.select(range(len(session.scheme)))

    yield Command(
        "undo",
        "Edit#undo",
        "Undo",
        session.undo,
        ("Ctrl+Z",),
        lambda: session.can_undo,
        icon="undo",
    )
    yield Command(
        "redo",
        "Edit#undo",
        "Redo",
        session.redo,
        ("Ctrl+Shift+Z", "Ctrl+Y"),
        lambda: session.can_redo,
        icon="redo",
    )
    yield Command(
        "select-all", "Edit#select", "Select All Points", select_all, ("Ctrl+A",), has_instance
    )
    yield Command("cancel", "Edit#select", "Cancel or Deselect", bench.canvas.cancel, ("Esc",))
    for modifier, pixels in NUDGES.items():
        for key, (dx, dy) in DIRECTIONS.items():
            nudge = partial(editor.nudge, dx * pixels, dy * pixels)
            yield Command(
                f"nudge-{key.lower()}-{pixels}",
                f"Edit#points/Nudge#{pixels}",
                f"{key} by {pixels} px",
                nudge,
                (modifier + key,),
                has_points,
            )
    yield Command(
        "occluded",
        "Edit#points",
        "Mark Occluded or Visible",
        editor.toggle_occluded,
        ("Q",),
        has_points,
    )
    yield Command(
        "missing",
        "Edit#points",
        "Mark Missing",
        editor.mark_missing,
        ("Del", "Backspace"),
        has_points,
    )
    yield Command(
        "add",
        "Edit#instance",
        "Add Instance",
        editor.add_instance,
        ("N",),
        lambda: session.can_edit and len(session.scheme),
        icon="add",
    )
    yield Command(
        "remove",
        "Edit#instance",
        "Remove Instance",
        editor.remove_instance,
        ("Shift+Del",),
        has_instance,
    )


def take_commands(bench: Bench) -> Iterator[Command]:
    session, editor = bench.session, bench.editor

    def take(whole: bool) -> None:
        editor.take(session.view.take_from, whole)

    def takes_from(method: str) -> bool:
        return session.view.take_from == method

    yield Command(
        "accept",
        "Edit#take",
        "Accept",
        editor.accept,
        ("Return", "Enter"),
        lambda: editor.has_proposals,
        icon="accept",
    )
    yield Command(
        "take-point",
        "Edit#take",
        "Take Result for Selected Points",
        partial(take, False),
        ("T",),
        lambda: session.selected and editor.has_result,
    )
    yield Command(
        "take-shape",
        "Edit#take",
        "Take Result for Whole Shape",
        partial(take, True),
        ("Shift+T",),
        lambda: editor.has_result,
    )
    for method in ("", *METHODS):
        title = STYLES[method].title if method else "The Most Accurate Method"
        yield Command(
            f"take-from-{method}",
            "Edit#take/Take Results From",
            title,
            partial(session.set_view, take_from=method),
            checked=partial(takes_from, method),
        )
