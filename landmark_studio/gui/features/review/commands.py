"""The review's place in the window: its commands, and how a suspect is shown on the canvas."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QRectF, Qt
from PySide6.QtGui import QPainter

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.assist.review import Status
from landmark_studio.gui.canvas.insets import draw_caption
from landmark_studio.gui.canvas.layers import Scene, marker_radius
from landmark_studio.gui.canvas.markers import draw_arrows, draw_markers, shortened
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.features.files.outputs import write_if_allowed
from landmark_studio.gui.features.review.queue import Review
from landmark_studio.gui.features.review.stepping import Stepper
from landmark_studio.gui.widgets.commands import Command, key_of
from landmark_studio.gui.widgets.dialogs import choose_new_file
from landmark_studio.gui.widgets.theme import STYLES
from landmark_studio.labels import Points, Scheme
from landmark_studio.labels.matching import shape_radius
from landmark_studio.support.wording import counted

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

CONTEXT = 0.6  # of the shape's radius, shown on each side of a suspect's points


class Reviewing(QObject):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._bench, self._session, self._canvas = bench, bench.session, bench.canvas
        self.review, self.stepper = Review(bench.session), Stepper(bench)
        self._framed = ""  # the image of the suspect that the canvas is zoomed on
        self._refitted: set[tuple[str, int]] = set()
        self._ranked: object = None
        bench.commands.add(self._commands())
        bench.canvas.layers.append(self._draw)
        self.review.visited.connect(self._zoom)
        self.review.listed.connect(self._listed)
        self.review.decided.connect(bench.canvas.redraw)
        for signal in (
            self._session.changed,
            self.review.visited,
            self.review.decided,
            self.review.listed,
        ):
            signal.connect(self._make_room)
        self._session.image_changed.connect(self._unzoom)
        self._session.prediction_changed.connect(self._get_heatmap)

    def _commands(self) -> list[Command]:
        review, plain = self.review, self._bench.commands.commands["accept"]

        def accepts_plainly() -> object:
            return plain.enabled is None or plain.enabled()

        def is_kept() -> bool:
            return review.in_view is not None and review.status(review.in_view) is Status.KEPT

        return [
            replace(
                plain,
                run=lambda: plain.run() if accepts_plainly() else review.accept(),
                enabled=lambda: accepts_plainly() or review.offer(),
            ),
            Command("next-suspect", "Review#go", "Next Suspect", self._next, ("Space",)),
            Command(
                "previous-suspect",
                "Review#go",
                "Previous Suspect",
                review.previous,
                ("Shift+Space",),
                lambda: review.suspects,
            ),
            Command(
                "keep",
                "Review#decide",
                "Keep the Label",
                review.toggle_kept,
                ("K",),
                lambda: review.in_view,
                is_kept,
            ),
            Command(
                "accept-many",
                "Review#decide",
                "Accept Many Proposals…",
                self._accept_many,
                ("Shift+Return",),
                lambda: review.done < len(review.suspects),
            ),
            Command(
                "step-landmark",
                "Review#look",
                "Step One Landmark Through the Images",
                self.stepper.toggle,
                ("L",),
                lambda: len(self._session.scheme),
                lambda: self.stepper.is_on,
            ),
            Command(
                "audit", "Review#audit", "Audit Again", self._again, (), lambda: not review.job
            ),
            Command("history", "Review#audit", "Export the History of Corrections…", self._export),
        ]

    def _next(self) -> None:
        if self.review.row < 0 and not self._bench.drawer.current:
            self._bench.drawer.open("review")
        self.review.next()

    def _again(self) -> None:
        self.review.start()
        self._bench.drawer.open(self._bench.drawer.current or "review")

    def _accept_many(self) -> None:
        from landmark_studio.gui.features.review.accept_dialog import AcceptDialog

        AcceptDialog(self._session, self.review, self._bench).open()

    def _export(self) -> None:
        from landmark_studio.tasks.history import export_history

        session = self._session

        def write(out: Path, force: bool) -> None:
            session.jobs.start(
                "Exporting the history",
                partial(export_history, force=force),
                session.workspace,
                out,
                done=lambda count: session.tell(f"Wrote {counted(count, 'correction')}: {out}"),
                in_process=False,
            )

        suggestion = session.output_path("-corrections.csv")
        chosen = partial(write_if_allowed, session, self._bench, write)
        choose_new_file(self._bench, "Export the History of Corrections", chosen, suggestion)

    def _listed(self) -> None:
        audit = self.review.audit
        if audit is not None and audit.is_complete and audit is not self._ranked:
            self._ranked = audit
            scores = {suspect.image: suspect.score for suspect in reversed(audit.suspects)}
            self._bench.images.offer_ranking("Suspects first", scores)
        self._bench.commands.refresh()
        self._canvas.redraw()

    def _zoom(self) -> None:
        suspect, instance = self.review.suspects[self.review.row], self._session.instance
        points = np.array([*suspect.labelled, *suspect.proposed])
        radius = shape_radius(points if instance is None else instance.points)
        margin = max(CONTEXT * radius - 0.4 * shape_radius(points), 4)
        around = np.vstack([points - margin, points + margin])
        self.stepper.is_on, self._framed = False, suspect.image
        self._canvas.frame(lambda sight: Viewport.fitting(around, QRectF(self._canvas.rect())))
        self._get_heatmap()

    def _unzoom(self) -> None:
        if self._framed not in ("", self._session.image):
            self._framed = ""
            if not self.stepper.is_on:
                self._canvas.fit()

    def _get_heatmap(self) -> None:
        """Where the finder has missed a suspect, the model starts from its labels instead."""
        session, editor, suspect = self._session, self._bench.editor, self.review.in_view
        if session.result or not (suspect and session.has_all_results and editor.can_start_model):
            return
        if (place := (suspect.image, suspect.key)) not in self._refitted:
            self._refitted.add(place)
            editor.start_model(propose=False)

    def _make_room(self) -> None:
        is_offering = not self.stepper.is_on and self.review.offer() is not None
        if is_offering != self._session.view.is_offering:
            self._session.set_view(is_offering=is_offering)

    def _draw(self, painter: QPainter, scene: Scene) -> None:
        suspect, offer, instance = self.review.in_view, self.review.offer(), self._session.instance
        if suspect is None or instance is None:
            return
        to_screen = scene.viewport.to_screen
        if offer is not None:
            radius = marker_radius(to_screen(instance.points))
            draw_proposal(painter, to_screen(offer.labelled), to_screen(offer.proposed), radius)
        if not self.stepper.is_on:
            where = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft
            draw_caption(painter, scene.screen, self._caption(suspect, offer is not None), where)

    def _caption(self, suspect: Suspect, has_offer: bool) -> str:
        status = self.review.status(suspect)
        what = f"{named_points(suspect, self._session.scheme)}: {suspect.reason}"
        accept, onward = f"{key_of('accept')} accepts", f"{key_of('next-suspect')} goes on"
        if status is Status.KEPT:
            return f"{what}\nKept. {key_of('keep')} raises it again, {onward}."
        if status is Status.CORRECTED:
            return f"{what}\nCorrected. {f'{accept} the rest, ' * has_offer}{onward}."
        return f"{what}\n{f'{accept}, ' * has_offer}{key_of('keep')} keeps, a drag overrides."


def draw_proposal(painter: QPainter, labelled: Points, proposed: Points, radius: float) -> None:
    """An arrow from each label's ring to its proposal's, in screen positions."""
    draw_arrows(painter, *shortened(labelled, proposed, radius, 0.3), STYLES["proposals"].colour)
    draw_markers(painter, proposed, STYLES["proposals"], radius)


def named_points(suspect: Suspect, scheme: Scheme) -> str:
    names = [scheme.names[index] for index in suspect.landmarks]
    if len(names) > 2:
        is_whole = len(names) > len(scheme) / 2
        return f"{len(names)} points" if is_whole else f"{names[0]} and {len(names) - 1} more"
    return " and ".join(names)
