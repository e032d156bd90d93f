"""The commands of Edit > Individual."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.individuals.assigning import Assigner
from landmark_studio.gui.features.individuals.names import draw_names
from landmark_studio.gui.widgets.commands import Command, key_of
from landmark_studio.gui.widgets.dialogs import ask_for_name, choose_from
from landmark_studio.labels import Edit
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.support.wording import counted
from landmark_studio.workspace.individuals import Shown, changed_images, rename_edit, swap_edit
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.remembered.machine_labels import loaded_predictions

MENU = "Edit#instance/Individual"


class IndividualCommands:
    """Each command acts on the current instance, or on the individual that it is."""

    def __init__(self, context: FeatureContext) -> None:
        self._page = context.page
        self._session = context.session
        self._scene = context.session.scene
        self._workspace = context.session.workspace
        self._colours = context.session.viewer.colours
        self._assigner = context.get(Assigner)
        if self._workspace.source.holds_tracks:
            context.canvas.layers.append(draw_names)
            context.commands.add(self._commands())

    def _commands(self) -> Iterator[Command]:
        def can_assign() -> bool:
            return self._session.editor.has_instance

        def has_track() -> bool:
            return can_assign() and bool(self._scene.track)

        fixed_names = self._workspace.source.tracks
        for name in fixed_names:
            yield Command(
                f"individual-{name}",
                f"{MENU}#names",
                name,
                partial(self._assign, name),
                enabled=can_assign,
                checked=partial(self._is_current, name),
            )
        yield Command("assign", MENU, "Assign…", self._ask_to_assign, ("I",), can_assign)
        yield Command("swap", MENU, "Swap from Here On", self._ask_to_swap, ("Shift+I",), has_track)
        if not fixed_names:
            yield Command("rename-individual", MENU, "Rename…", self._ask_to_rename, (), has_track)
        yield Command("colour-individual", MENU, "Colour…", self._ask_for_colour, (), has_track)

    def _is_current(self, name: str) -> bool:
        return self._scene.track == name

    @property
    def _are_predictions_own(self) -> bool:
        """Whether the proposals are predictions in the label file, whose tracks can be saved."""
        source = self._workspace.source
        return source.holds_predictions and loaded_predictions(source) in (
            None,
            source.path.resolve(),
        )

    @property
    def _shown(self) -> Shown | None:
        machine = self._session.document.machine_labels
        if self._are_predictions_own:
            return None
        return partial(machine.shown, self._workspace) if machine else None

    def _assign(self, name: str) -> None:
        assert self._scene.instance is not None
        self._assigner.assign(self._scene.image, self._scene.instance.key, name)

    def _ask_to_assign(self) -> None:
        assert self._scene.instance is not None
        assign = partial(self._assigner.assign, self._scene.image, self._scene.instance.key)
        names = sorted(self._colours.names, key=self._scene.colours.__contains__)  # free ones first
        if self._workspace.source.tracks:
            choose_from(self._page, "Assign", "Which individual is this instance?", names, assign)
        else:
            text = "Which individual is this instance? Choose one, or type a new name."
            ask_for_name(self._page, "Assign", text, names, assign)

    def _ask_to_swap(self) -> None:
        swap = partial(self.swap, self._scene.image, self._scene.track)
        others = [name for name in self._colours.names if name != self._scene.track]
        if not others:
            raise StudioError(f"There is no other individual. {key_of('assign')} names one.")
        if len(others) == 1:
            swap(others[0])
        else:
            others.sort(key=lambda name: name not in self._scene.colours)  # those in view first
            text = "Which individual is this one from here on?"
            choose_from(self._page, "Swap", text, others, swap)

    def swap(self, start: str, one: str, other: str) -> None:
        make = partial(swap_edit, self._workspace, one, other, start, shown=self._shown)
        self._apply("Swapping", make, f"Swapped {one} and {other}")

    def _ask_to_rename(self) -> None:
        text = "The individual's new name, for the whole data set:"
        old = self._scene.track
        ask_for_name(self._page, "Rename", text, [old], partial(self._rename, old))

    def _rename(self, old: str, new: str) -> None:
        if new == old:
            return
        shown = self._shown
        is_new = new not in self._colours.names
        colour = {(MarkKind.COLOURS.value, new): self._colours.of(old)} if is_new else {}

        def make(progress: Progress) -> Edit:
            edit = rename_edit(self._workspace, old, new, progress, shown)
            return replace(edit, marks={**edit.marks, **colour})

        self._apply("Renaming", make, f"Renamed {old} to {new}", partial(self._colours.forget, old))

    def _apply(
        self,
        title: str,
        make: Callable[[Progress], Edit],
        outcome: str,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        def done(edit: Edit) -> None:
            then()
            text = f"{outcome} in {counted(len(changed_images(edit)), 'image')}."
            instances = chain.from_iterable(edit.images.values())
            if any(each.proposed.any() for each in instances) and not self._are_predictions_own:
                text += " Proposals reach the label file only once you accept them."
            self._session.messages.tell(text)

        self._session.document.apply_in_background(title, make, done, keeps_points=True)

    def _ask_for_colour(self) -> None:
        name = self._scene.track

        def use(colour: QColor) -> None:
            marks = {(MarkKind.COLOURS.value, name): colour.name()}
            self._session.document.apply(Edit(f"Colour {name}", {}, marks))

        dialog = QColorDialog(QColor(self._colours.of(name)), self._page)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(use)
        dialog.open()
