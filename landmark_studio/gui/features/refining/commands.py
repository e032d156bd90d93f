"""The commands for proposals. Their code is imported only when a set has a use for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import choose_file
from landmark_studio.workspace.remembered.machine_labels import loaded_predictions

if TYPE_CHECKING:
    from landmark_studio.gui.features.refining.loading import MachineLabelLoader

MENU = "Review#proposals"


class RefiningFeature:
    """Installs the commands, and loads the machine labels that a set is known to have."""

    def __init__(self, context: FeatureContext) -> None:
        self._context = context
        self._document = context.session.document
        context.commands.add(self._commands())
        self._document.files_changed.connect(self._load_known)
        self._load_known()

    def _commands(self) -> Iterator[Command]:
        workspace = self._context.session.workspace
        editor = self._context.session.editor
        yield Command(
            "pages",
            MENU,
            "Accept by the Page…",
            self._show_pages,
            keys=("Shift+J",),
            enabled=lambda: workspace.scheme and not self._document.is_busy,
        )
        yield Command(
            "next-proposal", MENU, "Next Proposal to Correct", self._next_proposal, keys=("J",)
        )
        yield Command(
            "drop-doubtful",
            MENU,
            "Leave Out the Doubtful Points",
            editor.drop_doubtful,
            keys=("Ctrl+Del",),
            enabled=lambda: editor.has_proposals and workspace.source.holds_missing,
        )
        yield Command("machine-labels", MENU, "Load Machine Labels…", self._choose)
        yield Command(
            "no-machine-labels",
            MENU,
            "Unload Machine Labels",
            lambda: self._loader.unload(),
            enabled=lambda: self._document.machine_labels,
        )

    @property
    def _loader(self) -> MachineLabelLoader:
        from landmark_studio.gui.features.refining.loading import MachineLabelLoader

        return self._context.get(MachineLabelLoader)

    def _load_known(self) -> None:
        context = self._context
        source = context.session.workspace.source
        if source.refined_in and not context.session.workspace.unsaved:
            # Corrections saved into a file of machine labels would never be trained on.
            context.open_later(source.refined_in)
        elif source.machine_label_files() or loaded_predictions(source):
            self._loader.load_known()

    def _choose(self) -> None:
        root = self._context.session.workspace.source.root
        title = "Load a model's predictions: their file, or any one of a folder"
        choose_file(self._context.page, title, self._loader.load, root)

    def _show_pages(self) -> None:
        from landmark_studio.gui.features.refining.page_dialog import PageDialog
        from landmark_studio.gui.features.refining.proposals import WaitingProposals
        from landmark_studio.gui.features.refining.walk import ProposalWalk

        self._withdraw_offer()
        self._context.get(ProposalWalk).stop()
        waiting = self._context.get(WaitingProposals)
        waiting.prepare()

        def correct() -> None:
            if waiting.to_correct():
                self._next_proposal()

        dialog = PageDialog(self._context)
        dialog.finished.connect(correct)
        dialog.open()

    def _next_proposal(self) -> None:
        from landmark_studio.gui.features.refining.proposals import WaitingProposals
        from landmark_studio.gui.features.refining.walk import ProposalWalk

        if self._context.get(WaitingProposals).queue is None:
            self._show_pages()  # which has the model rank its proposals
        else:
            self._withdraw_offer()
            self._context.get(ProposalWalk).next()

    def _withdraw_offer(self) -> None:
        """It would cover the image, and its count goes out of date."""
        self._context.session.messages.withdraw_offer(self._context.commands.by_id["pages"].title)
