"""An audit from start to end: shapes first, then the images, then the set as a whole."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from landmark_studio.analysis.audit import checks
from landmark_studio.analysis.audit.coordinate_frames import frame_fault
from landmark_studio.analysis.audit.fitting import Inspector, Seen
from landmark_studio.analysis.audit.judge import REASONS, Judge, Verdicts
from landmark_studio.analysis.audit.report import RAISED, Audit, Finding, Suspect
from landmark_studio.analysis.audit.support import Evidence
from landmark_studio.analysis.audit.usual import Rows, mean_shape
from landmark_studio.labels import Dataset, Sample
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent

PAUSE = 1.5  # least seconds between two results, and ten times what the last one took
EARLIEST = 60  # images that it takes for a first result from them
MISLED = 0.15  # the share of wrong labels among those taught, from which all is done again
SURE = 4.0  # the score that raises an instance before all evidence is in
FEWEST = 4  # instances that it takes to tell the odd one


def audit_stages(
    dataset: Dataset,
    progress: Progress = silent,
    *,
    exclude: Collection[str] = (),
    scheduler: str | None = None,
    streaming: bool = True,
) -> Iterator[Audit]:
    """Yield ever better audits, of which the last is complete; unless `streaming`, only that.

    No model learns from the images in `exclude`.
    """
    run = _Run(dataset.labelled(), progress, scheduler)
    if streaming:
        yield run.report()
    samples, seen = run.dataset.samples, list[Seen]()
    misframed = frame_fault(samples, progress)
    run.findings += [misframed] if misframed else []
    unfit = set(misframed.images if misframed else ())
    due = 0.0
    for _ in range(2):
        taught, seen = run.trusted(), []
        for each in run.inspect(unfit, {*exclude, *unfit}):
            seen.append(each)
            if streaming and len(seen) > EARLIEST and time.monotonic() > due:
                started = time.monotonic()
                run.weigh(seen)
                yield run.report()
                due = time.monotonic() + max(PAUSE, 10 * (time.monotonic() - started))
        run.weigh(seen)
        if (taught & ~run.trusted()).mean() < MISLED:
            break
    run.findings += checks.unreadable(samples, seen)
    run.findings += checks.outside(samples, seen)
    run.findings += checks.differing_copies(run.dataset, seen, progress)
    yield run.report(is_complete=True)


class _Run:
    """The labelled instances as rows, in the order of their images."""

    def __init__(self, dataset: Dataset, progress: Progress, scheduler: str | None) -> None:
        self.progress, self.scheduler = progress, scheduler
        places = [
            (sample.image, number, instance)
            for sample in dataset.samples
            for number, instance in enumerate(sample.instances)
            if instance.present.any()
        ]
        if not places:
            raise StudioError("There are no labels to audit")
        self.images = [image for image, _, _ in places]
        self.numbers = np.array([number for _, number, _ in places], np.int32)
        self.keys = np.array([instance.key for _, _, instance in places], np.int64)
        self.labels = np.array([instance.points for _, _, instance in places])
        self.dataset = Dataset(dataset.scheme, [_without_empty(each) for each in dataset.samples])
        self.ends = np.cumsum([len(sample.instances) for sample in self.dataset.samples])
        self.findings = list(checks.incomplete(self.labels, self.images))
        self.judge = Judge(dataset.scheme, mean_shape(dataset.scheme, self.labels), progress)
        self.can_judge = len(places) >= FEWEST and np.isfinite(self.judge.mean).any()
        if self.can_judge:
            self.verdicts = self.judge(self.labels)
        else:
            self.verdicts = Verdicts.blank(*self.labels.shape[:2])
            text = f"Finding wrong points takes at least {FEWEST} instances of two or more points."
            self.findings.append(Finding("few", text))
        self.by_shape = self.verdicts.scores.copy()

    def trusted(self) -> np.ndarray:
        return self.verdicts.scores < RAISED

    def inspect(self, unfit: Collection[str], untaught: Collection[str]) -> Iterator[Seen]:
        """Train without the suspects, and look at each image."""
        samples, trusted = self.dataset.samples, self.trusted()
        taught = [
            replace(sample, instances=tuple(compress(sample.instances, good)))
            for sample, good in zip(samples, np.split(trusted, self.ends[:-1]), strict=True)
            if self.can_judge and good.any() and sample.image not in untaught
        ]
        inspector = Inspector.train(
            Dataset(self.dataset.scheme, taught), self.progress, self.scheduler
        )
        mended = np.isfinite(self.verdicts.proposals) & ~trusted[:, None, None]
        starts = np.split(np.where(mended, self.verdicts.proposals, self.labels), self.ends[:-1])
        tasks = [
            (sample, start * np.nan if sample.image in unfit else start)
            for sample, start in zip(samples, starts, strict=True)
        ]
        stage = "Checking labels against images"
        return parallel_map(inspector, tasks, stage, self.progress, scheduler=self.scheduler)

    def weigh(self, seen: Sequence[Seen]) -> None:
        """Judge again the instances that were fitted. The others keep their shape's verdict."""
        evidence = Evidence(*(np.concatenate([each[i] for each in seen]) for i in range(3)))
        rows: Rows = np.flatnonzero(np.isfinite(evidence.fits).any(axis=(1, 2)))
        if len(rows) >= FEWEST:
            self.verdicts.put(
                rows, self.judge(self.labels[rows], evidence.take(rows), self.by_shape[rows])
            )

    def report(self, is_complete: bool = False) -> Audit:
        scores, strays = self.verdicts.scores, self.verdicts.strays
        is_raised = scores >= (RAISED if is_complete else SURE)
        ranked = np.argsort(-scores, kind="stable")[: is_raised.sum()]
        # The points of a shifted shape do not stray from each other, yet each is wrong.
        named = np.isfinite(self.verdicts.proposals[..., 0]) & is_raised[:, None]
        points = np.where(named, 50 + scores[:, None], strays.clip(0, 50))
        points[np.isnan(self.labels[..., 0])] = np.nan
        return Audit(
            [self._suspect(row) for row in ranked.tolist()],
            list(self.findings),
            self.images,
            self.keys,
            self.numbers,
            scores.astype(np.float32),
            points.astype(np.float16),
            self.judge.mean,
            is_complete,
        )

    def _suspect(self, row: int) -> Suspect:
        score, reason, proposal, strays = (column[row] for column in self.verdicts)
        has_proposal = np.isfinite(proposal).any()
        named = np.flatnonzero(np.isfinite((proposal if has_proposal else self.labels[row])[:, 0]))
        moves = np.nan_to_num(np.linalg.norm(proposal - self.labels[row], axis=1)).round(3)
        named = named[np.lexsort((-strays[named], -moves[named]))]
        return Suspect(
            self.images[row],
            int(self.keys[row]),
            int(self.numbers[row]),
            float(score),
            REASONS[reason].value,
            named.tolist(),
            self.labels[row, named].tolist(),
            proposal[named].tolist() if has_proposal else [],
        )


def _without_empty(sample: Sample) -> Sample:
    return replace(sample, instances=tuple(one for one in sample.instances if one.present.any()))
