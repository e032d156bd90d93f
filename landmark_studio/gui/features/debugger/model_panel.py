"""What the model on screen has learned, for one landmark and for the whole shape."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from landmark_studio.gui.features.debugger import model_views
from landmark_studio.gui.features.debugger.base_panel import DebuggerPanel
from landmark_studio.gui.features.debugger.model_views import (
    DEVIATIONS,
    Curve,
    Gallery,
    VariancePlot,
)
from landmark_studio.gui.features.debugger.sketch import Sketch
from landmark_studio.gui.widgets.controls import Line, button, choice, column, row, slider, tooltip
from landmark_studio.locate import Model, inspect

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

KERNELS_SHOWN = 4
NOTCHES = 10  # to a standard deviation
HELP = {
    "means": "The mean landmark template, then the mean background. Gradient templates show "
    "one star for each tap, with a stroke along each edge direction.",
    "kernels": "Light counts for the landmark and dark against it. Pixel templates show the most "
    "discriminating kernels; gradient templates show one for each level, coarse to fine.",
    "sampling": "The landmark's template (solid), the ring in which background samples are "
    "centred (crosses), and one such sample (dashed).",
    "variance": "Pixel templates: the variance that ARSVD keeps after each block, of that step "
    "(dashed) and of all samples so far (solid). Gradient templates use no ARSVD, so this shows "
    "the shape's variance in BILBO's first modes.",
    "prior": "Where each landmark lies once the shape is aligned: MAP's log prior.",
    "modes": "The mean shape, moved along one of BILBO's modes.",
}


class ModelPanel(DebuggerPanel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.model: Model | None = None
        self._drawn: object = None
        self.landmark = choice("Landmark", {}, self._select)
        self.landmark.setMinimumWidth(170)
        self.about = Line(muted=True)
        self.mode = choice("Shape mode", {}, lambda _: self.refresh_soon())
        self.mode.setMinimumWidth(125)
        reach = DEVIATIONS * NOTCHES
        self.amount = slider(
            "Standard deviations", -reach, reach, 2 * NOTCHES, lambda _: self.refresh_soon()
        )
        self.amount.setFixedWidth(130)
        self.views = {name: Sketch(name, margin=5) for name in ("sampling", "prior", "modes")}
        self.means, self.kernels = Gallery("Mean templates"), Gallery("Kernels")
        self.variance = VariancePlot()
        self.titles = {name: Line() for name in HELP}
        widgets: dict[str, QWidget] = {"means": self.means, "kernels": self.kernels}
        widgets |= {"variance": self.variance, **self.views}
        body = row()
        for name, text in HELP.items():
            widgets[name].setToolTip(tooltip(text))
            figure = column(self.titles[name], widgets[name])
            figure.setSpacing(1)
            figure.setStretch(1, 1)
            body.addLayout(figure, {"variance": 12, "kernels": 10, "means": 10}.get(name, 9))
        settings = button("Settings…", lambda: bench.commands.run("settings"))
        header = row(self.landmark, settings, self.about, self.mode, self.amount)
        header.setStretchFactor(self.about, 1)
        self.set_body(body, header)
        for name in ("prior", "modes"):
            self.views[name].picked.connect(self._select)

    def follow(self) -> str:
        prediction = self.session.prediction
        for widget in (self.landmark, self.mode, self.amount):
            widget.setEnabled(prediction is None or prediction.model is not None)
        if prediction is None:
            return "" if self.model else self.why_no_result()  # keeps still between two images
        if prediction.model is None:
            return self.why_no_result()
        if prediction.model is not self.model:
            self._list(prediction.model)
        model = self.model = prediction.model
        if selected := self.selected_in(prediction.columns):
            self.landmark.setCurrentIndex(selected[0])
        kind = "pixel" if model.settings.templates == "pixels" else "gradient"
        self.about.set_text(f"{prediction.about}, with {kind} templates")
        landmark = self.landmark.currentIndex()
        is_chosen = bool(selected) or landmark not in prediction.columns
        if (drawn := (model, landmark, is_chosen)) != self._drawn:
            self._drawn = drawn
            self._show_templates(model, landmark)
            self._show_variance(model, landmark)
            model_views.show_prior(self.views["prior"], model, landmark if is_chosen else None)
            self.titles["prior"].set_text("Prior" if is_chosen else "Prior of all")
        deviations, mode = self.amount.value() / NOTCHES, self.mode.currentIndex()
        model_views.show_mode(self.views["modes"], model, landmark, mode, deviations)
        self.titles["modes"].set_text(f"Mode {mode + 1} at {deviations:+.1f} s.d.")
        return ""

    def _list(self, model: Model) -> None:
        modes = [f"Mode {n}: {share:.1%}" for n, share in enumerate(inspect.mode_shares(model), 1)]
        for widget, titles in ((self.landmark, model.scheme.names), (self.mode, modes)):
            chosen = widget.currentIndex()
            widget.clear()
            for index, title in enumerate(titles):
                widget.addItem(title, index)
            widget.setCurrentIndex(min(max(chosen, 0), len(titles) - 1))

    def _select(self, landmark: int) -> None:
        self.landmark.setCurrentIndex(landmark)
        if self.session.prediction:
            self.select_from(self.session.prediction.columns, [landmark])

    def _show_templates(self, model: Model, landmark: int) -> None:
        means, kernels = inspect.mean_templates(model, landmark), inspect.kernels(model, landmark)
        pictures = map(inspect.as_picture, means)
        self.means.set_pictures(dict(zip(("landmark", "background"), pictures, strict=True)))
        self.titles["means"].set_text("Mean templates")
        kind = "" if model.subspaces else "level "
        shown = {
            f"{kind}{number}": inspect.as_picture(kernel, signed=True)
            for number, kernel in enumerate(kernels[:KERNELS_SHOWN], 1)
        }
        self.kernels.set_pictures(shown)
        self.titles["kernels"].set_text(
            f"Kernels, {len(shown)} of {len(kernels)}" if len(shown) < len(kernels) else "Kernels"
        )
        sampling = inspect.sampling(model, landmark, 60)
        model_views.show_sampling(self.views["sampling"], sampling)
        self.titles["sampling"].set_text("Samples, {1}×{0} px".format(*sampling.template))

    def _show_variance(self, model: Model, landmark: int) -> None:
        if kept := inspect.variance_kept(model, landmark):
            curves = []
            for (name, shares), layer in zip(kept.items(), ("labels", "mlll"), strict=True):
                curves.append(Curve(shares.in_all, layer, name))
                curves.append(Curve(shares.in_step, layer, dashed=True))
            self.variance.set_curves("Blocks", curves)
            self.titles["variance"].set_text("ARSVD variance kept, %")
        else:
            total = inspect.mode_shares(model).cumsum()
            self.variance.set_curves("Modes", [Curve(total, "bilbo")])
            self.titles["variance"].set_text("Shape variance kept, %")
