"""The line on the canvas that says what is wrong here, or what to do next."""

from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import key_of


def hint_for(session: Session) -> str:
    instance, prediction = session.instance, session.prediction
    if session.label_error:
        return f"These labels cannot be read, and are left as they are.\n{session.label_error}"
    if session.view.hidden:
        return f"Overlays are hidden. {key_of('hide')} shows them."
    if (index := session.to_place) is not None:
        name, count = session.scheme.names[index], len(session.scheme)
        return (
            f"Click to place {name} ({index + 1} of {count}). {key_of('next-landmark')} skips it."
        )
    if instance is not None and instance.proposed.any():
        return f"Dashed points are proposals. Drag the wrong ones, then {key_of('accept')} accepts."
    if instance is not None and _is_newly_labelled(session):
        return f"{key_of('suggest')} goes to the next image to label, {key_of('save')} saves."
    if prediction is not None and prediction.model is not None and not prediction.results:
        advice = f"{key_of('box')} draws a box to start from"
        if instance is None:
            advice += f", {key_of('add')} adds an instance"
        return f"The model found no object here. {advice}."
    if instance is None and (prediction is not None or session.predictor.is_training):
        return f"No labels here. {key_of('add')} adds an instance."
    return ""


def _is_newly_labelled(session: Session) -> bool:
    workspace = session.workspace
    return session.image in workspace.unsaved and not workspace.source.has_labels(session.image)
