"""What is shown, apart from what is labelled."""

from dataclasses import dataclass, field
from typing import Literal

from landmark_studio.gui.session.pyramid import Tone


@dataclass(frozen=True)
class View:
    layers: frozenset[str] = frozenset(
        {"labels", "mlll", "bilbo", "troll", "joint", "box", "heatmap"}
    )
    hidden: bool = False  # all overlays at once
    heat_of_all: bool = False  # else of the selected landmarks, if there are any
    heat_kind: Literal["likelihood", "prior", "posterior"] = "likelihood"
    heat_opacity: float = 0.6
    traced: tuple[str, int] = ("mlll", 0)  # the method and pass whose maps and regions are drawn
    take_from: str = ""  # the method whose result the user takes; empty for the model's best
    is_offering: bool = False  # a suspect's proposal, which results and names must not hide
    keep_zoom: bool = False  # when stepping to another image
    tone: Tone = field(default_factory=Tone)

    def shows(self, layer: str) -> bool:
        return layer in self.layers and not self.hidden
