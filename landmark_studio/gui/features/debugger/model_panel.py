"""The Model panel: what the model on screen has learned, for one landmark and for the shape."""

from PySide6.QtWidgets import QLayout, QWidget

from landmark_studio.gui.canvas.sketch import Sketch
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.debugger.base_panel import DebuggerPanel
from landmark_studio.gui.features.debugger.model_views import (
    MOST_DEVIATIONS,
    Gallery,
    VarianceCurve,
    VariancePlot,
    show_mode,
    show_prior,
    show_sampling,
)
from landmark_studio.gui.widgets.controls import (
    ElidedLine,
    button,
    choice,
    column,
    refill,
    row,
    slider,
    tooltip,
    width_for_entries,
)
from landmark_studio.locate import Model, inspect
from landmark_studio.locate.basics.arrays import Floats

KERNELS_SHOWN = 4
BACKGROUND_SAMPLES_SHOWN = 60
NOTCHES_PER_DEVIATION = 10

FIGURE_HELP = {
    "means": "The mean landmark template, then the mean background. Gradient templates show "
    "one star for each tap, with a stroke along each edge direction.",
    "kernels": "Light counts for the landmark and dark against it. Pixel templates show the most "
    "discriminating kernels; gradient templates show one for each level, coarse to fine.",
    "network": "The scorer on the pretrained features, over the network's view. Light is where the "
    "training images showed the landmark, and where this image looks like it.",
    "sampling": "The landmark's template (solid), the ring in which background samples are "
    "centred (crosses), and one such sample (dashed).",
    "variance": "Pixel templates: the variance that ARSVD keeps after each block, of that step "
    "(dashed) and of all samples so far (solid). Gradient templates use no ARSVD, so this shows "
    "the shape's variance in BILBO's first modes.",
    "prior": "Where each landmark lies once the shape is aligned: MAP's log prior.",
    "modes": "The mean shape, moved along one of BILBO's modes.",
}


