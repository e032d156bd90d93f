"""Running a model on all that still lacks labels: images, waiting boxes and added landmarks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.assist.added_landmarks import (
    completed,
    lacking_added,
    results_for,
    with_proposed,
)
from landmark_studio.assist.proposing import Proposer
from landmark_studio.assist.waiting_boxes import results_in_boxes
from landmark_studio.labels import Instances, Sample
from landmark_studio.labels.boxes import Box
from landmark_studio.locate import Model
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.boxes import waiting_boxes
from landmark_studio.workspace.workspace import Workspace

PROPOSAL_BATCH = 20  # images whose proposals go to the window together


class Proposed(NamedTuple):
    """An image's instances with the model's proposals put in."""

    instances: Instances
    confidences: dict[int, NDArray[np.float64]]  # by the key of each instance that it proposed


class _ProposalJob(NamedTuple):
    sample: Sample
    boxes: dict[int, Box]  # that wait for points, by the key of their instance
    added: Sequence[int] = ()  # landmarks to propose in the instances that have their others


def propose_all(
    address: WorkspaceAddress, model: Model, progress: Progress = silent
) -> Iterator[dict[str, Instances]]:
    """Run the model on every unlabelled image, and in every box that waits for its points.

    Labelled instances get the landmarks that were added to the scheme.

    Yields batches to pass to `Workspace.propose`.
    """
    for batch in propose_with_confidences(address, model, progress):
        yield {image: proposed.instances for image, proposed in batch.items()}


def propose_with_confidences(
    address: WorkspaceAddress, model: Model, progress: Progress = silent
) -> Iterator[dict[str, Proposed]]:
    """As `propose_all`, with the model's confidence in each point."""
    with address.open() as workspace:
        proposer = Proposer.of(model, workspace.source)
        knows_added = model.scheme.names == workspace.scheme.names
        jobs = [job for job in _proposal_jobs(workspace) if knows_added or not job.added]
    proposals = parallel_map(partial(_propose, model, proposer), jobs, "Proposing", progress)
    batch = {}
    for job, proposed in zip(jobs, proposals, strict=True):
        batch[job.sample.image] = proposed
        if len(batch) == PROPOSAL_BATCH or job is jobs[-1]:
            yield batch
            batch = {}


def _proposal_jobs(workspace: Workspace) -> Iterator[_ProposalJob]:
    for image in workspace.images:
        boxes = waiting_boxes(workspace, image)
        if boxes or not workspace.has_labels(image):
            with suppress(StudioError):  # the window's image list shows what is broken
                sample = workspace.sample(image)
                instances = workspace.instances(image) if boxes else sample.instances
                yield _ProposalJob(replace(sample, instances=instances), boxes)
        elif lacking_added(workspace, image):
            labels = tuple(instance.confirmed() for instance in workspace.instances(image))
            sample = Sample(image, workspace.source.reference(image), labels)
            yield _ProposalJob(sample, boxes, workspace.added_landmarks)


def _propose(model: Model, proposer: Proposer, job: _ProposalJob) -> Proposed:
    sample, boxes, added = job
    try:
        pixels = sample.load()
        results = model.locate(pixels)
    except StudioError:
        return Proposed((), {})
    instances = []
    confidences = {}
    if added:
        own_results = results_for(model, pixels, results, sample.instances)
        for instance, own in zip(sample.instances, own_results, strict=True):
            if own and own.fit:
                confidence = proposer.confidence(own)
                confidences[instance.key] = np.where(instance.present, np.nan, confidence)
                instance = with_proposed(instance, added, completed(model, own, instance.points))
            instances.append(instance)
    elif boxes:
        in_boxes = results_in_boxes(model, pixels, results, sample.instances, boxes)
        for instance in sample.instances:
            if instance.key in in_boxes and not instance.confirmed().present.any():
                confidences[instance.key] = proposer.confidence(in_boxes[instance.key])
                instance = proposer.proposal_for(instance, in_boxes[instance.key])
            instances.append(instance)
    else:
        for result in results:
            for instance in proposer.proposals([result]):
                confidences[instance.key] = proposer.confidence(result)
                instances.append(instance)
    return Proposed(tuple(instances), confidences)
