"""AUC, PCK, OKS and the bootstrap, each against another computation."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.stats import bootstrap

import landmark_studio as studio
from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.benchmark_tables import difference_table
from landmark_studio.analysis.reports.tables import Table, as_csv
from landmark_studio.labels.derive import Derivation

KITE = np.array([[0.0, 0], [50, 0], [25, 30], [25, 120]])
PIXELS = studio.Measure("pixels", failure=8, pck=5)


def evaluation_of(images, **errors):
    """Each method's points lie so many pixels to the right, by object or by point."""
    labels = np.tile(KITE, (len(images), 1, 1))
    shapes = {
        method: labels + np.reshape(each, (len(images), -1, 1)) * [1, 0]
        for method, each in errors.items()
    }
    points = Derivation.identity(studio.Scheme.numbered(4))
    numbers = [0] * len(images)
    return studio.Evaluation("", points, images, numbers, labels, shapes, measure=PIXELS)


def test_auc_is_the_integral_of_the_curve_and_pck_counts_missed_points_as_wrong():
    errors = np.random.default_rng(0).gamma(2, 3, (40, 4))
    errors[:3] = np.nan
    evaluation = evaluation_of([f"{number}" for number in range(40)], a=errors)
    evaluation.labels[-1, 0] = errors[-1, 0] = np.nan
    by_object = np.r_[[np.inf] * 3, np.nanmean(errors[3:], axis=1)]
    x = np.linspace(0, 8, 8001)
    curve = (by_object[:, None] <= x).mean(axis=0)
    agreement = evaluation.agreement("a")
    assert agreement.auc == pytest.approx(np.trapezoid(curve, x) / 8, abs=1e-4)
    assert agreement.pck == pytest.approx((errors <= 5).sum() / 159)
    (drawn,) = figures.pck_chart(evaluation).curves
    assert np.interp(5, drawn.x, drawn.y) == pytest.approx(100 * agreement.pck)


def test_oks_and_its_recall_are_those_of_pycocotools(tmp_path):
    random = np.random.default_rng(0)
    images = [{"id": n, "file_name": f"{n}.png", "width": 900, "height": 300} for n in range(12)]
    names = studio.builtin_scheme("coco-body-17").names
    truth, guesses = [], []
    for number in range(24):
        points = random.uniform(0, 200, (17, 2)) + np.array([600 * (number % 2), 0])
        flags = random.choice([0, 1, 2, 2], (17, 1))
        guess = points + random.normal(0, 1 + number / 2, (17, 2))
        common = {"id": number + 1, "image_id": number // 2, "category_id": 1, "iscrowd": 0}
        common |= {"area": random.uniform(5e3, 2e4), "bbox": [0, 0, 9, 9], "num_keypoints": 17}
        truth.append(common | {"keypoints": (np.c_[points, flags] * (flags > 0)).ravel().tolist()})
        guesses.append(common | {"keypoints": np.c_[guess, [2] * 17].ravel().tolist(), "score": 1})
    del guesses[-1]  # one is missed
    box_only = {"id": 99, "keypoints": [0] * 51, "num_keypoints": 0, "area": 1}
    truth.insert(0, truth[0] | box_only)
    for name, annotations in ("truth", truth), ("guesses", guesses):
        categories = [{"id": 1, "name": "person", "keypoints": names}]
        document = {"images": images, "annotations": annotations, "categories": categories}
        (tmp_path / f"{name}.json").write_text(json.dumps(document))

    labels = COCO(tmp_path / "truth.json")
    theirs = COCOeval(labels, labels.loadRes(guesses), "keypoints")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    similarities = [theirs.ious[n, 1].max(axis=1).sum() for n in range(12)]
    evaluation = studio.evaluate(tmp_path / "truth.json", predictions=tmp_path / "guesses.json")
    ours = evaluation.agreement("predictions")
    assert 0.3 < ours.oks == pytest.approx(sum(similarities) / 24)
    assert [ours.oks_recall, ours.oks_50, ours.oks_75] == pytest.approx(theirs.stats[5:8])


def test_without_a_stated_area_oks_takes_the_box_round_the_labels():
    evaluation = evaluation_of(["a", "b"], a=[6, 6])
    evaluation.labels[1, 2:] = np.nan  # the two that are left have no area
    evaluation = replace(evaluation, measure=studio.Measure(sigmas=[0.05]))
    assert evaluation.agreement("a").oks == pytest.approx(np.exp(-36 / (2 * 50 * 120 * 0.1**2)))
    assert "Left out of OKS" in evaluation.all_notes[0]


def test_the_interval_is_scipys_for_paired_images():
    random = np.random.default_rng(1)
    hardness = random.uniform(5, 50, 60)  # which pairing takes out
    gain = random.normal(1, 1, 60)
    images = [f"{number}" for number in range(60)]
    evaluation = evaluation_of(images, a=hardness, b=hardness - gain)
    ours = evaluation.differences("a")["b"]["mean"]
    theirs = bootstrap([-gain], np.mean, method="percentile", rng=0).confidence_interval
    assert ours.difference == pytest.approx(-gain.mean())
    assert [ours.low, ours.high] == pytest.approx(theirs, abs=0.03)
    assert difference_table(evaluation).rows[0][::5] == ["a", "worse"]

    # More objects that tell the same of an image make it no surer, and the draws are seeded.
    crowded = evaluation_of(images * 5, a=np.tile(hardness, 5), b=np.tile(hardness - gain, 5))
    assert vars(crowded.differences("a")["b"]["mean"]) == pytest.approx(vars(ours))


def test_a_miss_is_left_out_of_the_mean_difference_but_counts_in_pck():
    evaluation = evaluation_of(["1", "2"], a=[1, 4], b=[2, np.nan])
    mean, _, pck, _ = evaluation.differences("a")["b"].values()
    assert (mean.difference, mean.low, pck.difference) == (1, None, -0.5)
    assert {row[-1] for row in difference_table(evaluation).rows} == {"too few images"}


def test_an_exact_tie_is_not_called_unclear():
    errors = np.arange(1.0, 13)
    noisy = errors + np.tile([0.5, -0.5], 6)
    evaluation = evaluation_of(list("abcdefghijkl"), a=errors, b=errors, c=noisy)
    rows = difference_table(evaluation).rows
    assert [row[-1] for row in rows if row[1] == "mean error"] == ["same", "unclear"]


def test_csv_keeps_names_as_text_and_numbers_as_numbers():
    table = Table("", ["name", "=group"], [['=1+1,"x"', -1.5], ["@a", None]])
    rows = list(csv.reader(as_csv(table).decode().splitlines()))
    assert rows == [["name", "'=group"], ['\'=1+1,"x"', "-1.5"], ["'@a", ""]]
