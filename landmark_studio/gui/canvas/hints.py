"""The line on the canvas that says what is wrong here, or what to do next."""

from landmark_studio.gui.session.scene import Scene
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.labels import Instance
from landmark_studio.support.wording import counted
from landmark_studio.workspace import Workspace


def hint_for(session: Session) -> str:
    """Return the most urgent hint for the current image, or an empty string."""
    scene = session.scene
    instance = scene.instance
    prediction = scene.prediction
    if scene.label_error:
        advice = f"Repair their file, and press {key_of('reload')}."
        return (
            f"These labels cannot be read, and are left as they are. {advice}\n{scene.label_error}"
        )
    if scene.options.hides_overlays:
        return f"Overlays are hidden. {key_of('hide')} shows them."
    landmark = scene.landmark_to_place
    if landmark is not None:
        which = f"{scene.scheme.names[landmark]} ({landmark + 1} of {len(scene.scheme)})"
        if scene.left_out[landmark]:
            take = f"{key_of('take-point')} takes the model's guess"
            return f"{scene.scheme.names[landmark]} seems hidden. A click places it, and {take}."
        return f"Click to place {which}. {key_of('next-landmark')} skips it."
    if instance is not None and instance.proposed.any():
        is_plain = instance.present.all() and not scene.doubts(instance).any()
        if is_plain and session.workspace.added_landmarks:
            onward = f"{key_of('suggest')} goes on, {key_of('pages')} accepts by the page"
            return f"Drag wrong proposals. {key_of('accept')} accepts, {onward}."
        return _proposal_hint(scene, instance)
    if instance is not None and instance.key in scene.boxes and not instance.present.any():
        return "This box waits for its points. Click in it to begin."
    if instance is not None and _is_newly_labelled(session.workspace, scene.image):
        return f"{key_of('suggest')} goes to the next image to label, {key_of('save')} saves."
    if instance is None and _awaits_first_model(session):
        return f"The model is learning, and will propose points. {key_of('add')} adds them by hand."
    if prediction is not None and prediction.model is not None and not prediction.results:
        advice = f"{key_of('box')} draws a box to start from"
        if instance is None:
            advice += f", {key_of('add')} adds an instance"
        elif session.starter.can_start_from_labels:
            advice = f"{key_of('refine')} starts it from your labels, {key_of('box')} from a box"
        return f"The model found no object here. {advice}."
    if instance is None and (prediction is not None or session.predictor.is_training):
        return f"No labels here. {key_of('add')} adds an instance."
    return ""


def _proposal_hint(scene: Scene, instance: Instance) -> str:
    accept = f"{key_of('accept')} accepts"
    is_doubtful = scene.doubts(instance).any()
    if count := int((~instance.present).sum()):  # in few words: two lines would cover the image
        first = ", ? first" if is_doubtful else ""
        points = counted(count, "point")
        return f"Drag wrong proposals{first}; {accept}. {points} left out: see the table."
    if is_doubtful:
        return f"Proposals with a ? are doubtful. Drag the wrong ones, then {accept}."
    return f"Dashed points are proposals. Drag the wrong ones, then {accept}."


def _awaits_first_model(session: Session) -> bool:
    predictor = session.predictor
    prediction = session.scene.prediction
    has_model = predictor.models.trained or (prediction and prediction.model)
    return not (has_model or predictor.is_up_to_date) and session.workspace.has_unsaved_labels


def _is_newly_labelled(workspace: Workspace, image: str) -> bool:
    return (
        image in workspace.touched
        and image in workspace.unsaved
        and not workspace.source.has_labels(image)
    )
