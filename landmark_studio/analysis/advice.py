"""What to tell the user would help, where a model does poorly without the pretrained features."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from landmark_studio.locate.backbone.weights import COMMAND, MEGABYTES, weights_file

if TYPE_CHECKING:
    from landmark_studio.locate import Model


POOR_FIT = (
    "The model fits these labels poorly. "
    "Pretrained features help with objects that bend, turn or are partly hidden."
)
NO_FACE = "With pretrained features, the starter also finds turned and partly hidden faces."
HOW_TO_GET = f"`{COMMAND}` gets them ({MEGABYTES} MB)."


def advice_on_fit(models: Iterable[Model]) -> list[str]:
    """Return a note if most of these models, such as those of the folds, want the features."""
    wants = [model.wants_backbone for model in models]
    if not any(wants) or 2 * sum(wants) < len(wants):
        return []
    if weights_file() is None:
        return [f"{POOR_FIT} {HOW_TO_GET} Then train again."]
    return [f"{POOR_FIT} They are here now: train again to use them."]


def advice_on_missed_faces() -> list[str]:
    """Return a note for when the starter has missed faces, if anything would help."""
    return [f"{NO_FACE} {HOW_TO_GET}"] if weights_file() is None else []
