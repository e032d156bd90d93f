"""Labelling from nothing: the next image to label, and proposals for the whole set."""

from collections.abc import Iterator, Mapping
from itertools import chain

from PySide6.QtCore import QObject, Signal

from landmark_studio.assist.added_landmarks import lacking_added
from landmark_studio.assist.assessment import Assessment, assess
from landmark_studio.assist.bulk_proposals import propose_all
from landmark_studio.assist.error_curve import MeasuredError
from landmark_studio.assist.frame_choice import most_doubted
from landmark_studio.assist.model_training import TrainedModels
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.features.labelling.next_frame import VariedFrames
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.commands import Command, key_of
from landmark_studio.labels import Instances
from landmark_studio.media.video.names import frame_named
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.address import WorkspaceAddress


class LabellingFeature(QObject):
    """The labelling commands, and the assessments of the model that guide them.

    An assessment gives the model's error, and how much it doubts each unlabelled image. Each new
    model is assessed, but only once the user has shown an interest in labelling.
    """

    assessed = Signal()

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self.latest: Assessment | None = None
        self._context = context
        self._session = context.session
        self._workspace = context.session.workspace
        self._predictor = context.session.predictor
        self._wants_assessments = False
        self._assessed_models: TrainedModels | None = None
        self._assessing: Job | None = None
        self._proposing: Job | None = None
        self._offered_images: set[str] = set()
        self._varied_frames = VariedFrames(self._session)
        context.commands.add(self._commands())
        self._session.viewer.prediction_changed.connect(self._assess)
        if not self._predictor.models.has_labels():
            self._wants_assessments = True

    def start_assessing(self) -> None:
        """Assess the present model, and each one that follows."""
        self._wants_assessments = True
        self._assess()

    def _commands(self) -> Iterator[Command]:
        yield Command(
            "suggest", "Go#image", "Most Informative Unlabelled Image", self._suggest, keys=("G",)
        )
        yield Command(
            "propose-all",
            "Model#start",
            "Propose for All Unlabelled Images",
            self._propose_all,
            enabled=self._can_propose,
        )

    def _assess(self) -> None:
        trained = self._predictor.models.trained
        if trained is None or trained is self._assessed_models or self._assessing:
            return
        if not (self._wants_assessments and self._predictor.is_up_to_date and trained.has_folds):
            return

        def done(assessment: Assessment) -> None:
            self.latest = assessment
            self._context.get(ImagesPanel).offer_ranking("Model's doubt", assessment.doubt)
            self._predictor.accuracy = _describe_error(assessment.error)
            self.assessed.emit()

        def ended() -> None:
            self._assessing = None
            self._assess()

        self._assessed_models = trained
        address = WorkspaceAddress.to(self._workspace)
        self._assessing = self._session.jobs.start(
            "Assessing the model", assess, address, trained, done=done, ended=ended, is_routine=True
        )

    def _suggest(self) -> None:
        """Go to the image that the last assessment doubts most, or else to the next in the list."""
        self.start_assessing()
        viewer = self._session.viewer
        self._offered_images.add(viewer.scene.image)
        doubt = self.latest.doubt if self.latest else {}
        if self._workspace.added_landmarks and self._show_next_lacking():
            return
        for image in chain(self._most_informative(doubt), viewer.order.images):
            if not self._workspace.has_labels(image) and image not in self._offered_images:
                viewer.select(())  # or a click there might place a point that was skipped here
                viewer.show(image)
                return
        self._offered_images.clear()
        self._session.messages.tell("Every image without labels has been offered.")

    def _most_informative(self, doubt: Mapping[str, float]) -> Iterator[str]:
        """In a video the next frame would teach nothing, and nor would a label's neighbours."""
        workspace = self._workspace
        is_video = frame_named(self._session.scene.image) is not None
        taken = workspace.labelled_images() if is_video else set()
        taken |= self._offered_images
        yield from most_doubted({key: doubt[key] for key in doubt if key not in taken}, taken)
        if is_video:
            yield from self._varied_frames.in_order(taken)

    def _show_next_lacking(self) -> bool:
        """Go to the next labelled image that lacks an added landmark, if there is one."""
        viewer = self._session.viewer
        images = viewer.order.images
        for image in chain(images[viewer.order.row + 1 :], images[: viewer.order.row]):
            if lacking_added(self._workspace, image):
                viewer.select(())
                viewer.show(image)
                return True
        return False

    def _can_propose(self) -> bool:
        prediction = self._session.scene.prediction
        has_model = self._predictor.models.trained or (prediction and prediction.model)
        return self._proposing is None and bool(has_model)

    def _propose_all(self) -> None:
        session = self._session
        rejections = session.document.rejections
        model = self._predictor.model_for_new_images
        count = 0
        failure = ""

        def keep(batch: Mapping[str, Instances]) -> None:
            nonlocal count
            wanted = {image: rejections.filtered(image, batch[image]) for image in batch}
            self._workspace.propose(wanted)
            for image, proposals in wanted.items():  # an image labelled meanwhile gets none
                keys = {instance.key for instance in self._workspace.instances(image)}
                if any(one.key in keys and one.proposed.any() for one in proposals):
                    count += 1
            session.document.announce_change(wanted.keys())

        def failed(error: StudioError) -> None:
            nonlocal failure
            failure = str(error)

        def ended() -> None:
            self._proposing = None
            outcome = f"{counted(count, 'image')} got proposals."
            if failure:
                session.messages.complain(f"{outcome} {failure}")
            else:
                session.messages.tell(
                    f"{outcome} They stay unconfirmed, and out of the label files, "
                    f"until {key_of('accept')} accepts them."
                )

        address = WorkspaceAddress.to(self._workspace)
        self._proposing = session.jobs.start(
            "Proposing labels", propose_all, address, model, item=keep, failed=failed, ended=ended
        )


def _describe_error(error: MeasuredError) -> str:
    if error.pixels is None:
        return ""
    text = f"error {error.pixels:.1f} px"
    if error.missed:
        text += f", {error.missed} missed"
    return f"{text} at {counted(error.images, 'image')}"  # labels may have come since
