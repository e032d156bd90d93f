"""The edits that keys, menus and mouse gestures make to the current image."""

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from landmark_studio.gui.session.document import LabelDocument
from landmark_studio.gui.session.manual_start import ManualStarter
from landmark_studio.gui.session.viewer import Viewer
from landmark_studio.labels import Author, Edit, Instance, Points, State
from landmark_studio.labels.differences import is_same, with_points_from
from landmark_studio.labels.edit import FROM_MODEL
from landmark_studio.locate import METHOD_BY_NAME

KEY_REPEAT_SECONDS = 0.7  # nudges closer together than this are one undo step


class Editor:
    """Turns an action on the selection, such as "move", into an `Edit` of the document.

    Each call is one undo step. Ask the matching `has_...` property before calling.
    Positions and distances are in image pixels.
    """

    def __init__(self, document: LabelDocument, viewer: Viewer, starter: ManualStarter) -> None:
        # The doubtful points of the current instance, while a review has brought the user to it.
        self.suspect_points: Sequence[int] | None = None
        # The image and key of a proposal that is to be accepted without its doubtful points.
        self.without_doubtful: tuple[str, int] | None = None
        self._document = document
        self._viewer = viewer
        self._scene = viewer.scene
        self._starter = starter
        self._last_nudge_target: object = None
        self._last_nudge_time = 0.0

    @property
    def has_instance(self) -> bool:
        """Whether there is a current instance, and it can be edited now."""
        return self._viewer.can_edit and self._scene.instance is not None

    @property
    def has_points(self) -> bool:
        """Whether any selected landmark has a position."""
        return self.has_instance and bool(self._instance.present[self._selected].any())

    @property
    def accept_drops_doubtful(self) -> bool:
        """Whether `accept` would leave points out. It never leaves out all."""
        instance = self._scene.instance
        if instance is None or self.without_doubtful != (self._scene.image, instance.key):
            return False
        return bool(0 < self._scene.doubts(instance).sum() < instance.present.sum())

    @property
    def has_result(self) -> bool:
        """Whether the model has found the object of the current instance."""
        return self.has_instance and self._scene.result is not None

    @property
    def has_proposals(self) -> bool:
        """Whether the current instance has unconfirmed points."""
        return self.has_instance and bool(self._instance.proposed.any())

    # Points

    def move(self, by: ArrayLike) -> None:
        """Move the selected points. Unconfirmed proposals follow them; labels never do."""
        self.reshape(f"Move {self._selection_name()}", self.moved(self._instance, by))

    def moved(self, instance: Instance, by: ArrayLike) -> Instance:
        """Return the instance with its selected points moved, without making an edit."""
        landmarks = [index for index in self._selected if instance.present[index]]
        return instance.placed(landmarks, instance.points[landmarks] + np.asarray(by))

    def snap(self, positions: Points) -> None:
        """Put the selected points where the user has had the model's scores take them."""
        snapped = self._instance.placed(self._selected, positions)
        self.reshape(f"Snap {self._selection_name()}", snapped)

    def nudge(self, dx: float, dy: float) -> None:
        """Move the selected points. A quick run of nudges is undone as one step."""
        self.nudge_to(f"Move {self._selection_name()}", self.moved(self._instance, (dx, dy)))

    def nudge_to(self, title: str, changed: Instance) -> None:
        """Like `reshape`, for a key that may be held down."""
        is_soon = time.monotonic() - self._last_nudge_time < KEY_REPEAT_SECONDS
        is_same_run = is_soon and (title, self._nudge_target()) == self._last_nudge_target
        self.reshape(title, changed, amend=is_same_run)
        self._last_nudge_target = title, self._nudge_target()
        self._last_nudge_time = time.monotonic()

    def reshape(self, title: str, changed: Instance, amend: bool = False) -> bool:
        """Replace the current instance, let its proposals follow, and say whether it changed."""
        if is_same(changed, self._instance):
            return False
        return self.replace(title, self._with_proposals_refitted(changed), amend)

    def replace(self, title: str, changed: Instance, amend: bool = False) -> bool:
        """Put an instance, just as it is, in place of the one with its key."""
        edit = Edit(title, {self._scene.image: self._scene.instances_with(changed)})
        return self._document.apply(edit, amend)

    def place(self, position: Points) -> None:
        """Place the selected landmark, and select the next missing one that is not hidden.

        In a review, only the suspect's own points come next.
        """
        index = self._selected[0]
        scene = self._scene
        current = self._instance
        # The first point of an instance goes to the box that waits there, if there is one.
        waiting = None if current.present.any() else scene.waiting_instance_at(position)
        placed = (waiting or current).placed([index], position)
        self._viewer.select([index], placed.key)
        instances = scene.instances_with(self._with_proposals_refitted(placed))
        if current.key == self._starter.blank_key and placed.key != current.key:
            instances = tuple(one for one in instances if one.key != current.key)
        self._document.apply(Edit(f"Place {self._selection_name()}", {scene.image: instances}))
        if placed.key == self._starter.blank_key and self._starter.can_finish_clicking:
            self._starter.start_from_labels()
        if self.suspect_points is not None:
            lacking = [each for each in self.suspect_points if not self._instance.present[each]]
            self._viewer.select(lacking[:1] or [index])
            return
        missing = scene.still_to_place
        self._viewer.select(missing[missing > index][:1])

    def toggle_occluded(self) -> None:
        """Mark the selected points occluded, or visible if none of them is visible now."""
        selected = self._selected
        is_any_visible = (self._instance.states[selected] == State.VISIBLE).any()
        state = State.OCCLUDED if is_any_visible else State.VISIBLE
        title = f"Mark {self._selection_name()} {state.name.lower()}"
        self.replace(title, self._instance.marked(selected, state).accepted(selected))

    def mark_missing(self) -> None:
        self._document.rejections.add_points(self._instance, self._selected)
        instance = self._instance.marked(self._selected, State.MISSING)
        self.replace(f"Mark {self._selection_name()} missing", instance)

    def drop_doubtful(self) -> None:
        """Mark as missing the proposed points that their model is unsure of."""
        doubts = self._scene.doubts(self._instance)
        if doubts.any():
            self.replace(
                "Leave out the doubtful points", self._instance.marked(doubts, State.MISSING)
            )

    def accept(self) -> None:
        """Make the current instance's proposals labels, and go to the next one that has any."""
        scene = self._scene
        machine = scene.machine_labels_of(self._instance)
        instance = self._instance
        if self.accept_drops_doubtful:
            instance = instance.marked(scene.doubts(instance), State.MISSING)
        accepted = {scene.image: scene.instances_with(instance.accepted())}
        source = machine.name if machine else FROM_MODEL
        self._document.apply(Edit("Accept the proposal", accepted, source=source))
        waiting = [instance for instance in self._scene.instances if instance.proposed.any()]
        if waiting:
            self._viewer.select(self._selected, waiting[0].key)

    def take_result(self, method: str, *, whole_shape: bool) -> None:
        """Make a method's points the labels. An empty `method` means the most accurate one."""
        prediction = self._scene.prediction
        result = self._scene.result
        assert prediction and prediction.model and result
        method = method or prediction.model.default_method
        points = prediction.points_of(result, method)
        states = np.where(
            self._instance.present, self._instance.states, prediction.proposer.states(result)
        )
        if whole_shape:
            wanted = np.flatnonzero(states != State.MISSING).tolist()
        else:  # the user asks for these very points, even if the model takes them for hidden
            wanted = self._selected
            states[states == State.MISSING] = State.VISIBLE
        found = [index for index in wanted if np.isfinite(points[index]).all()]
        if found:
            target = "the shape" if whole_shape else self._selection_name()
            title = f"Take {METHOD_BY_NAME[method].title} for {target}"
            taken = Instance.of(points, states, Author.ACCEPTED)
            self.replace(title, with_points_from(self._instance, found, taken))

    # Instances

    def add_instance(self) -> None:
        """Propose an object that the model found and nothing labels, or else add a blank one."""
        scene = self._scene
        instance = self._unclaimed_proposal() or Instance.empty(len(scene.scheme))
        self._starter.blank_key = None if instance.present.any() else instance.key
        self._document.apply(Edit("Add an instance", {scene.image: (*scene.instances, instance)}))
        self._viewer.select((), instance.key)
        self._viewer.select(np.flatnonzero(~instance.present & ~scene.left_out)[:1])

    def remove_instance(self) -> None:
        """Remove the current instance. A box from the label file first loses only its proposal."""
        scene = self._scene
        workspace = self._document.workspace
        removed = self._instance
        if removed.key in scene.boxes and removed.proposed.any():
            workspace.propose({scene.image: scene.instances})  # so that undo can bring it back
            self.replace("Remove a proposal", removed.confirmed())
            return
        others = tuple(instance for instance in scene.instances if instance.key != removed.key)
        if all(stored.key != removed.key for stored in workspace.instances(scene.image)):
            # It was only shown. Once it is in the journal, undo can bring it back.
            workspace.propose({scene.image: scene.instances})
        if removed.proposed.any():
            self._document.rejections.add(scene.image, removed)
        self._document.apply(Edit("Remove an instance", {scene.image: others}))
        self._viewer.select(())

    # Helpers

    @property
    def _instance(self) -> Instance:
        instance = self._scene.instance
        assert instance is not None
        return instance

    @property
    def _selected(self) -> list[int]:
        return list(self._scene.selected)

    def _selection_name(self) -> str:
        selected = self._selected
        if len(selected) == 1:
            return self._scene.scheme.names[selected[0]]
        return f"{len(selected)} points"

    def _nudge_target(self) -> object:
        """Return a value that changes with the selection, and with any edit."""
        scene = self._scene
        return scene.image, self._instance.key, scene.selected, self._document.workspace.revision

    def _unclaimed_proposal(self) -> Instance | None:
        scene = self._scene
        prediction = scene.prediction
        if prediction is None or not prediction.results:
            return None
        claimed = {id(result) for result in prediction.results_by_key(scene.instances).values()}
        unclaimed = [result for result in prediction.results if id(result) not in claimed]
        proposals = tuple(map(prediction.proposer.proposal, unclaimed))
        wanted = self._document.rejections.filtered(scene.image, proposals)
        return wanted[0] if wanted else None

    def _with_proposals_refitted(self, instance: Instance) -> Instance:
        prediction = self._scene.prediction
        pyramid = self._scene.pyramid
        if prediction is None or pyramid is None or not instance.proposed.any():
            return instance
        if not self._scene.can_refit(instance):
            return instance
        return prediction.refitted(instance, self._scene.result, instance.proposed, pyramid.picture)
