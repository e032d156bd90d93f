"""The agreement of sources, against computations that share no code with it."""

import csv
import io
import json

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import orthogonal_procrustes

from landmark_studio.analysis.agreement import report, tables
from landmark_studio.analysis.agreement.anova import repeated_measures_anova
from landmark_studio.analysis.agreement.replicates import Replicates
from landmark_studio.analysis.agreement.result import measure_agreement
from landmark_studio.analysis.reports.tables import as_csv
from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError

WING = np.array([[0, 0], [30, -14], [75, -18], [100, -2], [82, 22], [40, 12], [55, 0]], float)


def measurements(sources=3, specimens=14, habit=(0, 0), mirrored=(), seed=0):
    """Wings at any angle. The second source places landmark 2 off by `habit`, along the wing."""
    random = np.random.default_rng(seed)
    shapes = WING + random.normal(0, 3, (specimens, *WING.shape))
    points = shapes + random.normal(0, 0.6, (sources, *shapes.shape))
    points[1, :, 2] += habit
    points[:, list(mirrored), :, 0] *= -1
    for index in range(specimens):
        angle = random.uniform(-np.pi, np.pi)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        points[:, index] = points[:, index] @ turn * random.uniform(0.9, 1.1) + 300
    return points


def agreement_of(points, scheme=None, sources=("labels", "Ann", "Bo")):
    _, count, landmarks, _ = points.shape
    images = [f"{index}.png" for index in range(count)]
    scheme = scheme or Scheme.numbered(landmarks)
    return measure_agreement(
        Replicates(scheme, sources[: len(points)], images, [0] * count, points)
    )


def textbook_anova(points):
    """Superimpose by SVD with reflection allowed, and fit nested linear models to the rest."""
    complete = np.isfinite(points).all(axis=(2, 3))
    source, specimen = np.nonzero(complete & (complete.sum(axis=0) > 1))
    shapes = points[source, specimen]
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    sizes = np.sqrt((shapes**2).sum(axis=(1, 2)))
    shapes /= sizes[:, None, None]
    mean = shapes[0]
    for _ in range(20):
        shapes = np.array([one @ orthogonal_procrustes(one, mean)[0] for one in shapes])
        mean = shapes.mean(axis=0) / np.linalg.norm(shapes.mean(axis=0))
    values = shapes.reshape(len(shapes), -1) @ (np.eye(mean.size) - np.outer(mean, mean))

    def residual(*factors):
        design = np.column_stack([each[:, None] == np.unique(each) for each in factors]) * 1.0
        rest = values - design @ np.linalg.pinv(design) @ values
        return np.array([(rest**2).sum(), len(values) - np.linalg.matrix_rank(design)])

    total, error, random = residual(0 * source), residual(specimen), residual(specimen, source)
    rows = np.array([total - error, error, error - random, random])
    rows[:, 1] *= np.linalg.matrix_rank(values, 1e-9)
    return rows, [sizes[specimen == each] for each in np.unique(specimen)]


def effects(anova):
    return anova.individual, anova.error, anova.systematic, anova.random


@pytest.mark.parametrize("case", ["two", "three", "mirrored", "partial", "missing points"])
def test_the_anova_is_that_of_a_linear_model_on_superimposed_shapes(case):
    mirrored = (0, 3, 4, 9) if case == "mirrored" else ()
    points = measurements(2 if case == "two" else 3, habit=(1, 0), mirrored=mirrored)
    if case == "partial":
        points[1, 9:] = points[2, :6] = points[2, 13] = np.nan
    if case == "missing points":
        points[0, 1, 3] = points[1, 2, 0] = points[2, 2, 5] = np.nan
    agreement = agreement_of(points)
    expected, sizes = textbook_anova(points)

    shape = agreement.anova.shape
    found = [(effect.sum_of_squares, effect.df) for effect in effects(shape)]
    np.testing.assert_allclose(found, expected, rtol=1e-8)
    between, within, systematic, random = expected[:, 0] / expected[:, 1]
    assert shape.individual.f == pytest.approx(between / within)
    assert shape.systematic.p == pytest.approx(stats.f.sf(systematic / random, *expected[2:, 1]))
    repeats = np.array([len(each) for each in sizes])
    usual = (repeats.sum() - (repeats**2).sum() / repeats.sum()) / (len(repeats) - 1)
    assert agreement.repeatability == pytest.approx(
        (between - within) / (between + (usual - 1) * within)
    )
    size = agreement.anova.size.individual
    np.testing.assert_allclose((size.f, size.p), tuple(stats.f_oneway(*sizes)))
    assert agreement.mirrored == len(mirrored)