class ModelPanel(DebuggerPanel):
    """A row of figures, which `FIGURE_HELP` explains."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self.model: Model | None = None
        self._figures_for: object = None  # the model and landmark that the figures show
        self._network_places: Floats | None = None
        self.landmark = choice("Landmark", {}, self._select)
        self.landmark.setMinimumWidth(max(170, width_for_entries(self, self.scene.scheme.names)))
        self.about = ElidedLine(muted=True)
        self.mode = choice("Shape mode", {}, lambda _: self.refresh_soon())
        self.mode.setMinimumWidth(125)
        end = MOST_DEVIATIONS * NOTCHES_PER_DEVIATION
        self.deviations = slider(
            "Standard deviations",
            -end,
            end,
            2 * NOTCHES_PER_DEVIATION,
            lambda _: self.refresh_soon(),
        )
        self.deviations.setFixedWidth(130)
        settings = button("Settings…", lambda: context.commands.run("settings"))
        header = row(self.landmark, settings, self.about, self.mode, self.deviations)
        header.setStretchFactor(self.about, 1)

        self.means = Gallery("Mean templates")
        self.kernels = Gallery("Kernels")
        self.network = Gallery("The network's scores")
        self.sampling = Sketch("sampling", margin=5)
        self.variance = VariancePlot()
        self.prior = Sketch("prior", margin=5)
        self.modes = Sketch("modes", margin=5)
        self.prior.picked.connect(self._select)
        self.modes.picked.connect(self._select)
        self.titles: dict[str, ElidedLine] = {}
        body = row()
        self._network_figure = QWidget()
        self._network_figure.hide()
        self._network_figure.setLayout(self._titled("network", self.network))
        self._sampling_figure = QWidget()
        self._sampling_figure.setLayout(self._titled("sampling", self.sampling))
        body.addWidget(self._network_figure, stretch=12)
        body.addLayout(self._titled("means", self.means), stretch=10)
        body.addLayout(self._titled("kernels", self.kernels), stretch=10)
        body.addWidget(self._sampling_figure, stretch=9)
        body.addLayout(self._titled("variance", self.variance), stretch=12)
        body.addLayout(self._titled("prior", self.prior), stretch=9)
        body.addLayout(self._titled("modes", self.modes), stretch=9)
        self.set_body(body, header)

    def _titled(self, name: str, figure: QWidget) -> QLayout:
        self.titles[name] = ElidedLine()
        figure.setToolTip(tooltip(FIGURE_HELP[name]))
        layout = column(self.titles[name], figure)
        layout.setSpacing(1)
        layout.setStretchFactor(figure, 1)
        return layout

    def show_scene(self) -> str:
        prediction = self.scene.prediction
        for widget in (self.landmark, self.mode, self.deviations):
            widget.setEnabled(prediction is None or prediction.model is not None)
        if prediction is None:
            return "" if self.model else self.why_no_result()  # keeps still between two images
        model = prediction.model
        if model is None:
            return self.why_no_result()
        if model is not self.model:
            self.model = model
            shares = enumerate(inspect.mode_shares(model))
            refill(self.landmark, {name: index for index, name in enumerate(model.scheme.names)})
            refill(self.mode, {f"Mode {index + 1}: {share:.1%}": index for index, share in shares})
        selected = self.selected_in(prediction.model_indices)
        if selected:
            self.landmark.setCurrentIndex(selected[0])
        kind = "pixel" if model.settings.templates == "pixels" else "gradient"
        learned = "pretrained features" if model.backbone else f"{kind} templates"
        self.about.set_text(f"{prediction.about}, with {learned}")
        landmark = self.landmark.currentIndex()
        # A landmark that only the model has cannot be selected, so being listed is enough.
        is_chosen = bool(selected) or landmark not in prediction.model_indices
        if (model, landmark, is_chosen) != self._figures_for:
            self._figures_for = (model, landmark, is_chosen)
            self._show_templates(model, landmark)
            self._network_places = inspect.network_places(model, landmark)
            self._show_variance(model, landmark)
            show_prior(self.prior, model, landmark if is_chosen else None)
            self.titles["prior"].set_text("Prior" if is_chosen else "Prior of all")
        self._show_network(landmark)
        deviations = self.deviations.value() / NOTCHES_PER_DEVIATION
        mode = self.mode.currentIndex()
        show_mode(self.modes, model, landmark, mode, deviations)
        self.titles["modes"].set_text(f"Mode {mode + 1} at {deviations:+.1f} s.d.")
        return ""

    def _select(self, landmark: int) -> None:
        self.landmark.setCurrentIndex(landmark)
        if self.scene.prediction:
            self.select_from(self.scene.prediction.model_indices, [landmark])

    def _show_templates(self, model: Model, landmark: int) -> None:
        of_landmark, of_background = map(
            inspect.as_picture, inspect.mean_templates(model, landmark)
        )
        self.means.set_pictures({"landmark": of_landmark, "background": of_background})
        self.titles["means"].set_text("Mean templates")

        kernels = inspect.kernels(model, landmark)
        prefix = "" if model.subspaces else "level "
        shown = {
            f"{prefix}{number}": inspect.as_picture(kernel, signed=True)
            for number, kernel in enumerate(kernels[:KERNELS_SHOWN], 1)
        }
        self.kernels.set_pictures(shown)
        title = "Kernels"
        if len(shown) < len(kernels):
            title += f", {len(shown)} of {len(kernels)}"
        self.titles["kernels"].set_text(title)

        sampling = inspect.sampling(model, landmark, BACKGROUND_SAMPLES_SHOWN)
        show_sampling(self.sampling, sampling)
        width, height = sampling.template
        self.titles["sampling"].set_text(f"Samples, {height}×{width} px")

    def _show_network(self, landmark: int) -> None:
        """Show the network's scorer if the model has one, in the room of the samples."""
        learned = self._network_places
        self._network_figure.setVisible(learned is not None)
        self._sampling_figure.setVisible(learned is None)
        if learned is None:
            return
        pictures = {"in training": inspect.as_picture(learned)}
        result = self.scene.result
        if result and result.fit and result.fit.tokens:
            rows, columns = learned.shape
            here = result.fit.tokens.values[landmark, :rows, :columns]
            pictures["here"] = inspect.as_picture(here.clip(0))
        self.network.set_pictures(pictures)
        self.titles["network"].set_text("Network's scores")

    def _show_variance(self, model: Model, landmark: int) -> None:
        kept = inspect.variance_kept(model, landmark)
        if kept:
            curves = []
            for (name, shares), layer in zip(kept.items(), ("labels", "mlll"), strict=True):
                curves.append(VarianceCurve(shares.in_all, layer, name))
                curves.append(VarianceCurve(shares.in_step, layer, is_dashed=True))
            self.variance.set_curves("Blocks", curves)
            self.titles["variance"].set_text("ARSVD variance kept, %")
        else:
            total = inspect.mode_shares(model).cumsum()
            self.variance.set_curves("Modes", [VarianceCurve(total, "bilbo")])
            self.titles["variance"].set_text("Shape variance kept, %")
