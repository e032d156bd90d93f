"""Counts over an evaluation: the failed points by cause, and whom TROLL's passes help and harm."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.causes.explanation import Cause
from landmark_studio.analysis.evaluation.diagnosis import Effect, effect_of
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.reports.tables import Cell, Table
from landmark_studio.labels.matching import finite_mean
from landmark_studio.locate.basics.arrays import Mask


class Failure(NamedTuple):
    """Names one failed point of an image."""

    instance: int  # among the image's labelled ones
    landmark: str


def title_of(cause: Cause | None) -> str:
    return "All causes" if cause is None else cause.title


def failed(evaluation: Evaluation, method: str, cause: Cause | None = None) -> Mask:
    """Say which of the (objects, points) a method failed on: for this cause, or for any."""
    causes = evaluation.causes[method]
    return causes != Cause.NONE if cause is None else causes == cause


def causes_found(evaluation: Evaluation) -> list[Cause]:
    """Return the causes of at least one failure, in the order of the steps of a run."""
    codes = {code for causes in evaluation.causes.values() for code in np.unique(causes).tolist()}
    return [Cause(code) for code in sorted(codes - {Cause.NONE})]


def failures_by_image(
    evaluation: Evaluation, method: str, cause: Cause | None = None, landmark: int | None = None
) -> dict[str, Failure]:
    """Return the worst such failure of each image that has one, the worst image first."""
    is_wanted = failed(evaluation, method, cause)
    if landmark is not None:
        is_wanted &= np.arange(is_wanted.shape[1]) == landmark
    errors = np.nan_to_num(evaluation.errors[method][is_wanted], nan=np.inf)
    names = evaluation.points.scheme.names
    worst: dict[str, Failure] = {}
    for row, column in np.argwhere(is_wanted)[np.argsort(-errors, kind="stable")].tolist():
        worst.setdefault(evaluation.images[row], Failure(evaluation.instances[row], names[column]))
    return worst


def cause_table(evaluation: Evaluation) -> Table:
    """Count each method's failed points: in all, and then for each of `causes_found`."""
    rows: list[list[Cell]] = []
    for cause in (None, *causes_found(evaluation)) if evaluation.causes else ():
        counts = [int(failed(evaluation, method, cause).sum()) for method in evaluation.causes]
        rows.append([title_of(cause), *counts])
    title = f"Points with an error above {evaluation.measure.failure:g}, by cause"
    return Table(title, ["cause", *evaluation.causes], rows)


def landmark_counts(evaluation: Evaluation, cause: Cause | None) -> dict[int, list[int]]:
    """Count each method's failures for the landmarks that have any, those with most first."""
    by_method = [failed(evaluation, method, cause).sum(axis=0) for method in evaluation.causes]
    counts = np.transpose(by_method)
    order = np.argsort(-counts.sum(axis=1), kind="stable").tolist()
    return {landmark: counts[landmark].tolist() for landmark in order if counts[landmark].any()}


def landmark_cause_table(evaluation: Evaluation) -> Table:
    """Count each method's failed points by landmark and cause."""
    counts = {cause: landmark_counts(evaluation, cause) for cause in causes_found(evaluation)}
    rows: list[list[Cell]] = []
    for landmark, name in enumerate(evaluation.points.scheme.names):
        for cause, by_landmark in counts.items():
            if landmark in by_landmark:
                rows.append([name, cause.title, *by_landmark[landmark]])
    header = ["landmark", "cause", *evaluation.causes]
    return Table("Failed points by landmark and cause", header, rows)


def pass_effects(evaluation: Evaluation) -> dict[int, Effect]:
    """Compare each TROLL pass, by its number, with the one before, and the first with MLLL."""
    stages = [evaluation.errors.get("mlll"), *evaluation.pass_errors]
    return {
        number: effect_of(evaluation.images, finite_mean(before), finite_mean(after))
        for number, (before, after) in enumerate(pairwise(stages), 1)
        if before is not None and after is not None
    }


def pass_effect_table(evaluation: Evaluation) -> Table:
    """Count the images that each TROLL pass helps and harms."""
    rows: list[list[Cell]] = [
        [number, len(effect.helped), len(effect.harmed)]
        for number, effect in pass_effects(evaluation).items()
    ]
    return Table("Images that each TROLL pass helps and harms", ["pass", "helped", "harmed"], rows)
