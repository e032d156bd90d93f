"""Going from proposal to proposal in the canvas, to correct them."""

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QPainter

from landmark_studio.assist.refining.machine_labels import Proposal
from landmark_studio.gui.canvas.viewport import PaintContext
from landmark_studio.gui.canvas.zooming import LEAST_RADIUS
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.refining.proposals import WaitingProposals
from landmark_studio.gui.features.review.close_up import CloseUp
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.labels import Edit
from landmark_studio.labels.differences import by_key
from landmark_studio.labels.matching import match_shapes, shape_radius
from landmark_studio.support.wording import counted


class ProposalWalk(QObject):
    """Visits the proposals that were set aside, or without any the least confident ones.

    It goes on by itself when the one in view is accepted or removed.
    """

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._context = context
        self._session = context.session
        self._scene = context.session.scene
        self._waiting = context.get(WaitingProposals)
        self._current: Proposal | None = None
        self._key: int | None = None  # of the instance that stands for it in the canvas
        self._visited: set[tuple[str, int]] = set()  # by image and key
        self._bad_count = 0  # of those that wait, while the walk is through them
        context.canvas.layers.append(self._draw)
        self._session.document.edited.connect(self._go_on_if_settled)
        self._session.viewer.prediction_changed.connect(self._find_instance)

    def next(self) -> None:
        """Go to the next proposal. After the last, those that were skipped come again."""
        bad = self._waiting.to_correct()
        was_correcting = self._bad_count > 0
        self._bad_count = len(bad)
        self._leave()
        if was_correcting and not bad:
            self._tell_of_end("The bad ones are corrected.")
            return
        for _ in range(2):
            for proposal in bad or self._waiting.unchecked():
                if _identity(proposal) not in self._visited:
                    self._visit(proposal)
                    return
            self._visited.clear()
        self._tell_of_end("No proposals are waiting.")

    def stop(self) -> None:
        self._leave()
        self._bad_count = 0
        self._visited.clear()

    def _leave(self) -> None:
        self._current = None
        self._session.editor.without_doubtful = None

    def _visit(self, proposal: Proposal) -> None:
        self._current = proposal
        self._key = None
        self._visited.add(_identity(proposal))
        viewer = self._session.viewer
        viewer.show(proposal.image)
        assert self._waiting.queue is not None
        viewer.select(proposal.weakest_unmarked(self._waiting.queue.labels.doubtful_below))
        self._find_instance()
        points = proposal.instance.points[proposal.instance.present]
        self._context.get(CloseUp).show(points, max(shape_radius(points), LEAST_RADIUS))

    def _find_instance(self) -> None:
        """The canvas may show a newer model's proposal for the object, under another key."""
        scene = self._scene
        if self._current is None or self._current.image != scene.image:
            return
        shown = by_key(scene.instances)
        if self._key in shown:
            return
        wanted = self._current.instance
        (place,) = match_shapes([wanted.points], [each.points for each in scene.instances])
        if wanted.key in shown or place is not None:
            self._key = wanted.key if wanted.key in shown else scene.instances[place or 0].key
            if self._bad_count and self._waiting.drops_doubtful:
                self._session.editor.without_doubtful = scene.image, self._key
            self._session.viewer.select(scene.selected, self._key)

    def _go_on_if_settled(self, edit: Edit) -> None:
        if self._current is None or self._key is None or self._current.image not in edit.images:
            return
        instance = by_key(edit.images[self._current.image]).get(self._key)
        is_removed = instance is None or not instance.present.any()
        # A drag of the last unconfirmed point leaves none either, but the user may not be done.
        is_accepted = instance is not None and not instance.proposed.any() and edit.source
        if is_removed or is_accepted:
            QTimer.singleShot(0, self, self.next)  # the command that made the edit ends first

    def _tell_of_end(self, text: str) -> None:
        queue = self._waiting.queue
        if queue:
            text += f" {key_of('pages')} goes on with {counted(len(queue), 'proposal')}."
        if self._session.workspace.unsaved:
            text += f" {key_of('save')} saves."
        self._session.messages.tell(text)
        self._context.canvas.redraw()

    def _draw(self, painter: QPainter, context: PaintContext) -> None:
        if self._current is not None and self._current.image == context.scene.image:
            which = "Least confident first"
            if self._bad_count:
                which = f"{counted(self._bad_count, 'bad proposal')} to correct"
            keys = f"{key_of('accept')} accepts and goes on, {key_of('next-proposal')} skips"
            text = f"{which}. {keys}."
            instance = context.scene.instance
            can_drop = self._session.workspace.source.holds_missing
            if self._session.editor.accept_drops_doubtful:
                text += " A point with a ? is left out, unless you move it."
            elif can_drop and instance is not None and context.scene.doubts(instance).any():
                text += f" {key_of('drop-doubtful')} leaves out the doubtful points."
            self._context.canvas.draw_heading(text)


def _identity(proposal: Proposal) -> tuple[str, int]:
    return proposal.image, proposal.instance.key
