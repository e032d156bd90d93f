"""The papers' mathematics against independent computations."""

import numpy as np
import pytest
from scipy.signal import correlate2d
from scipy.stats import multivariate_normal

from landmark_studio.locate import ScoreMap, Settings, bilbo
from landmark_studio.locate.basics.geometry import rectangle, similarity, transform
from landmark_studio.locate.basics.shape import ShapeModel, fit_shape_model
from landmark_studio.locate.paper.arsvd import Arsvd
from landmark_studio.locate.paper.correlation import SpatialCorrelation, SpectralCorrelation
from landmark_studio.locate.paper.haar import boost
from landmark_studio.locate.paper.pixels import background_offsets
from landmark_studio.locate.paper.subspace import SampleStatistics, build_subspace
from landmark_studio.locate.peaks import best_points, ranked_peaks

BOX = rectangle((0, 0), (1, 1))


def gaussian_samples(seed, count, length=48, decay=0.85):
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(length, length)))[0]
    samples = random.normal(size=(count, length)) * decay ** np.arange(length) @ axes
    return (samples + 0.2 * random.normal(size=length)).astype(np.float32)


def streamed(samples, block_size):
    svd = Arsvd(samples.shape[1], block_size)
    for some in np.array_split(samples, 7):
        svd.add(some)
    svd.flush()
    return svd


@pytest.fixture(scope="module")
def classes():
    landmark, background = gaussian_samples(1, 400, decay=0.9), gaussian_samples(2, 900, decay=0.95)
    statistics = SampleStatistics(streamed(landmark, 20), streamed(background, 20), (6, 8))
    statistics.add(landmark, background)
    return landmark, background, statistics


@pytest.mark.parametrize("path", [SpatialCorrelation, SpectralCorrelation])
@pytest.mark.parametrize("region", [(23, 31), (6, 9), (32, 32)])
def test_both_paths_are_a_cross_correlation(path, region):
    random = np.random.default_rng(0)
    kernels, pixels = (random.standard_normal(size, np.float32) for size in ((11, 6, 9), region))
    expected = [correlate2d(pixels, kernel, "valid") for kernel in kernels]
    np.testing.assert_allclose(np.vstack(list(path(kernels, region)(pixels))), expected, atol=1e-4)


def test_arsvd_approaches_the_full_svd_as_blocks_grow():
    samples = gaussian_samples(0, 500)
    samples[250:] += 0.1  # a mean that drifts
    _, values, modes = np.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)
    svds = [streamed(samples, block_size) for block_size in (6, 12, 40)]
    errors = [np.abs(svd.energies[:5] / values[:5] ** 2 - 1).max() for svd in svds]
    assert errors[0] > errors[1] > errors[2] and errors[2] < 1e-4
    np.testing.assert_allclose(np.abs(svds[2].modes[:5] @ modes[:5].T), np.eye(5), atol=1e-3)
    for svd in svds:
        assert len(svd.modes) <= svd.block_size
        assert svd.kept[-1][1] == pytest.approx(svd.energies.sum() / (values**2).sum(), 1e-4)


def test_the_transform_whitens_the_background_and_diagonalises_the_landmark(classes):
    landmark, background, statistics = classes
    subspace = build_subspace(statistics, Settings(features=12, variance_floor=1e-6))
    t = subspace.kernels.reshape(12, -1)
    for samples, diagonal in (background, np.ones(12)), (landmark, subspace.variances):  # Eq. 7
        covariance = np.cov(samples.T, bias=True)
        np.testing.assert_allclose(t @ covariance @ t.T, np.diag(diagonal), atol=1e-3)


def test_the_subspace_is_that_of_appendix_a_written_out(classes):
    landmark, background, statistics = classes
    modes = statistics.span[1:].astype(float)
    share = (np.var(landmark @ modes[:20].T, axis=0) / np.var(landmark, axis=0).sum()).cumsum()
    kept = np.vstack([modes[: (share < 0.81).sum() + 1], modes[20:]]).T
    u = landmark.mean(axis=0) - background.mean(axis=0)
    u /= np.linalg.norm(u)
    vectors, values, _ = np.linalg.svd(kept - np.outer(u, u) @ kept, full_matrices=False)
    count = ((values**2).cumsum() / (values**2).sum() < 0.98).sum() + 1
    basis = np.c_[u, vectors[:, :count]]

    t = build_subspace(statistics, Settings()).kernels.reshape(-1, 48)
    assert len(t) == count + 1
    np.testing.assert_allclose(t @ basis @ basis.T, t, atol=1e-3)


def test_selection_keeps_the_features_with_the_best_mean_for_their_deviation(classes):
    landmark, background, statistics = classes

    def merits(count):
        settings = Settings(features=count, variance_floor=1e-6)
        t = build_subspace(statistics, settings).kernels.reshape(-1, 48)
        features = (landmark - background.mean(axis=0)) @ t.T
        return np.abs(features.mean(axis=0)) / features.std(axis=0)

    np.testing.assert_allclose(merits(4), np.sort(merits(1000))[::-1][:4], rtol=1e-3)


def test_the_score_is_twice_the_gaussian_log_ratio_plus_a_constant(classes):
    landmark, background, statistics = classes
    subspace = build_subspace(statistics, Settings(features=12, variance_floor=1e-6))
    t = subspace.kernels.reshape(12, -1)
    probes = np.vstack([landmark[:20], background[:20]]) @ t.T
    first, second = (
        multivariate_normal(y.mean(axis=0), np.cov(y.T, bias=True)).logpdf(probes)
        for y in (landmark @ t.T, background @ t.T)
    )
    constant = np.log(subspace.variances).sum()
    np.testing.assert_allclose(
        subspace.score(np.split(probes.T, [5])), 2 * (first - second) + constant, 1e-3, 0.01
    )


