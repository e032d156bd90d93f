"""Spoil one instance in ten, and count how many of them the audit ranks first.

python benchmarks/audit.py [DATA] [--sets bioid/train,lfpw/train] [--seeds 4,5,6] [--speed]

The audit sees only the spoiled set. With --speed it is timed on 1,000 BioID faces instead.
"""

import argparse
import os
import time
from dataclasses import replace
from enum import Enum, auto
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.audit.run import audit_stages
from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Instance
from landmark_studio.labels.matching import ruler_length

# How far points are moved, in rulers.
SLIP_RANGE = 0.12, 0.25
SHIFT_RANGE = 0.08, 0.15
GROUP_SIZE = 4


class MistakeKind(Enum):
    SLIP = auto()  # one point moves
    GROUP = auto()  # a point and its nearest neighbours move
    SWAP = auto()  # a mirror pair is exchanged
    SHIFT = auto()  # the whole shape moves
    STALE = auto()  # the labels are another image's


class Mistake(NamedTuple):
    kind: MistakeKind
    point: int  # that slipped, or whose group moved


def spoil(dataset: Dataset, seed: int) -> tuple[Dataset, dict[str, Mistake]]:
    """Return the spoiled set, and the mistake in each spoiled image."""
    random = np.random.default_rng(seed)
    scheme = dataset.scheme
    samples = list(dataset.samples)
    mistakes = {}
    rows = random.permutation(len(samples))[: len(samples) // 10]
    for row, kind in zip(rows, cycle(MistakeKind)):
        point = random.integers(len(scheme))
        points = samples[row].instances[0].points.copy()
        angle = random.uniform(0, 2 * np.pi)
        one_ruler = ruler_length(scheme, points) * np.array([np.cos(angle), np.sin(angle)])
        match kind:
            case MistakeKind.SLIP:
                points[point] += one_ruler * random.uniform(*SLIP_RANGE)
            case MistakeKind.GROUP:
                group = np.linalg.norm(points - points[point], axis=1).argsort()[:GROUP_SIZE]
                points[group] += one_ruler * random.uniform(*SHIFT_RANGE)
            case MistakeKind.SWAP:
                pair = list(scheme.mirror[random.integers(len(scheme.mirror))])
                points[pair] = points[pair[::-1]]
            case MistakeKind.SHIFT:
                points += one_ruler * random.uniform(*SHIFT_RANGE)
            case MistakeKind.STALE:
                other = (row + random.integers(1, len(samples))) % len(samples)
                points = dataset.samples[other].instances[0].points
        samples[row] = replace(samples[row], instances=(Instance.of(points),))
        mistakes[samples[row].image] = Mistake(kind, point)
    return Dataset(scheme, samples), mistakes


def measure(dataset: Dataset, seed: int) -> dict[str, float]:
    """Audit a spoiled copy, and return shares by their title. K is the number of mistakes."""
    spoiled, mistakes = spoil(dataset, seed)
    [audit] = audit_stages(spoiled, streaming=False)
    ranked = [audit.images[row] for row in np.argsort(-audit.scores, kind="stable")]
    suspects = {suspect.image: suspect for suspect in audit.suspects}

    slips_named = []
    proposal_errors = []
    for sample in dataset.samples:
        mistake = mistakes.get(sample.image)
        if not mistake or mistake.kind is not MistakeKind.SLIP:
            continue
        suspect = suspects.get(sample.image)
        if suspect:
            named = suspect.landmarks[0]
        else:  # as in the audit's table, which names a point for every instance
            named = audit.point_scores[audit.images.index(sample.image)].argmax()
        slips_named.append(named == mistake.point)
        if named == mistake.point and suspect and suspect.proposed:
            label = sample.instances[0].points
            pixels = np.linalg.norm(suspect.proposed[0] - label[mistake.point])
            proposal_errors.append(pixels / ruler_length(dataset.scheme, label))

    count = len(mistakes)
    return {
        "top K": len(mistakes.keys() & ranked[:count]) / count,
        "top 2K": len(mistakes.keys() & ranked[: 2 * count]) / count,
        "raised": len(mistakes.keys() & suspects.keys()) / count,
        "slips named": np.mean(slips_named),
        "named and proposed for": len(proposal_errors) / len(slips_named),
        "proposal error": np.mean(proposal_errors),
        "others raised": len(suspects.keys() - mistakes.keys()) / (len(dataset) - count),
    }


def cpu_seconds() -> float:
    """Return the CPU time of this process and its finished workers."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def time_1000_faces(data: Path) -> None:
    training = read_dataset(open_source(data / "bioid" / "train"))
    test = read_dataset(open_source(data / "bioid" / "test"))
    dataset, _ = spoil(Dataset(training.scheme, [*training.samples, *test.samples][:1000]), 1)
    cpu_before = cpu_seconds()
    started = time.perf_counter()
    arrivals = [time.perf_counter() - started for _ in audit_stages(dataset)]
    cpu = cpu_seconds() - cpu_before
    print(f"1,000 faces: {arrivals[-1]:.1f} s, {cpu:.1f} CPU s; first results {arrivals[0]:.1f} s")


def print_shares(title: str, shares: dict[str, float]) -> None:
    print(f"{title}:", ", ".join(f"{key} {each:.1%}" for key, each in shares.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--sets", default="bioid/train,lfpw/train")
    parser.add_argument("--seeds", default="4,5,6")
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    if arguments.speed:
        time_1000_faces(arguments.data)
        return
    for name in arguments.sets.split(","):
        dataset = read_dataset(open_source(arguments.data / name)).labelled()
        runs = []
        for seed in arguments.seeds.split(","):
            runs.append(measure(dataset, int(seed)))
            print_shares(f"{name}, seed {seed}", runs[-1])
        means = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        print_shares(f"{name}, mean", means)


if __name__ == "__main__":
    main()
