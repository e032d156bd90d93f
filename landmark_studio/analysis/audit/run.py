"""An audit from start to end: the shapes first, then the images, then the set as a whole."""

import time
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from landmark_studio.analysis.audit import checks
from landmark_studio.analysis.audit.coordinate_frames import find_coordinate_fault
from landmark_studio.analysis.audit.fitting import FittedImage, FittingTask
from landmark_studio.analysis.audit.inspection import Inspection
from landmark_studio.analysis.audit.judged_set import FEWEST_INSTANCES, JudgedSet
from landmark_studio.analysis.audit.memory import AuditMemory
from landmark_studio.analysis.audit.over_time.steady import steady_frames
from landmark_studio.analysis.audit.report import SUSPECT_SCORE, Audit, Finding, FindingKind
from landmark_studio.analysis.audit.reporting import report
from landmark_studio.analysis.audit.unlabelled import SearchTask
from landmark_studio.labels import Dataset
from landmark_studio.support.progress import Progress, silent

_MOST_ROUNDS = 2  # of training and fitting
_MISLEADING_SHARE = 0.15  # of the instances: if so many that were learned are wrong, train again
_MOST_UNLABELLED = 0.25  # of the images; a set with more is unfinished, and those are not searched

# Interim results, while the images are being fitted.
_EARLY_SUSPECT_SCORE = 4.0  # that makes a suspect before all evidence is in
_FIRST_IMAGES = 60  # that it takes for the first result
_FIRST_SUSPECTS = 15  # images that are fitted ahead of their turn, since the user is at them
_LEAST_PAUSE = 1.5  # seconds between two results
_PAUSE_FACTOR = 10  # the pause is also at least this many times as long as the last result took


def audit_stages(
    dataset: Dataset,
    progress: Progress = silent,
    *,
    exclude: Collection[str] = (),
    scheduler: str | None = None,
    streaming: bool = True,
    memory: AuditMemory | None = None,
) -> Iterator[Audit]:
    """Audit a data set, and yield ever better results, of which the last is complete.

    Without `streaming`, only the last is yielded. No model learns from the images in `exclude`.
    `scheduler` is the address of a Dask cluster to do the work. With a `memory`, only the images
    that have changed since the last audit are looked at.
    """
    judged = JudgedSet(dataset.labelled(), progress)
    findings = list(checks.incomplete(judged.labels, judged.images))
    if not judged.can_judge:
        text = (
            f"Finding wrong points takes at least {FEWEST_INSTANCES} instances "
            "of two or more points."
        )
        findings.append(Finding(FindingKind.TOO_FEW_INSTANCES, text))
    if streaming:
        yield report(judged, findings, _EARLY_SUSPECT_SCORE)

    samples = judged.dataset.samples
    inspection = Inspection(judged.dataset, progress, scheduler, memory)
    is_recalled = inspection.recall(exclude)
    misread: set[str] = set()
    if not is_recalled and (coordinate_fault := find_coordinate_fault(samples, progress)):
        findings.append(coordinate_fault)
        misread.update(coordinate_fault.images)

    steady = steady_frames(judged.dataset, progress)
    for _ in range(_MOST_ROUNDS):
        learned_from = judged.trusted()
        if not is_recalled:
            unused = {*exclude, *misread}
            training = [each for each in judged.trusted_samples() if each.image not in unused]
            inspection.train(Dataset(dataset.scheme, training), is_lasting=not misread)
        fitted: dict[str, FittedImage] = {}
        next_report = time.monotonic() + (_LEAST_PAUSE if is_recalled else 0)
        for image, seen in inspection.fit(_fitting_tasks(judged, steady, skip=misread)):
            fitted[image] = seen
            if streaming and len(fitted) > _FIRST_IMAGES and time.monotonic() > next_report:
                started = time.monotonic()
                judged.judge_with_images(fitted)
                yield report(judged, findings, _EARLY_SUSPECT_SCORE)
                now = time.monotonic()
                next_report = now + max(_LEAST_PAUSE, _PAUSE_FACTOR * (now - started))
        judged.judge_with_images(fitted)
        if is_recalled or (learned_from & ~judged.trusted()).mean() < _MISLEADING_SHARE:
            break

    in_order = [fitted[sample.image] for sample in samples]
    findings += checks.unreadable(samples, in_order)
    findings += checks.outside(samples, in_order)
    findings += checks.differing_copies(judged.dataset, in_order, progress)
    latest = report(judged, findings, SUSPECT_SCORE)
    if streaming:
        yield latest
    unlabelled = inspection.search(_search_tasks(dataset, judged, skip=misread | steady))
    yield replace(latest, unlabelled=unlabelled, is_complete=True)


def _fitting_tasks(
    judged: JudgedSet, steady: Collection[str], skip: Collection[str]
) -> list[FittingTask]:
    """The images in `skip` are to be read, but their instances are not fitted."""
    tasks = []
    mended = judged.by_image(judged.mended())
    for sample, starts in zip(judged.dataset.samples, mended, strict=True):
        known = starts * np.nan if sample.image in skip else starts
        tasks.append(FittingTask(sample, known, may_be_astray=sample.image not in steady))
    first = {judged.images[row] for row in np.argsort(-judged.verdicts.scores)[:_FIRST_SUSPECTS]}
    return sorted(tasks, key=lambda task: task.sample.image not in first)


def _search_tasks(dataset: Dataset, judged: JudgedSet, skip: Collection[str]) -> list[SearchTask]:
    """An object counts as labelled also if its label is astray, and a fix would bring it there."""
    shapes = judged.by_image(judged.mended())
    tasks = [SearchTask(*each) for each in zip(judged.dataset.samples, shapes, strict=True)]
    unlabelled = [sample for sample in dataset.samples if not sample.is_labelled]
    if len(unlabelled) <= _MOST_UNLABELLED * len(dataset):
        tasks += [SearchTask(sample, judged.labels[:0]) for sample in unlabelled]
    return [task for task in tasks if task.sample.image not in skip]
