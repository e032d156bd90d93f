"""The commands that carry labels to the neighbouring frames, and discard what was carried."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from landmark_studio.assist.propagation import stored
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.commands import Command, key_of
from landmark_studio.gui.widgets.notices import NoticeButton
from landmark_studio.media.video.names import FrameName
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.options import MarkKind

if TYPE_CHECKING:
    from landmark_studio.assist.propagation.carrying import Batch
    from landmark_studio.assist.propagation.outcome import Outcome

MENU = "Model#propagation"


class PropagationFeature:
    """Runs one propagation at a time. A new one takes the place of the one that runs."""

    def __init__(self, context: FeatureContext) -> None:
        self._session = context.session
        self._workspace = context.session.workspace
        self._job: Job | None = None
        if self._workspace.source.holds_frames:
            context.commands.add(self._commands())

    def _commands(self) -> Iterator[Command]:
        yield Command(
            "propagate",
            MENU,
            "Carry Labels to Neighbouring Frames",
            self._propagate,
            keys=("Ctrl+D",),
            enabled=lambda: self._frame and self._session.viewer.can_edit,
            about="Propose this frame's labels forwards and backwards, as far as they can be seen",
        )
        yield Command(
            "discard-carried",
            MENU,
            "Discard Carried Proposals",
            self._discard,
            enabled=lambda: self._workspace.marks(MarkKind.CARRIED),
        )

    @property
    def _frame(self) -> FrameName | None:
        return self._workspace.source.frame_of(self._session.scene.image)

    def _propagate(self) -> None:
        from landmark_studio.assist.propagation.carrying import carry
        from landmark_studio.assist.propagation.outcome import Outcome

        session = self._session
        frame = self._frame
        assert frame is not None
        labels = tuple(one for one in session.scene.instances if one.confirmed().present.any())
        if not labels:
            session.messages.tell(
                "This frame has no label to carry. Place or correct a point, "
                f"or accept a proposal with {key_of('accept')}."
            )
            return
        self._cancel()
        outcome = Outcome(frame, labels)

        def keep(batch: Batch) -> None:
            stored.keep(self._workspace, batch.proposals)
            outcome.add(batch)
            session.document.announce_change(batch.proposals.keys())

        def ended() -> None:
            if self._job is job:
                self._job = None
                self._tell(outcome)

        def failed(error: StudioError) -> None:
            self._job = None
            session.messages.complain(f"The labels were carried no farther. {error}")

        model = session.predictor.model_for_new_images
        arguments = WorkspaceAddress.to(self._workspace), str(frame), labels, model
        job = self._job = session.jobs.start(
            "Carrying the labels", carry, *arguments, item=keep, failed=failed, ended=ended
        )

    def _tell(self, outcome: Outcome) -> None:
        if lost := outcome.first_lost():
            show = partial(self._session.viewer.show, str(lost))
            button = NoticeButton(f"Go to Frame {lost.number}", show)
            self._session.messages.offer(outcome.text(), button)
        else:
            self._session.messages.tell(outcome.text())

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel()
            self._job = None

    def _discard(self) -> None:
        self._cancel()
        session = self._session
        images = list(self._workspace.marks(MarkKind.CARRIED))

        def discard(progress: Progress) -> None:
            for some in batches(images, "Discarding", progress):
                stored.discard(self._workspace, some)

        session.jobs.start(
            "Discarding carried proposals",
            discard,
            done=lambda _: session.messages.tell("The carried proposals are gone. Labels stay."),
            ended=partial(session.document.announce_change, images),
            own_process=False,
        )
