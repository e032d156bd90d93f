"""Showing a set's images to held-out models, unless an earlier audit has done so already."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from landmark_studio.analysis.audit.fitting import FittedImage, FittingTask, HeldOutFitter
from landmark_studio.analysis.audit.memory import AuditMemory, Sightings, digest
from landmark_studio.analysis.audit.report import FITTING_STAGE, SEARCH_STAGE, UnlabelledObject
from landmark_studio.analysis.audit.unlabelled import Searcher, SearchTask
from landmark_studio.labels import Dataset
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress


@dataclass
class Inspection:
    """The models of one audit, and what they have seen."""

    dataset: Dataset  # its labelled images
    progress: Progress
    scheduler: str | None
    memory: AuditMemory | None
    fitter: HeldOutFitter | None = None
    sightings: Sightings = field(default_factory=lambda: Sightings({}, {}))

    def __post_init__(self) -> None:
        self._digests = {sample.image: digest(sample) for sample in self.dataset.samples}

    def recall(self, exclude: Collection[str]) -> bool:
        """Take up the models of an earlier audit, and say whether there were any that serve."""
        if self.memory:
            scheme = self.dataset.scheme
            self.fitter = self.memory.fitter_for(scheme, self._digests.values(), exclude)
            if self.fitter:
                self.sightings = self.memory.sightings()
        return self.fitter is not None

    def train(self, training: Dataset, is_lasting: bool) -> None:
        """Train anew. Unless the models are to last, they are kept only for their heatmaps."""
        self.fitter = HeldOutFitter.train(training, self.progress, self.scheduler)
        self.sightings = Sightings({}, {})
        if self.memory:
            self.memory.store_fitter(self.fitter, self._digests.values() if is_lasting else ())

    def fit(self, tasks: Sequence[FittingTask]) -> Iterator[tuple[str, FittedImage]]:
        """Yield each image's name and what was seen in it, those that are known first."""
        assert self.fitter
        known = self.sightings.fitted
        new = []
        for task in tasks:
            if fitted := known.get(self._digests[task.sample.image]):
                yield task.sample.image, fitted
            else:
                new.append(task)
        outputs = parallel_map(
            self.fitter, new, FITTING_STAGE, self.progress, scheduler=self.scheduler
        )
        for task, fitted in zip(new, outputs, strict=True):
            known[self._digests[task.sample.image]] = fitted
            yield task.sample.image, fitted
        self._remember()

    def search(self, tasks: Sequence[SearchTask]) -> list[UnlabelledObject]:
        """Return the objects without a label in these images, the plainest first."""
        assert self.fitter
        known = self.sightings.unlabelled
        keys = [self._digests.get(sample.image) or digest(sample) for sample, _ in tasks]
        new = {key: task for key, task in zip(keys, tasks, strict=True) if key not in known}
        searcher = Searcher(self.fitter)
        found = parallel_map(
            searcher, new.values(), SEARCH_STAGE, self.progress, scheduler=self.scheduler
        )
        known.update(zip(new, found, strict=True))
        if new:
            self._remember()
        return sorted((each for key in keys for each in known[key]), key=lambda each: -each.score)

    def _remember(self) -> None:
        if self.memory:
            self.memory.store_sightings(self.sightings)