def test_shrout_and_fleiss_example_gives_their_mean_squares_and_correlation():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    anova = repeated_measures_anova(np.array(ratings, float).T[..., None], np.ones((4, 6), bool), 1)
    assert [round(each.mean_square, 2) for each in effects(anova)] == [11.24, 6.26, 32.49, 1.02]
    assert round(anova.repeatability, 2) == 0.17


def test_known_variances_come_back_though_sources_cover_parts_of_the_set():
    points = measurements(specimens=600)
    points[1, 400:] = points[2, :300] = np.nan
    assert agreement_of(points).repeatability == pytest.approx(9 / (9 + 0.36), abs=0.003)


def test_a_landmark_that_one_source_lacks_is_left_out_and_named():
    points = measurements()
    points[2, :, 4] = np.nan
    agreement = agreement_of(points)
    expected, _ = textbook_anova(np.delete(points, 4, axis=2))
    assert agreement.anova.shape.error[:2] == pytest.approx(tuple(expected[1]))
    assert "The ANOVA leaves out landmark 4: too often missing." in tables.summary(agreement)
    assert agreement.by_landmark.points[4] == 14


def test_a_source_that_mirrors_a_specimen_is_not_forgiven():
    points = measurements(2)
    before = agreement_of(points).repeatability
    points[1, 0, :, 0] *= -1
    assert agreement_of(points).repeatability < before - 0.3


def test_errors_are_mean_distances_over_the_points_that_both_have():
    points = measurements()
    points[1, 3] = points[2, 5, 1] = np.nan
    agreement = agreement_of(points)
    apart = {(a, b): np.hypot(*(points[a] - points[b]).T).T for a, b in [(0, 1), (0, 2), (1, 2)]}
    by_point = np.nanmean(list(apart.values()), axis=0)
    np.testing.assert_allclose(agreement.by_landmark.pixels, by_point.mean(axis=0))
    np.testing.assert_allclose(agreement.by_instance.pixels, by_point.mean(axis=1))
    np.testing.assert_allclose(agreement.by_landmark.from_labels[1], np.nanmean(apart[0, 2], 0))
    counts = [(pair.instances, pair.points, pair.unshared) for pair in agreement.pairs]
    assert counts == [(13, 91, 0), (14, 97, 1), (13, 90, 1)]
    assert agreement.pairs[2].median == pytest.approx(np.nanmedian(apart[1, 2]))


def test_a_habit_is_found_on_turned_and_mirrored_specimens():
    agreement = agreement_of(measurements(specimens=60, habit=(0, 2), mirrored=range(0, 60, 3)))
    ann, bo = agreement.offsets
    assert np.flatnonzero(ann.is_systematic).tolist() == [2]
    assert not bo.is_systematic.any()
    assert ann.pixels[2] == pytest.approx(2, abs=0.3)
    along = complex(*(agreement.mean_shape[3] - agreement.mean_shape[0]))
    assert np.angle(complex(*ann.vectors[2]) / along) == pytest.approx(np.pi / 2, abs=0.2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", ["same", "one specimen", "two landmarks", "one landmark", "empty"])
def test_little_to_measure_still_gives_a_report(case):
    points = measurements()
    if case == "same":
        points[1:] = points[0]
    if case == "empty":
        points[2] = np.nan
    cut = {"one specimen": np.s_[:, :1], "two landmarks": np.s_[:, :, :2]}
    cut["one landmark"] = np.s_[:, :, :1]
    agreement = agreement_of(points[cut.get(case, ...)])
    assert (agreement.repeatability is None) == (case in cut)
    assert (agreement.repeatability == 1) == (case == "same")
    assert json.loads(report.as_json(agreement))["sources"]
    assert b"nan" not in report.as_html(agreement).replace(b"tabular-nums", b"")


def test_sources_without_a_common_point_are_refused():
    points = measurements(2)
    points[1] = np.nan
    with pytest.raises(StudioError, match="Ann: no point in common"):
        agreement_of(points)


def test_files_keep_small_figures_and_names_stay_text():
    scheme = Scheme.named(["<b>", "=1+1", *"cdefg"])
    agreement = agreement_of(measurements(), scheme, ("labels", "<script>", "@Bo"))
    page = report.as_html(agreement).decode()
    assert "<script>" not in page
    assert "<b>" not in page
    files = {
        name: list(csv.reader(io.StringIO(as_csv(make(agreement)).decode())))
        for name, make in tables.CSV_FILES.items()
    }
    assert (
        float(files["agreement-shape-anova.csv"][2][3]) == agreement.anova.shape.error.mean_square
    )
    cells = [cell for rows in files.values() for row in rows for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