def test_background_centres_lie_in_the_elliptic_doughnut():
    offsets = background_offsets(np.random.default_rng(0), 2000, Settings())
    distances = np.linalg.norm(offsets / [96, 64], axis=1)
    assert distances.min() == pytest.approx(0.25, abs=0.01)
    assert distances.max() == pytest.approx(0.5, abs=0.01)


def sliding_square():
    """Four points whose one mode is a shift along x."""
    mode = np.tile([0.5, 0], (1, 4, 1))
    return ShapeModel(0.25 + BOX / 2, np.ones(4, bool), BOX, mode, np.ones(1), *np.ones((2, 4)))


def test_bilbo_on_a_worked_example():
    # Point 0 is 0.4 off along x. Projection spreads that as 0.1 each: residuals 0.3, 0.1, 0.1, 0.1
    # and threshold 1.15 * 0.15. Once it is replaced, 0.1 is left: residuals 0.075, 0.025, ...,
    # against the minimum 0.055. Then 0.025 is left, and no residual exceeds the minimum.
    shape, pose = sliding_square(), similarity(200j, 30 + 40j)
    along_x = np.array([[1, 0], [0, 0], [0, 0], [0, 0]])
    measured = transform(pose, shape.mean + 0.4 * along_x)
    settings = Settings(bilbo_threshold=0.055, bilbo_modes=1)
    corrected, steps = bilbo.correct(shape, measured, transform(pose, BOX), settings)

    np.testing.assert_allclose(corrected, transform(pose, shape.mean + 0.025 * along_x))
    assert (corrected[1:] == measured[1:]).all()
    assert [step.iteration for step in steps] == [1, 1, 1, 2]
    assert [step.replaced.sum() for step in steps] == [1, 1, 0, 0]
    assert [step.threshold for step in steps] == pytest.approx([0.1725, 0.055, 0.055, 0.055])
    np.testing.assert_allclose(steps[0].residuals, [0.3, 0.1, 0.1, 0.1])
    np.testing.assert_allclose(steps[0].projected, transform(pose, shape.mean + np.array([0.1, 0])))


def test_bilbo_projects_from_the_points_that_are_there():
    shape = sliding_square()
    measured = shape.mean + np.array([0.3, 0])
    measured[2] = np.nan
    corrected, steps = bilbo.correct(shape, measured, BOX, Settings())
    np.testing.assert_array_equal(corrected, measured)
    np.testing.assert_allclose(steps[0].projected, shape.mean + np.array([0.3, 0]))


def test_bilbo_on_many_shapes_equals_bilbo_on_each():
    random = np.random.default_rng(0)
    shapes = random.uniform(0, 100, (12, 2)) + random.normal(0, 2, (40, 12, 2))
    shape = fit_shape_model(shapes, [None] * 40)
    spoiled = shapes + 30 * (random.random((40, 12, 1)) < 0.1)
    spoiled[3, 4] = spoiled[7] = np.nan
    boxes = shape.box_of(shapes)
    together = bilbo.correct_many(shape, spoiled, boxes, Settings())
    alone = [
        bilbo.correct(shape, *each, Settings())[0] for each in zip(spoiled, boxes, strict=True)
    ]
    np.testing.assert_allclose(together, alone)
    assert np.nanmean(abs(together - shapes)) < 0.5 * np.nanmean(abs(spoiled - shapes))


def test_peaks_are_ranked_and_fall_between_pixels():
    y, x = np.mgrid[:19, :25]
    hills = np.maximum(9 - (x - 6.3) ** 2 - (y - 4.8) ** 2, 5 - (x - 17.6) ** 2 - (y - 12.1) ** 2)
    scores = ScoreMap(hills.astype(np.float32), similarity(2j, 100))
    expected = transform(scores.to_image, [[6.3, 4.8], [17.6, 12.1]])
    np.testing.assert_allclose(ranked_peaks(scores, 5)[0], expected, atol=1e-4)
    np.testing.assert_allclose(best_points([scores]), expected[:1], atol=1e-4)


def test_a_blank_map_has_its_peak_in_the_middle():
    blank = ScoreMap(np.zeros((5, 9), np.float32), similarity(1))
    assert best_points([blank]).tolist() == [[4, 2]]


def test_boosting_learns_what_no_single_stump_can():
    random = np.random.default_rng(0)
    responses = random.uniform(-1, 1, (1200, 5)).astype(np.float32)
    positive = (responses[:, 1] > 0.1) & (responses[:, 3] < -0.2)
    features, thresholds, votes = boost(responses[:600], positive[:600], 20, random)
    total = np.where(responses[600:, features] > thresholds, votes[:, 1], votes[:, 0]).sum(axis=1)
    assert ((total > 0) == positive[600:]).mean() > 0.96


@pytest.mark.parametrize("landmark_samples", [400, 8])
def test_rounding_does_not_choose_the_subspace(landmark_samples):
    landmark = gaussian_samples(1, landmark_samples, decay=0.7)
    background = gaussian_samples(2, 300, decay=0.95)
    probes = gaussian_samples(3, 50, decay=0.95)

    def scores(order):
        """The order of the pixels changes nothing but the rounding of the sums over them."""
        classes = landmark[:, order], background[:, order]
        statistics = SampleStatistics(*(streamed(each, 30) for each in classes), (6, 8))
        statistics.add(*classes)
        subspace = build_subspace(statistics, Settings(features=15, total_variance=0.8))
        return subspace.score([subspace.kernels.reshape(15, -1) @ probes[:, order].T])

    np.testing.assert_allclose(scores(np.arange(48)), scores(np.arange(48)[::-1]), atol=0.05)
