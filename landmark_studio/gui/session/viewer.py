"""Which image the user is looking at, what is selected in it, and how it is displayed."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from landmark_studio.assist.propagation.stored import confidences_in
from landmark_studio.gui.session.bilbo_trial import BilboTrial
from landmark_studio.gui.session.display import DisplayOptions, recall_layers, remember_layers
from landmark_studio.gui.session.document import LabelDocument
from landmark_studio.gui.session.image_cache import ImageCache
from landmark_studio.gui.session.image_order import ImageOrder
from landmark_studio.gui.session.prediction import Prediction
from landmark_studio.gui.session.predictor import Predictor
from landmark_studio.gui.session.scene import Scene
from landmark_studio.gui.session.track_colours import TrackColours
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.gui.widgets.views import View
from landmark_studio.locate.trace import ScoreMap
from landmark_studio.media.video.names import frame_named
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.boxes import waiting_boxes

PREFETCH_BYTES = 110e6  # of images that are decoded ahead
AFTER_PAINT_MS = 2
SKIM_MS = 120  # frames that follow each other sooner are only glanced at, and get no prediction
SKIM_AHEAD = 8  # frames, which last while those before a key frame are decoded


class Viewer(QObject):
    """Keeps the `scene` of the current image up to date, and fetches the next images ahead."""

    image_changed = Signal()  # another image is current, or the current one has been decoded
    prediction_changed = Signal()
    selection_changed = Signal()
    options_changed = Signal()
    order_changed = Signal()

    def __init__(
        self,
        document: LabelDocument,
        images: ImageCache,
        predictor: Predictor,
        options: DisplayOptions,
    ) -> None:
        super().__init__()
        self.scene = Scene(document.workspace.scheme, options)
        self.order = ImageOrder(document.workspace.images)
        self.trial = BilboTrial(images)
        self.colours = TrackColours(document.workspace)
        self.looks_ahead = True  # whether the neighbouring images are prepared too
        self._document = document
        self._images = images
        self._predictor = predictor
        self._is_prediction_frozen = False
        self._has_jumped = False  # to an image that is no neighbour of the one before
        self._prefetch_count = 1  # how many images of the present size fit in PREFETCH_BYTES
        self._prefetch_after_paint = DelayedCall(self, self._prefetch, AFTER_PAINT_MS)
        self._followed_track: str | None = None  # stays current from frame to frame
        self._is_skimming = False
        self._skim_timer = DelayedCall(self, self._end_skim, SKIM_MS)
        # Qt calls slots in the order of connection, so the scene is fresh when widgets hear of it.
        document.labels_changed.connect(self._read_labels)
        document.replayed.connect(self._show_one_of)
        images.decoded.connect(self._image_decoded)
        predictor.updated.connect(self._take_prediction)
        self.trial.changed.connect(self._take_prediction)

    def close(self) -> None:
        self._prefetch_after_paint.stop()
        self._skim_timer.stop()
        self.trial.close()
        self.order.images = ()  # so that nothing is fetched ahead any more

    @property
    def can_edit(self) -> bool:
        """Whether the image and its labels are on screen, and no large step is under way."""
        is_shown = self.scene.pyramid is not None and not self.scene.label_error
        return is_shown and not self._document.is_busy

    @property
    def is_settled(self) -> bool:
        """Whether the image and the prediction of an up-to-date model have arrived."""
        image = self.scene.image
        if self._images.get(image) is None and not self._images.error(image):
            return False
        is_waiting = self._prefetch_after_paint.isActive() or self._is_skimming
        return not is_waiting and self.trial.is_settled and self._predictor.is_settled

    # Going to an image

    def show(self, image: str, row: int | None = None) -> None:
        """Go to an image. Giving its `row` in the order saves a search."""
        if image == self.scene.image:
            return
        if row is None:
            row = self.order.row_of(image)
        steps = row - self.order.row
        self._is_skimming = False
        if frame_named(image):
            self._is_skimming = self._skim_timer.isActive()
            self._skim_timer.postpone()
        self._has_jumped = not 0 < abs(steps) <= (SKIM_AHEAD if self._is_skimming else 1)
        if self._is_skimming:
            self.order.direction = 1 if steps > 0 else -1
        self.order.row = row
        if self.scene.instance and self.scene.instance.track:
            self._followed_track = self.scene.instance.track
        self.scene.image = image
        self.scene.chosen_key = None
        self._take_image()

    def show_instance(self, image: str, number: int) -> None:
        """Go to an image, and to the instance with this number among those that have labels."""
        self.show(image)
        keys = self.scene.labelled_keys
        if number < len(keys):
            self.select(self.scene.selected, keys[number])

    def step(self, by: int) -> None:
        """Go so many images forwards, or backwards if negative, but not beyond the ends."""
        order = self.order
        order.direction = 1 if by > 0 else -1
        if order.images:
            row = min(max(order.row + by, 0), len(order.images) - 1)
            self.show(order.images[row], row)

    def show_next_of(self, images: Sequence[str]) -> None:
        """Go to the one of these images that follows the current one, or else to the first."""
        index = images.index(self.scene.image) + 1 if self.scene.image in images else 0
        self.show(images[index % len(images)])

    def set_order(self, images: Sequence[str]) -> None:
        """Step through these images from now on."""
        self.order.images = images
        self.order.row = self.order.row_of(self.scene.image)
        self.order_changed.emit()

    def reload_images(self) -> None:
        """Decode and predict anew. The old image stays on screen until the new one is there."""
        self._images.clear()
        self._prefetch()
        self._predictor.refresh()

    def next_scene(self) -> Scene | None:
        """Return what one more step the same way will show, if that image has been decoded."""
        ahead = self.order.ahead(1)
        if not ahead:
            return None
        scene = Scene(self.scene.scheme, self.scene.options, ahead[0])
        scene.pyramid = self._images.get(scene.image)
        if scene.pyramid is None:
            return None
        scene.selected = self.scene.selected
        scene.prediction = self._predictor.get(scene.image)
        self._put_labels_into(scene)
        return None if scene.label_error else scene

    # The selection

    def select(self, landmarks: Iterable[int], key: int | None = None) -> None:
        """Select these landmarks, in the instance that has `key` or else in the current one."""
        self.scene.selected = tuple(int(index) for index in landmarks)
        if key is not None:
            self.scene.chosen_key = key
        self.selection_changed.emit()

    # The display options

    def set_options(self, **changes: Any) -> None:
        """Change fields of the scene's `DisplayOptions`."""
        self.scene.options = replace(self.scene.options, **changes)
        self._prefetch()  # another method may be needed now
        self.options_changed.emit()

    def set_view(self, view: View) -> None:
        """Show the layers that were last on in this view. Those that features added stay."""
        options = self.scene.options
        remember_layers(options)
        layers = recall_layers(view) | options.layers.difference(LAYER_STYLES)
        self.set_options(view=view, layers=layers, hides_overlays=False, shows_evidence=False)

    def show_layer(self, layer: str, shown: bool) -> None:
        """Switch a layer on or off. If all overlays were hidden, they come back."""
        layers = self.scene.options.layers
        layers = layers | {layer} if shown else layers - {layer}
        self.set_options(layers=layers, hides_overlays=False, shows_evidence=False)

    def show_audit_maps(self, maps: list[ScoreMap] | None) -> None:
        """Show these heatmaps in place of the prediction's, or with None the prediction's again."""
        if maps is not self.scene.audit_maps:
            self.scene.audit_maps = maps
            self.options_changed.emit()

    # Keeping the scene up to date

    def freeze_prediction(self, is_frozen: bool) -> None:
        """Hold new predictions back, so that no proposal is replaced while the mouse is on it."""
        self._is_prediction_frozen = is_frozen
        if is_frozen:
            return
        newest = self._newest_prediction()
        if newest is not None and newest is not self.scene.prediction:
            self._take_prediction()

    def _show_one_of(self, images: Collection[str]) -> None:
        if images and self.scene.image not in images:
            self.show(next(iter(images)))

    def _image_decoded(self, image: str) -> None:
        if image == self.scene.image:
            self._take_image()
        else:
            self._prefetch()

    def _take_image(self) -> None:
        scene = self.scene
        scene.pyramid = self._images.get(scene.image)
        scene.image_error = self._images.error(scene.image)
        scene.prediction = self._newest_prediction()
        if scene.pyramid is None or (self._has_jumped and scene.prediction is None):
            self._prefetch()
        else:
            self._prefetch_after_paint.request()  # busy threads would slow the repaint down
        self._read_labels()
        self.image_changed.emit()

    def _newest_prediction(self) -> Prediction | None:
        return self.trial.applied_to(self.scene.image, self._predictor.get(self.scene.image))

    def _take_prediction(self) -> None:
        newest = self._newest_prediction()
        if newest is not None and newest is not self.scene.prediction:
            is_step_back = newest.is_preview and self.scene.has_all_results
            if not (is_step_back or self._is_prediction_frozen):
                self.scene.prediction = newest
                self._read_labels()
                self._prefetch_after_paint.request()
        self.prediction_changed.emit()

    def _read_labels(self) -> None:
        self._put_labels_into(self.scene)

    def _put_labels_into(self, scene: Scene) -> None:
        scene.machine_labels = self._document.machine_labels
        scene.carried = confidences_in(self._document.workspace, scene.image)
        try:
            scene.instances = self._document.shown_instances(scene.image, scene.prediction)
            scene.label_error = ""
        except StudioError as error:
            scene.instances = ()
            scene.label_error = str(error)
        scene.boxes = waiting_boxes(self._document.workspace, scene.image)
        scene.colours = self.colours.of_all(instance.track for instance in scene.instances)
        if scene.chosen_key is None and self._followed_track and frame_named(scene.image):
            keys = (each.key for each in scene.instances if each.track == self._followed_track)
            scene.chosen_key = next(keys, None)

    def _end_skim(self) -> None:
        if self._is_skimming and self.scene.is_loading:
            self._skim_timer.postpone()
        elif self._is_skimming:
            self._is_skimming = False
            self._prefetch()

    def _prefetch(self) -> None:
        """Ask for the current image and its neighbours, and for predictions of the first two."""
        scene = self.scene
        if scene.pyramid is not None:
            self._prefetch_count = max(1, int(PREFETCH_BYTES // scene.pyramid.pixels.nbytes))
        wanted = [scene.image]
        if self._is_skimming:
            count = 0 if self._has_jumped else min(SKIM_AHEAD, self._prefetch_count)
            self._images.want(wanted + self.order.ahead(*range(1, count + 1)))
            self._predictor.want((), ())
            return
        # After a jump, all cores go to the current image until its overlays are there.
        has_time = not self._has_jumped or scene.has_all_results or scene.image_error
        if self.looks_ahead and has_time:
            wanted += self.order.ahead(1, 2, -1)[: self._prefetch_count]
        self._images.want(wanted)
        decoded = []
        if not scene.is_loading:  # decoding comes first
            decoded = [image for image in wanted[:2] if self._images.get(image) is not None]
        options = scene.options
        layers = options.layers | {options.shown_pass.method, options.take_from}
        self._predictor.want(decoded, layers)
