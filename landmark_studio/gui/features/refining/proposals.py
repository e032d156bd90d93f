"""The proposals that wait in the whole set: machine labels, or else those of our own model."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from landmark_studio.assist.propagation.stored import carried_in
from landmark_studio.assist.proposing import DOUBTFUL_BELOW
from landmark_studio.assist.refining.machine_labels import MachineLabels, Proposal
from landmark_studio.assist.refining.own_model import own_proposals
from landmark_studio.assist.refining.queue import ProposalQueue
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.session.jobs import Job
from landmark_studio.labels.edit import FROM_MODEL
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.options import MarkKind

if TYPE_CHECKING:
    from landmark_studio.locate import Model


class WaitingProposals(QObject):
    """Keeps the queues up to date with the labels, and knows which proposals were set aside.

    Attributes:
        machine: The queue of the machine labels that are loaded.
        queue: The one that the user is working through.
        set_aside: The proposals that the user has called bad, by image. They come on no page.
        drops_doubtful: Whether the user accepts proposals without their doubtful points.
        job: Runs our own model on the set.
    """

    changed = Signal()  # there is another queue, or the model has come further

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self.machine: ProposalQueue | None = None
        self.queue: ProposalQueue | None = None
        self.set_aside: dict[str, list[Proposal]] = {}
        self.drops_doubtful = False
        self.job: Job | None = None
        self.arrived: list[Proposal] = []  # from the job, so far
        self._session = context.session
        self._workspace = context.session.workspace
        self._model: Model | None = None  # that the job ran
        self._carried: dict[str, object] = {}  # the marks of carried proposals that the job saw
        self._edited_images: set[str] = set()
        context.session.document.labels_changed.connect(self._labels_changed)

    def use_machine_labels(self, queue: ProposalQueue | None) -> None:
        """Propose these from now on, in the canvas too. None goes back to our own model."""
        self._stop_job()
        self.machine = queue
        self.set_aside.clear()
        self._session.document.machine_labels = queue.labels if queue is not None else None
        self._session.document.announce_change()
        self._use(queue)

    def prepare(self) -> None:
        """See to it that there is a queue to work through, or that one is on its way."""
        if self.machine:
            self._use(self.machine)
        elif self._has_newly_carried():
            self._gather(None)  # they are ready, while the model may take minutes over a video
        elif not (self.queue or self.job):
            self.propose_anew()

    @property
    def has_newer_model(self) -> bool:
        """Whether the queue is our own model's, which has learned more since."""
        return (
            self.queue is not self.machine
            and self._session.predictor.model_for_new_images is not self._model
        )

    @property
    def has_run_model(self) -> bool:
        """Whether the queue has a model's proposals, and not only those that the journal held."""
        return self._model is not None

    def propose_anew(self) -> None:
        """Run the newest model on all images without labels."""
        self._gather(self._session.predictor.model_for_new_images)

    def _has_newly_carried(self) -> bool:
        marks = self._workspace.marks(MarkKind.CARRIED)
        return marks != self._carried and any(carried_in(self._workspace, image) for image in marks)

    def _gather(self, model: Model | None) -> None:
        """Collect the proposals that the journal holds, and this model's for the other images."""
        self._stop_job()
        self._model = model
        self._carried = dict(self._workspace.marks(MarkKind.CARRIED))
        self._edited_images.clear()
        self.set_aside.clear()  # the newer model may get them right
        self.arrived = []

        def ended() -> None:
            if self.job is job:
                self.job = None
                self.use_arrived()

        address = WorkspaceAddress.to(self._workspace)
        job = self.job = self._session.jobs.start(
            "Proposing labels", own_proposals, address, self._model, item=self._keep, ended=ended
        )
        self._use(None)

    def use_arrived(self) -> None:
        """Make a queue of what the model has proposed so far."""
        count = len(self._workspace.scheme)
        labels = MachineLabels.of(FROM_MODEL, self.arrived, count, DOUBTFUL_BELOW)
        self._use(ProposalQueue(labels, np.ones(len(self.arrived), bool)))

    def unchecked(self, *, drop_doubtful: bool = False) -> Iterator[Proposal]:
        """Yield the waiting proposals that are not set aside, least confident first."""
        if self.queue is not None:
            for proposal in self.queue.ranked(self._workspace, drop_doubtful=drop_doubtful):
                if not (self._is_set_aside(proposal) or self._was_removed(proposal)):
                    yield proposal

    def put_aside(self, proposals: Collection[Proposal]) -> None:
        for proposal in proposals:
            self.set_aside.setdefault(proposal.image, []).append(proposal)

    def take_back(self, proposals: Collection[Proposal]) -> None:
        """Let these proposals come on a page again."""
        for proposal in proposals:
            own = self.set_aside.get(proposal.image, [])
            own[:] = [each for each in own if each is not proposal]

    def to_correct(self) -> list[Proposal]:
        """Return the proposals that were set aside, and that are not yet accepted or removed."""
        return [
            proposal
            for proposals in self.set_aside.values()
            for proposal in proposals
            if self._still_waits(proposal) and not self._was_removed(proposal)
        ]

    def _still_waits(self, proposal: Proposal) -> bool:
        assert self.queue is not None
        waiting = self.queue.in_image(self._workspace, proposal.image).values()
        return any(each.instance.key == proposal.instance.key for each in waiting)

    def _was_removed(self, proposal: Proposal) -> bool:
        """A queue of machine labels knows this by itself, but not that of our own model."""
        rejections = self._session.document.rejections
        is_own = self.queue is not self.machine
        return is_own and not rejections.filtered(proposal.image, (proposal.instance,))

    def _is_set_aside(self, proposal: Proposal) -> bool:
        keys = (each.instance.key for each in self.set_aside.get(proposal.image, ()))
        return proposal.instance.key in keys

    def _keep(self, batch: list[Proposal]) -> None:
        self.arrived += batch
        self.changed.emit()

    def _stop_job(self) -> None:
        if self.job:
            self.job.cancel()
            self.job = None

    def _use(self, queue: ProposalQueue | None) -> None:
        if queue is not None and queue is not self.queue:
            queue.update(self._workspace, self._edited_images)  # it was made from earlier labels
        self.queue = queue
        self.changed.emit()

    def _labels_changed(self, images: Collection[str]) -> None:
        self._edited_images.update(images)
        for queue in {self.machine, self.queue}:
            if queue is not None:
                queue.update(self._workspace, images)
