"""The edits that keys, menus and gestures make. Each call is one undo step."""

import time
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.assist.models import taken
from landmark_studio.gui.session.prediction import Prediction
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.theme import STYLES
from landmark_studio.labels import Author, Edit, Instance, Instances, Points, State
from landmark_studio.locate import Model

KEY_REPEAT_SECONDS = 0.7  # nudges closer together than this are one gesture


class Editor:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._last_nudge: tuple[object, float] = (None, 0.0)
        self._blank: int | None = None  # the key of the instance that is being clicked through
        self._awaited: tuple[str, int, Prediction | None] | None = None
        self._awaited_box: tuple[str, Prediction | None] | None = None
        session.prediction_changed.connect(self._fill_gaps)
        session.prediction_changed.connect(self._propose_box_fit)

    @property
    def has_instance(self) -> bool:
        return self._session.can_edit and self._session.instance is not None

    @property
    def has_points(self) -> bool:
        return self.has_instance and bool(self._instance.present[self._selected].any())

    @property
    def has_result(self) -> bool:
        return self.has_instance and self._session.result is not None

    @property
    def has_proposals(self) -> bool:
        return self.has_instance and bool(self._instance.proposed.any())

    @property
    def can_start_model(self) -> bool:
        prediction = self._session.prediction
        if not (self.has_instance and prediction and prediction.model):
            return False
        return (self._instance.confirmed().present & (prediction.columns >= 0)).sum() >= 2

    @property
    def _instance(self) -> Instance:
        instance = self._session.instance
        assert instance is not None
        return instance

    @property
    def _selected(self) -> list[int]:
        return list(self._session.selected)

    def move(self, by: ArrayLike, amend: bool = False) -> None:
        """Move the selected points. Unconfirmed proposals follow them; labels never do."""
        moved = self.moved(self._instance, by)
        self._replace(f"Move {self._what()}", self._followed(moved, moved.proposed), amend)

    def moved(self, instance: Instance, by: ArrayLike) -> Instance:
        which = [index for index in self._selected if instance.present[index]]
        return instance.placed(which, instance.points[which] + np.asarray(by))

    def nudge(self, dx: float, dy: float) -> None:
        session = self._session

        def gesture() -> object:
            return session.image, self._instance.key, session.selected, session.workspace.revision

        last, when = self._last_nudge
        self.move((dx, dy), last == gesture() and time.monotonic() - when < KEY_REPEAT_SECONDS)
        self._last_nudge = gesture(), time.monotonic()

    def place(self, xy: Points) -> None:
        """Place the selected point, and go on to the next missing one."""
        index = self._selected[0]
        placed = self._instance.placed([index], xy)
        self._replace(f"Place {self._what()}", self._followed(placed, placed.proposed))
        if placed.key == self._blank and self.can_start_model:
            self.start_model()
        missing = np.flatnonzero(~self._instance.present)
        self._session.select(missing[missing > index][:1])

    def toggle_occluded(self) -> None:
        instance, which = self._instance, self._selected
        is_visible = (instance.states[which] == State.VISIBLE).any()
        state = State.OCCLUDED if is_visible else State.VISIBLE
        title = f"Mark {self._what()} {state.name.lower()}"
        self._replace(title, instance.marked(which, state).accepted(which))

    def mark_missing(self) -> None:
        instance = self._instance.marked(self._selected, State.MISSING)
        self._replace(f"Mark {self._what()} missing", instance)

    def accept(self) -> None:
        self._replace("Accept the proposal", self._instance.accepted())
        waiting = [instance for instance in self._session.instances if instance.proposed.any()]
        if waiting:
            self._session.select(self._selected, waiting[0].key)

    def take(self, method: str, whole: bool) -> None:
        """Make a method's result the label, for the selected points or the whole shape."""
        prediction, result = self._session.prediction, self._session.result
        assert prediction and prediction.model and result
        method = method or prediction.model.default_method
        shape = prediction.shape(result, method)
        wanted = range(len(shape)) if whole else self._selected
        which = [index for index in wanted if np.isfinite(shape[index]).all()]
        if which:
            title = f"Take {STYLES[method].title} for {'the shape' if whole else self._what()}"
            self._replace(title, self._instance.placed(which, shape[which], Author.ACCEPTED))

    def add_instance(self) -> None:
        """Propose an object that the model found and nothing labels, or else start a blank one."""
        session = self._session
        instance = self._unclaimed_proposal() or Instance.empty(len(session.scheme))
        self._blank = None if instance.present.any() else instance.key
        session.apply(Edit("Add an instance", {session.image: (*session.instances, instance)}))
        session.select(np.flatnonzero(~instance.present)[:1], instance.key)

    def remove_instance(self) -> None:
        session, gone = self._session, self._instance
        others = tuple(instance for instance in session.instances if instance.key != gone.key)
        if all(one.key != gone.key for one in session.workspace.instances(session.image)):
            # It was only shown. Once it is in the journal, undo can bring it back.
            session.workspace.propose({session.image: session.instances})
        if gone.proposed.any():
            session.rejections.add(session.image, gone)
        session.apply(Edit("Remove an instance", {session.image: others}))
        session.select(())

    def start_model(self, propose: bool = True) -> None:
        """Run the model from the labels that are there, and propose the missing points."""
        session = self._session
        assert session.prediction is not None
        start = session.prediction.in_model_scheme(self._instance.confirmed().points)
        if propose:
            self._blank = None
            self._awaited = session.image, self._instance.key, session.prediction
        session.predictor.start_from(session.image, partial(Model.refine, start=start))

    def start_in_box(self, corners: Points) -> None:
        """Run the model in a drawn box, and propose what it finds there."""
        session = self._session
        self._awaited_box = session.image, session.prediction
        session.predictor.start_from(session.image, partial(Model.locate_in, box=corners))

    def step_landmark(self, by: int) -> None:
        selected, count = self._selected, len(self._session.scheme)
        self._session.select(
            [(selected[-1] + by) % count if selected else 0 if by > 0 else count - 1]
        )

    def step_instance(self, by: int) -> None:
        keys = [instance.key for instance in self._session.instances]
        self._session.select(
            self._selected, keys[(keys.index(self._instance.key) + by) % len(keys)]
        )

    def _unclaimed_proposal(self) -> Instance | None:
        if (prediction := self._session.prediction) is None:
            return None
        claimed = {id(result) for result in prediction.matched(self._session.instances).values()}
        free = (result for result in prediction.results if id(result) not in claimed)
        proposals = tuple(Instance.of(prediction.shape(r), authors=Author.PROPOSAL) for r in free)
        return next(iter(self._session.rejections.others(self._session.image, proposals)), None)

    def _propose_box_fit(self) -> None:
        """The fit goes into the instance that is there, else into an empty one, else a new one."""
        session, prediction = self._session, self._session.prediction
        if self._awaited_box is None or prediction is None or self._awaited_box[1] is prediction:
            return
        (image, _), self._awaited_box = self._awaited_box, None
        if image != session.image or prediction.started is None or not session.can_edit:
            return
        matched = prediction.matched(session.instances)
        there = [one for one in session.instances if matched.get(one.key) is prediction.started]
        empty = [one for one in session.instances if not one.present.any()]
        before = next(iter(there + empty), Instance.empty(len(session.scheme)))
        shape = prediction.shape(prediction.started)
        gaps = np.isfinite(shape[:, 0]) & ~before.confirmed().present
        fit = before.placed(gaps, shape[gaps], Author.PROPOSAL)
        if fit != before:
            instances = self._with(fit) if there or empty else (*session.instances, fit)
            session.apply(Edit("Fit a drawn box", {image: instances}))
        session.select((), fit.key)

    def _fill_gaps(self) -> None:
        session = self._session
        if self._awaited is None or self._awaited[2] is session.prediction:
            return
        (image, key, _), self._awaited = self._awaited, None
        if self.has_result and (session.image, self._instance.key) == (image, key):
            filled = self._followed(self._instance, ~self._instance.confirmed().present)
            if filled.proposed.any():
                session.workspace.propose({image: self._with(filled)})
                session.reload_labels([image])

    def _followed(self, instance: Instance, free: NDArray[np.bool_]) -> Instance:
        """With the `free` points proposed anew, round the labels."""
        prediction, result = self._session.prediction, self._session.result
        if not (free.any() and prediction and prediction.model and result and result.fit):
            return instance
        known = prediction.in_model_scheme(instance.confirmed().points)
        shape = taken(prediction.model.follow(result, known), prediction.columns)
        which = free & np.isfinite(shape[:, 0])
        return instance.placed(which, shape[which], Author.PROPOSAL)

    def _with(self, changed: Instance) -> Instances:
        return tuple(changed if i.key == changed.key else i for i in self._session.instances)

    def _replace(self, title: str, changed: Instance, amend: bool = False) -> None:
        self._session.apply(Edit(title, {self._session.image: self._with(changed)}), amend)

    def _what(self) -> str:
        selected = self._selected
        return (
            self._session.scheme.names[selected[0]]
            if len(selected) == 1
            else f"{len(selected)} points"
        )
