"""Everything that the canvas shows of one image."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from landmark_studio.assist.proposing import DOUBTFUL_BELOW
from landmark_studio.gui.session.display import DisplayOptions
from landmark_studio.gui.session.prediction import Prediction
from landmark_studio.gui.session.pyramid import ImagePyramid
from landmark_studio.labels import Instance, Instances, Points, Scheme, State
from landmark_studio.labels.boxes import Box, area_of, holds
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate.trace import Pass, Result, ScoreMap

# The model disagrees with a label if it is this many times as far off as at the median label.
TIMES_THE_USUAL = 5
LEAST_DISAGREEMENT = 0.3  # as a share of the distance at which a point fails

if TYPE_CHECKING:
    from landmark_studio.assist.refining.machine_labels import MachineLabels


class Scene:
    """One image with its labels, the model's prediction, the selection and the display options.

    The viewer keeps one scene for the current image, and changes it in place. Everyone else only
    reads it. The canvas also asks for a scene of the next image, to paint that ahead of time.
    """

    def __init__(self, scheme: Scheme, options: DisplayOptions, image: str = "") -> None:
        self.scheme = scheme
        self.options = options
        self.image = image  # its name in the data set
        self.pyramid: ImagePyramid | None = None  # None while it is decoded, or if that failed
        self.image_error = ""  # why the image cannot be decoded
        self.label_error = ""  # why its labels cannot be read
        self.prediction: Prediction | None = None
        self.machine_labels: MachineLabels | None = None  # another program's proposals
        self.carried: dict[int, NDArray[np.float64]] = {}  # confidences, by the instance's key
        self.instances: Instances = ()  # the labels, or the model's proposals if there are none
        self.colours: dict[str, str] = {}  # of the individuals among them, by name
        self.boxes: dict[int, Box] = {}  # of the instances saved without points, by key
        self.selected: tuple[int, ...] = ()  # indices of landmarks of the current instance
        self.chosen_key: int | None = None  # of the instance that the user clicked on
        # A heatmap for each landmark of a suspect, to show in place of the prediction's. The list
        # is empty while they are being made.
        self.audit_maps: list[ScoreMap] | None = None
        # The current instance is asked for very often, so it is looked up only after a change.
        self._instance: Instance | None = None
        self._looked_in: Instances = ()
        self._looked_for: int | None = None

    @property
    def instance(self) -> Instance | None:
        """The current instance, which commands act on: the chosen one, or else the first."""
        if self._looked_in is not self.instances or self._looked_for != self.chosen_key:
            self._looked_in = self.instances
            self._looked_for = self.chosen_key
            first = self.instances[0] if self.instances else None
            chosen = (instance for instance in self.instances if instance.key == self.chosen_key)
            self._instance = next(chosen, first)
        return self._instance

    @property
    def track(self) -> str:
        """The individual that the current instance is, or else an empty name."""
        instance = self.instance
        return (instance and instance.track) or ""

    @property
    def labelled_keys(self) -> list[int]:
        """The keys of the instances that have labels, which are all that an analysis numbers."""
        return [each.key for each in self.instances if each.confirmed().present.any()]

    @property
    def is_loading(self) -> bool:
        return self.pyramid is None and not self.image_error

    @property
    def has_all_results(self) -> bool:
        """Whether the model has finished its search of the image."""
        return self.prediction is not None and not self.prediction.is_preview

    @property
    def result(self) -> Result | None:
        """What the model found for the current instance, or its best find if there is none."""
        if self.prediction is None or not self.prediction.results:
            return None
        if self.instance is None:
            return self.prediction.results[0]
        return self.prediction.results_by_key(self.instances).get(self.instance.key)

    @property
    def left_out(self) -> NDArray[np.bool_]:
        """A mask of the points that the current instance lacks, and the model takes for hidden.

        An instance that the user is clicking through, without the model's help, has none.
        """
        instance = self.instance
        result = self.result
        if instance is None or result is None or self.prediction is None:
            return np.zeros(len(self.scheme), bool)
        is_hidden = self.prediction.proposer.states(result) == State.MISSING.value
        return is_hidden & ~instance.present & instance.authors.any()

    @property
    def still_to_place(self) -> NDArray[np.intp]:
        """The landmarks that the current instance lacks, but for those that are `left_out`."""
        assert self.instance is not None
        return np.flatnonzero(~self.instance.present & ~self.left_out)

    @property
    def is_being_labelled(self) -> bool:
        """Whether the user is to check points that the set's own model proposes."""
        if self.instance is None or self.prediction is None or not self.options.shows("labels"):
            return False
        return self.prediction.is_learned and bool(self.instance.proposed.any())

    @property
    def shows_heatmap(self) -> bool:
        """Whether the heatmap is on, or helps in Correct to place a suspect's missing point."""
        options = self.options
        is_guiding = self.audit_maps is not None and self.landmark_to_place is not None
        return options.shows("heatmap") or (is_guiding and options.shows("disagreement"))

    def failing_distance(self, instance: Instance) -> float:
        """Return how many pixels from its label a method's point counts as failed."""
        return self.options.failure_limit / 100 * ruler_length(self.scheme, instance.points)

    def disagreeing_distance(self, instance: Instance) -> float:
        """Return how many pixels from its label the model's point is worth showing.

        A failed point always is. Where the model fits the other labels well, so is a nearer one.
        """
        failing = self.failing_distance(instance)
        prediction = self.prediction
        matches = prediction.results_by_key(self.instances) if prediction else {}
        if prediction is None or instance.key not in matches:
            return failing
        distances = np.hypot(*(prediction.points_of(matches[instance.key]) - instance.points).T)
        distances = distances[np.isfinite(distances)]
        usual = np.median(distances) if len(distances) else np.inf
        return float(np.clip(TIMES_THE_USUAL * usual, LEAST_DISAGREEMENT * failing, failing))

    def machine_labels_of(self, instance: Instance) -> MachineLabels | None:
        """Return the machine labels, if the instance's proposals are theirs and not our model's."""
        labels = self.machine_labels
        return labels if labels and labels.row_of(self.image, instance) is not None else None

    def can_refit(self, instance: Instance) -> bool:
        """Whether our model may move the instance's proposals, as it may only its own.

        It would undo the correction that was carried here, or replace another program's points.
        """
        return instance.key not in self.carried and not self.machine_labels_of(instance)

    def doubts(self, instance: Instance) -> NDArray[np.bool_]:
        """Return a mask of the proposed points that their model is unsure of."""
        machine = self.machine_labels_of(instance)
        return self.confidence_of(instance) < (
            machine.doubtful_below if machine else DOUBTFUL_BELOW
        )

    def confidence_of(self, instance: Instance) -> NDArray[np.float64]:
        """Return the model's confidence in each proposed point of an instance, and else NaN."""
        if instance.key in self.carried:
            return np.where(instance.proposed, self.carried[instance.key], np.nan)
        machine = self.machine_labels
        if machine and (row := machine.row_of(self.image, instance)) is not None:
            return machine.proposal(self.image, row, instance).confidences
        prediction = self.prediction
        if prediction is not None and instance.proposed.any():
            result = prediction.results_by_key(self.instances).get(instance.key)
            if result is not None:
                return np.where(instance.proposed, prediction.proposer.confidence(result), np.nan)
        return np.full(len(instance), np.nan)

    @property
    def shown_pass(self) -> Pass | None:
        """The pass of the landmarker whose heatmaps and search regions are drawn."""
        result = self.result
        if result is None and self.prediction is not None:
            results = self.prediction.results
            if len(results) == len(self.instances) == 1:
                result = results[0]  # the only object, however far it is from the only label
        choice = self.options.shown_pass
        passes = result.passes.get(choice.method) if result else None
        if not passes:
            return None
        return passes[min(choice.pass_index, len(passes) - 1)]

    @property
    def landmark_to_place(self) -> int | None:
        """The landmark that the next click places: the selected one, if it is missing."""
        instance = self.instance
        if instance is None or len(self.selected) != 1 or instance.present[self.selected[0]]:
            return None
        return self.selected[0]

    def waiting_instance_at(self, position: Points) -> Instance | None:
        """Return the instance without labels whose box is round this position.

        Where boxes overlap, that is the current instance, or else the one with the smallest box.
        """
        around = [
            instance
            for instance in self.instances
            if instance.key in self.boxes
            and not instance.confirmed().present.any()
            and holds(self.boxes[instance.key], np.array([position]), slack=0)
        ]
        return min(
            around,
            key=lambda one: (one is not self.instance, area_of(self.boxes[one.key])),
            default=None,
        )

    def image_corners(self) -> Points:
        """Return the top left and bottom right corner of the image, in image coordinates."""
        size = (self.pyramid.width, self.pyramid.height) if self.pyramid else (1, 1)
        return np.array([(0, 0), size]) - 0.5

    def instances_with(self, changed: Instance) -> Instances:
        """Return the instances, with `changed` in place of the one that has its key."""
        return tuple(changed if other.key == changed.key else other for other in self.instances)

    def appearance(self) -> tuple[object, ...]:
        """Return a value that is equal for two scenes only if they look the same."""
        selection = (self.selected, self.chosen_key)
        return (
            self.options,
            self.pyramid,
            self.prediction,
            self.instances,
            selection,
            self.audit_maps,
        )
