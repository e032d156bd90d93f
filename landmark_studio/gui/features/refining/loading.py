"""Loading machine labels: those that come with the set, or predictions that the user names."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from landmark_studio.assist.refining.queue import ProposalQueue
from landmark_studio.assist.refining.reading import read_machine_labels, scheme_of
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.features.opinions.reading_dialog import ask_about
from landmark_studio.gui.features.refining.proposals import WaitingProposals
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.notices import Notice, NoticeButton, NoticeLevel
from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.opinion_choices import (
    OpinionChoice,
    choice_for,
    remember_choice,
)
from landmark_studio.workspace.remembered.machine_labels import (
    loaded_predictions,
    remember_predictions,
)

MOST_NOTES = 3


class MachineLabelLoader(QObject):
    """Reads machine labels in the background. Those that the user names come back next time."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._context = context
        self._session = context.session
        self._workspace = context.session.workspace
        self._waiting = context.get(WaitingProposals)
        self._job: Job | None = None

    def load_known(self) -> None:
        """Load what the user has named before, or else what the set's own tool has left."""
        source = self._workspace.source
        path = loaded_predictions(source)
        self._read(choice_for(source, path) if path else None, is_asked_for=False)

    def load(self, path: Path) -> None:
        workspace = self._workspace
        choice = choice_for(workspace.source, path)
        if workspace.scheme and not workspace.assumes_faces():
            self._read(choice, is_asked_for=True)
            return
        task = partial(scheme_of, choice=choice)
        adopt = partial(self._adopt_scheme, choice)
        self._session.jobs.start_task("Opening the predictions", task, workspace, done=adopt)

    def unload(self) -> None:
        remember_predictions(self._workspace.source, None)
        self._waiting.use_machine_labels(None)

    def _adopt_scheme(self, choice: OpinionChoice, scheme: Scheme) -> None:
        """A folder without labels takes the predictions' points, and opens again with them."""
        self._workspace.set_scheme(scheme)
        remember_predictions(self._workspace.source, choice.path)
        self._context.open_later(self._workspace.path)

    def _read(self, choice: OpinionChoice | None, *, is_asked_for: bool) -> None:
        if self._job:
            self._job.cancel()
        self._job = self._session.jobs.start_task(
            "Reading machine labels",
            partial(read_machine_labels, choice=choice),
            self._workspace,
            done=partial(self._take, choice, is_asked_for),
            failed=partial(self._complain, choice, is_asked_for),
        )

    def _complain(
        self, choice: OpinionChoice | None, is_asked_for: bool, error: StudioError
    ) -> None:
        read = partial(self._read, is_asked_for=True)
        if choice and is_asked_for and ask_about(error, choice, self._context, read):
            return
        forget = NoticeButton("Forget Them", self.unload) if choice and not is_asked_for else None
        self._session.messages.complain(f"The machine labels were not loaded. {error}", forget)

    def _take(self, choice: OpinionChoice | None, is_asked_for: bool, queue: ProposalQueue) -> None:
        context = self._context
        labels = queue.labels
        if choice and is_asked_for:
            remember_choice(self._workspace.source, choice)
            remember_predictions(self._workspace.source, choice.path)
        self._waiting.use_machine_labels(queue)
        notes = labels.notes[:MOST_NOTES]
        if queue:
            context.get(ImagesPanel).offer_ranking("Least confident first", queue.doubt_by_image())
            waiting = f"{counted(len(queue), 'proposal')} from {labels.name} to check."
            keys = f"{key_of('next-proposal')} goes to the least confident."
            pages = NoticeButton(
                context.commands.by_id["pages"].title, partial(context.commands.run, "pages")
            )
            text = "\n".join([f"{waiting} {keys}", *notes])
            self._session.messages.add(Notice(text, NoticeLevel.OFFER, pages))
        elif is_asked_for:
            nothing = f"{labels.name} has nothing to propose: all that it is sure of has labels."
            self._session.messages.warn("\n".join([nothing, *notes]))
        elif notes and not labels.stack:
            self._session.messages.warn("\n".join(notes))
