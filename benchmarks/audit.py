"""Spoil one instance in ten, and count how many of them the audit ranks first.

python benchmarks/audit.py [DATA] [--sets bioid/train,lfpw/train] [--seeds 4,5,6] [--speed]

The audit sees only the spoiled set. With --speed it is timed on 1,000 BioID faces instead.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from landmark_studio.analysis.audit.run import audit_stages
from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Instance
from landmark_studio.labels.matching import ruler_length

KINDS = "slip", "group", "swap", "shift", "stale"


def spoil(dataset, seed):
    """The spoiled set, and {image: (kind, the point that was chosen)}."""
    random, scheme, samples = np.random.default_rng(seed), dataset.scheme, list(dataset.samples)
    truth = {}
    for turn, row in enumerate(random.permutation(len(samples))[: len(samples) // 10]):
        kind, point = KINDS[turn % len(KINDS)], random.integers(len(scheme))
        points = samples[row].instances[0].points.copy()
        angle = random.uniform(0, 2 * np.pi)
        step = ruler_length(scheme, points) * np.array([np.cos(angle), np.sin(angle)])
        if kind == "slip":
            points[point] += step * random.uniform(0.12, 0.25)
        elif kind == "group":
            nearest = np.linalg.norm(points - points[point], axis=1).argsort()[:4]
            points[nearest] += step * random.uniform(0.08, 0.15)
        elif kind == "swap":
            pair = list(scheme.mirror[random.integers(len(scheme.mirror))])
            points[pair] = points[pair[::-1]]
        elif kind == "shift":
            points += step * random.uniform(0.08, 0.15)
        else:
            other = (row + random.integers(1, len(samples))) % len(samples)
            points = dataset.samples[other].instances[0].points
        samples[row] = replace(samples[row], instances=(Instance.of(points),))
        truth[samples[row].image] = kind, point
    return Dataset(scheme, samples), truth


def measure(dataset, seed):
    spoiled, truth = spoil(dataset, seed)
    [audit] = audit_stages(spoiled, streaming=False)
    ranked = [audit.images[row] for row in np.argsort(-audit.scores, kind="stable")]
    count, suspects = len(truth), {suspect.image: suspect for suspect in audit.suspects}
    named, errors = [], []
    for sample in dataset.samples:
        kind, point = truth.get(sample.image, ("", 0))
        if kind == "slip":
            suspect, points = suspects.get(sample.image), sample.instances[0].points
            worst = audit.point_scores[audit.images.index(sample.image)].argmax()
            # As in the audit's table, which names a point for every instance.
            named.append((suspect.landmarks[0] if suspect else worst) == point)
            if named[-1] and suspect and suspect.proposed:
                error = np.linalg.norm(suspect.proposed[0] - points[point])
                errors.append(error / ruler_length(dataset.scheme, points))
    return {
        "top K": len(truth.keys() & ranked[:count]) / count,
        "top 2K": len(truth.keys() & ranked[: 2 * count]) / count,
        "raised": len(truth.keys() & suspects.keys()) / count,
        "slips named": np.mean(named),
        "named and proposed for": len(errors) / len(named),
        "proposal error": np.mean(errors),
        "others raised": len(suspects.keys() - truth.keys()) / (len(dataset) - count),
    }


def time_1000_faces(data):
    train, test = (read_dataset(open_source(data / "bioid" / part)) for part in ("train", "test"))
    dataset, _ = spoil(Dataset(train.scheme, [*train.samples, *test.samples][:1000]), 1)
    before, started = os.times(), time.perf_counter()
    arrivals = [time.perf_counter() - started for _ in audit_stages(dataset)]
    cpu = sum(os.times()[:4]) - sum(before[:4])
    print(f"1,000 faces: {arrivals[-1]:.1f} s, {cpu:.1f} CPU s; first results {arrivals[0]:.1f} s")


def main():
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
        dataset, runs = read_dataset(open_source(arguments.data / name)).labelled(), []
        for seed in arguments.seeds.split(","):
            runs.append(measure(dataset, int(seed)))
            show(f"{name}, seed {seed}", runs[-1])
        show(f"{name}, mean", {key: np.mean([run[key] for run in runs]) for key in runs[0]})


def show(title, figures):
    print(f"{title}:", ", ".join(f"{key} {each:.1%}" for key, each in figures.items()), flush=True)


if __name__ == "__main__":
    main()
