"""The commands that measure a scale bar and edit a specimen, in a format that holds them."""

from contextlib import suppress
from functools import partial

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.specimen.dialogs import ScaleBarDialog, SpecimenDialog
from landmark_studio.gui.features.specimen.legend import draw_legend, shown_specimen
from landmark_studio.gui.features.specimen.measuring import ScaleBarTool
from landmark_studio.gui.widgets.commands import Command, key_of
from landmark_studio.labels import Edit, Instances, Specimen
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, with_progress
from landmark_studio.support.wording import counted
from landmark_studio.workspace.options import UNIT_MARK


class SpecimenFeature:
    """Each answer to one of its dialogs is one undo step."""

    def __init__(self, context: FeatureContext) -> None:
        self._page = context.page
        self._session = context.session
        self._workspace = context.session.workspace
        self._scene = context.session.scene
        if not self._workspace.source.holds_specimens:
            return
        self._tool = ScaleBarTool(context.canvas, self._ask_for_length)
        context.canvas.layers.append(partial(draw_legend, context.canvas))
        menu = "Edit#specimen"
        context.commands.add(
            [
                Command(id, menu, title, run, (key,), lambda: context.session.viewer.can_edit)
                for id, title, run, key in (
                    ("scale", "Measure a Scale Bar", self._measure, "Ctrl+M"),
                    ("specimen", "Specimen ID and Scale…", self._ask_for_specimen, "Ctrl+Shift+M"),
                )
            ]
        )

    def _measure(self) -> None:
        self._labelled_keys()
        self._tool.start()

    def _labelled_keys(self) -> list[int]:
        """Return the keys of the instances that a save would write, and raise if there are none."""
        sample = self._workspace.sample(self._scene.image, empty=True)
        if not sample.instances:
            raise StudioError(
                "An ID and a scale are saved with a specimen's points. Place one first, or "
                f"accept the proposal with {key_of('accept')}."
            )
        return [instance.key for instance in sample.instances]

    def _ask_for_length(self, pixels: float) -> None:
        """The specimens of one image share its scale."""
        image = self._scene.image
        keys = self._labelled_keys()

        def edit_of(chosen: dict[str, list[int]], scale: float, unit: str) -> Edit:
            images = {
                name: self._with_specimen(name, own_keys, Specimen(scale=scale))
                for name, own_keys in (chosen | {image: keys}).items()
            }
            return Edit("Measure the scale", images, {UNIT_MARK: unit})

        def tell(edit: Edit) -> None:
            self._session.messages.tell(f"Set the scale in {counted(len(edit.images), 'image')}.")

        def use(scale: float, unit: str, for_others: bool) -> None:
            document = self._session.document
            if for_others:
                document.apply_in_background(
                    "Setting the scale",
                    lambda progress: edit_of(self._without_scale(progress), scale, unit),
                    tell,
                )
            else:
                document.apply(edit_of({}, scale, unit))

        scale = shown_specimen(self._session).scale
        dialog = ScaleBarDialog(pixels, scale, self._workspace.unit, use, self._page)
        dialog.finished.connect(self._tool.stop)
        dialog.open()

    def _without_scale(self, progress: Progress) -> dict[str, list[int]]:
        """Return the keys of the labelled specimens that have no scale, by their images."""
        source = self._workspace.source
        found: dict[str, list[int]] = {}
        for image in with_progress(self._workspace.images, "Reading labels", progress):
            with suppress(StudioError):  # the image list shows what is broken
                for instance in self._workspace.sample(image, empty=True).instances:
                    if not instance.specimen.over(source.new_specimen(image)).scale:
                        found.setdefault(image, []).append(instance.key)
        return found

    def _ask_for_specimen(self) -> None:
        image = self._scene.image
        keys = self._labelled_keys()
        current = self._scene.instance
        if current is None or current.key not in keys:
            raise StudioError("Select a labelled specimen first.")

        def use(specimen: Specimen, unit: str | None) -> bool:
            instances = self._with_specimen(image, [current.key], specimen)
            edit = Edit("Edit the specimen", {image: instances}, {UNIT_MARK: unit})
            return self._session.document.apply(edit)

        SpecimenDialog(shown_specimen(self._session), self._workspace.unit, use, self._page).open()

    def _with_specimen(self, image: str, keys: list[int], specimen: Specimen) -> Instances:
        return tuple(
            instance.with_specimen(*specimen) if instance.key in keys else instance
            for instance in self._workspace.instances(image)
        )
