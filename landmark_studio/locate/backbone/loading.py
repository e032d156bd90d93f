"""Reading the parts of a model file that rest on the pretrained network."""

from landmark_studio.locate.backbone.finder import BackboneFinder
from landmark_studio.locate.backbone.network import FEATURES, require_weights
from landmark_studio.locate.backbone.scan import Scanner
from landmark_studio.locate.backbone.solver import GuidedSolver
from landmark_studio.locate.backbone.views import RegisteredFraming
from landmark_studio.locate.basics.model_file import Arrays
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.interfaces import Finder
from landmark_studio.locate.joint.search import JointSolver
from landmark_studio.support.errors import StudioError


def load_backbone(
    features: str, arrays: Arrays, gradient: JointSolver, plain: Finder, shape: ShapeModel
) -> tuple[GuidedSolver, BackboneFinder]:
    """Put the network in front of a model's `gradient` levels and `plain` finder."""
    if features != FEATURES:
        raise StudioError(
            f"the model needs the features {features!r}, and this program has {FEATURES!r}: "
            "train it again, or update Landmark Studio"
        )
    require_weights()
    solver = GuidedSolver.from_arrays(arrays, gradient)
    scanner = None
    if isinstance(solver.locator.framing, RegisteredFraming):
        scanner = Scanner.load(arrays, "finder/scan")
    return solver, BackboneFinder(solver.locator, scanner, shape, plain)
