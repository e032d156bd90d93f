"""Training and every method, on portraits whose labels are exact."""

import io
import json
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import NEVER_READ, Drawn
from posed_portraits import QUICK, portrait, portraits

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Author, Instance, Sample, builtin_scheme
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import Found, Model, inspect, preset, starter_model, train
from landmark_studio.locate.basics import model_file
from landmark_studio.locate.basics.geometry import invert, similarity, transform
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.peaks import best_points
from landmark_studio.support.errors import Cancelled, StudioError

SMALL_PAPER = preset("paper").updated(
    {"face_size": 64, "template_height": 12, "template_width": 16, "block_size": 60}
    | {"template_width@nose_tip": 13, "features": 40, "mirror": False}
)
PIXELS, TRUTH = portrait(99)


@pytest.fixture(scope="module")
def model():
    return train(portraits(range(8)), QUICK.updated({"viola_jones": 30, "copies": 4}))


@pytest.fixture(scope="module")
def paper():
    return train(portraits(range(8)), SMALL_PAPER)


@pytest.fixture(params=["model", "paper"])
def either(request):
    return request.getfixturevalue(request.param)


def error(points, truth=TRUTH):
    return np.linalg.norm(points - truth, axis=1).mean()


def relabelled(dataset, change):
    samples = [
        replace(sample, instances=(change(number, sample.instances[0]),))
        for number, sample in enumerate(dataset.samples)
    ]
    return replace(dataset, samples=samples)


def test_every_method_recovers_from_a_box_that_is_off(either):
    box = either.shape.box_of(TRUTH) + np.array([2, -1.5])
    shapes = either.locate_in(PIXELS, box, either.methods, drawn=False).shapes
    assert error(shapes.pop("prior")) > 2
    assert {name for name, points in shapes.items() if error(points) > 1.3} == set()
    assert error(shapes["troll"]) < 0.6


def test_results_follow_a_shift_of_a_fraction_of_a_pixel(either):
    shifted = cv2.warpAffine(PIXELS, similarity(1, 0.5 - 0.25j), (150, 150), flags=cv2.INTER_CUBIC)
    before, after = (either.refine(p, TRUTH, ["mlll"]).shapes["mlll"] for p in (PIXELS, shifted))
    np.testing.assert_allclose((after - before).mean(axis=0), [0.5, -0.25], atol=0.12)


@pytest.mark.parametrize("factor", [1, 1.7 * np.exp(2j), 9 * np.exp(-0.5j)])
def test_heatmaps_sit_on_the_pixels_that_they_score(either, factor):
    move = similarity(factor, abs(factor) * (100 + 100j) - factor * (75 + 75j))
    pixels = cv2.warpAffine(PIXELS, move, (int(200 * abs(factor)),) * 2)
    start = TRUTH + np.array([1.5, 1])
    plain = either.refine(PIXELS, start, ["mlll"], trace=True).passes["mlll"][0]
    turned = either.refine(pixels, transform(move, start), ["mlll"], trace=True).passes["mlll"][0]
    peaks = transform(invert(move), best_points(turned.maps))
    assert error(peaks) < 0.6
    np.testing.assert_allclose((peaks - best_points(plain.maps)).mean(axis=0), 0, atol=0.12)


@pytest.mark.parametrize("step", [0.4, 1.2, 1.9, 3, 7.3])
def test_a_crop_is_exactly_placed_and_does_not_alias(step):
    y, x = np.mgrid[:400, :400]
    blob = 255 * np.exp(-((x - 210.3) ** 2 + (y - 190.6) ** 2) / (8 * max(step, 1) ** 2))
    factor = step * np.exp(0.4j)
    to_image = similarity(factor, 210 + 190j - factor * (25 + 25j))
    moments = cv2.moments(Picture(np.rint(blob).astype(np.uint8)).crop(to_image, (50, 50)))
    centre = np.array([[moments["m10"], moments["m01"]]]) / moments["m00"]
    np.testing.assert_allclose(transform(to_image, centre), [[210.3, 190.6]], atol=0.05)
    if step > 2:
        stripes = (x % 2 * 255).astype(np.uint8)
        assert Picture(stripes).crop(to_image, (50, 50))[15:35, 15:35].std() < 2


def test_grey_colour_and_deep_images_agree(model):
    grey = cv2.cvtColor(PIXELS, cv2.COLOR_RGB2GRAY)
    images = PIXELS, grey, grey.astype(np.uint16) * 16 + 900, PIXELS.astype(np.uint16) * 257
    first, *others = (model.locate(image, ["troll"])[0].shapes["troll"] for image in images)
    assert max(error(other, first) for other in others) < 0.15


def test_the_starter_model_finds_each_of_several_faces():
    (left, first), (right, second) = portrait(1), portrait(2)
    results = starter_model().locate(np.hstack([left, right]))
    pupils = sorted((r.shapes[starter_model().default_method][:2] for r in results), key=np.sum)
    assert len(pupils) == 2
    assert error(pupils[0], first[:2]) < 1.5
    assert error(pupils[1], second[:2] + np.array([150, 0])) < 1.5
    assert starter_model().scheme == builtin_scheme("starter-face")


def test_two_boxes_on_one_object_give_one_result(model, monkeypatch):
    (found,) = model.finder.find(Picture(PIXELS))
    beside = replace(found, box=found.box + np.array([2, 3]))
    monkeypatch.setattr(type(model.finder), "find", lambda *_: [found, beside])
    (result,) = model.locate(PIXELS)
    np.testing.assert_allclose(result.box, found.box)


def test_the_trace_is_what_the_methods_did(model):
    (result,) = model.locate(PIXELS, model.methods, trace=True)
    (untraced,) = model.locate(PIXELS, model.methods)
    assert not untraced.passes
    for method, passes in result.passes.items():
        np.testing.assert_array_equal(passes[-1].corrected, untraced.shapes[method])
    first, second, _ = result.passes["troll"]
    np.testing.assert_array_equal(first.steps[0].measured, result.shapes["mlll"])
    np.testing.assert_allclose(first.box, result.box)
    np.testing.assert_allclose(second.box, model.shape.box_of(first.corrected))


def test_map_is_the_peak_of_the_score_plus_a_prior_that_is_wider_in_a_box(paper):
    boxed = paper.locate_in(PIXELS, paper.shape.box_of(TRUTH), ["map"], trace=True, drawn=False)
    maps = boxed.passes["map"][0].maps
    np.testing.assert_allclose(best_points(maps, with_prior=True), boxed.shapes["map"])
    priors = [replace(each, values=each.log_prior) for each in maps]
    assert error(best_points(priors), boxed.passes["map"][0].start) < 0.5
    registered = paper.refine(PIXELS, TRUTH, ["map"], trace=True).passes["map"][0].maps
    assert maps[0].log_prior.mean() > registered[0].log_prior.mean()


def test_the_spatial_path_gives_the_same_heatmaps(paper):
    spatial = paper.with_settings(paper.settings.updated({"spectral": "no"}))
    fast, slow = (m.refine(PIXELS, TRUTH, ["mlll"], trace=True) for m in (paper, spatial))
    for one, other in zip(fast.passes["mlll"][0].maps, slow.passes["mlll"][0].maps, strict=True):
        np.testing.assert_allclose(one.values, other.values, atol=1e-4 * np.ptp(one.values))


def test_bilbo_and_troll_work_with_any_locator():
    model = starter_model()
    truth, starts = model.locate(PIXELS, ["troll"])[0].shapes["troll"], []

    def slips_once(picture, pose, start):
        starts.append(start)
        return Found(truth + 15.0 * (np.arange(len(truth)) == 20)[:, None])

    shapes = model.locate(PIXELS, ["mlll", "bilbo", "troll"], locator=slips_once)[0].shapes
    slips = {name: np.linalg.norm(points[20] - truth[20]) for name, points in shapes.items()}
    assert slips["mlll"] > 20 and slips["bilbo"] < 3 and slips["troll"] < 3
    assert len(starts) == 3


def test_later_stages_are_trained_again_without_reading_an_image(paper):
    dataset, changed = portraits(range(8)), SMALL_PAPER.updated({"landmark_variance": 0.6})
    unreadable = replace(
        dataset, samples=[replace(s, reference=NEVER_READ) for s in dataset.samples]
    )
    reused, fresh = train(unreadable, changed, reuse=paper), train(dataset, changed)
    np.testing.assert_allclose(reused.subspaces[0].variances, fresh.subspaces[0].variances, 1e-3)
    assert not np.array_equal(reused.subspaces[0].variances, paper.subspaces[0].variances)
    with pytest.raises(StudioError, match="trained again"):
        paper.with_settings(changed)


@pytest.mark.parametrize("settings", [QUICK, SMALL_PAPER], ids=["default", "paper"])
def test_one_image_is_enough_and_an_unlabelled_landmark_stays_missing(settings):
    dataset = relabelled(portraits([0]), lambda _, labels: labels.placed([2], np.nan))
    points = train(dataset, settings).refine(PIXELS, TRUTH + 1, ["troll"]).shapes["troll"]
    assert np.isnan(points[2]).all()
    assert error(points[[0, 1, 3]], TRUTH[[0, 1, 3]]) < 1.2


def test_missing_points_and_proposals_teach_nothing():
    def spoil(number, labels):
        which = [number % 4]
        return labels.placed(which, labels.points[which] + 9, Author.PROPOSAL)

    model = train(relabelled(portraits(range(8)), spoil), QUICK)
    assert error(model.refine(PIXELS, TRUTH + 1, ["troll"]).shapes["troll"]) < 0.6


def test_a_broken_image_is_skipped_and_named():
    def broken():
        raise StudioError("bad.png: cut short")

    good = portraits(range(2))
    bad = Sample("bad.png", Drawn(broken), good.samples[0].instances)
    model = train(replace(good, samples=[bad, *good.samples]), QUICK)
    assert model.skipped == ("bad.png: cut short",)
    assert model.has_seen(portrait(1)[0]) and not model.has_seen(PIXELS)
    with pytest.raises(StudioError, match="cut short"):
        train(replace(good, samples=[bad]), QUICK)


def test_unusable_input_names_its_cause(model, paper):
    with pytest.raises(StudioError, match="at least two points"):
        train(relabelled(portraits([0]), lambda *_: Instance.of(np.ones((4, 2)))))
    with pytest.raises(StudioError, match="at least two points"):
        model.refine(PIXELS, TRUTH * [[1], [np.nan], [np.nan], [np.nan]])
    with pytest.raises(StudioError, match="box is empty"):
        model.locate_in(PIXELS, np.ones((4, 2)))
    with pytest.raises(StudioError, match="viola-jones"):
        paper.locate(PIXELS, ["viola-jones"])


def test_training_can_be_cancelled():
    def cancel(stage, done, total):
        if stage.startswith("Whitening"):
            raise Cancelled

    with pytest.raises(Cancelled):
        train(portraits([0]), SMALL_PAPER.updated({"copies": 2}), cancel)


def test_a_model_survives_a_file_a_pickle_and_threads(either, tmp_path):
    either.save(tmp_path / "faces.model")
    loaded = Model.load(tmp_path / "faces.model")
    assert (loaded.scheme, loaded.settings) == (either.scheme, either.settings)
    assert [file.name for file in tmp_path.iterdir()] == ["faces.model"]
    models = [either, pickle.loads(pickle.dumps(either)), loaded, loaded, loaded]
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda m: m.locate(PIXELS, m.methods)[0].shapes, models)
    for shapes in others:
        np.testing.assert_allclose(list(shapes.values()), list(first.values()), atol=1e-3)


def with_header(**changes):
    def spoil(arrays):
        header = json.loads(arrays["header"].tobytes()) | changes
        return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (with_header(version=99), "version 99"),
        (with_header(format="other"), "not a Landmark Studio model"),
        (with_header(settings={"troll_passes": 10**9}), "troll_passes"),
        (with_header(scheme={"title": "", "names": list("abcd"), "edges": [[0, 9]]}), "lacks"),
        (lambda _: {"shape/mean": np.array([print], object)}, "damaged.*pickle"),
        (lambda _: {"shape/mean": np.zeros((5, 2))}, "wrong shape"),
        (lambda _: {"shape/mean": np.full((4, 2), np.nan)}, "out of range"),
        (lambda _: {"level0/scale": np.array(1e9)}, "out of range"),
        (lambda _: {"level0/radius": np.array(2.5)}, "damaged"),
        (lambda _: {"shape/box": np.zeros((4, 2))}, "damaged"),
    ],
)
def test_a_tampered_model_is_refused(model, tmp_path, spoil, cause):
    model.save(path := tmp_path / "model.npz")
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | spoil(arrays))
    with pytest.raises(StudioError, match=rf"model\.npz: .*{cause}"):
        Model.load(path)


def test_a_damaged_foreign_or_huge_file_is_refused(model, tmp_path, monkeypatch):
    model.save(path := tmp_path / "faces.model")
    whole, foreign = path.read_bytes(), io.BytesIO()
    zipfile.ZipFile(foreign, "w").close()
    flipped = whole[: len(whole) // 2] + b"????" + whole[len(whole) // 2 + 4 :]
    for content in b"", whole[:-500], flipped, pickle.dumps(model), foreign.getvalue():
        path.write_bytes(content)
        with pytest.raises(StudioError, match=r"faces\.model: (damaged|not a Landmark Studio)"):
            Model.load(path)
    path.write_bytes(whole)
    monkeypatch.setattr(model_file, "MOST_BYTES", 1000)
    with pytest.raises(StudioError, match="at most"):
        Model.load(path)


def test_a_model_shows_what_it_learned(either):
    landmark, background = inspect.mean_templates(either, 0)
    assert landmark.std() > background.std() > 0
    assert inspect.kernels(either, 0).shape[1:] == landmark.shape
    assert np.ptp(inspect.as_picture(landmark)) == 255

    sampling = inspect.sampling(either, 2)
    assert (np.abs(sampling.offsets).max(axis=0) <= np.add(sampling.outer, 0.5)).all()
    assert np.abs(sampling.offsets).sum(axis=1).min() > 0
    kept = inspect.variance_kept(either, 0)
    assert len(kept) == 2 * bool(either.subspaces)
    assert all((each.in_all <= each.in_step + 1e-6).all() for each in kept.values())

    moved = inspect.shape_mode(either, 0, 2) - inspect.shape_mode(either, 0, 0)
    assert (moved**2).sum() == pytest.approx(4 * either.shape.variances[0])
    peaks = best_points([inspect.prior_map(either, index) for index in range(4)])
    np.testing.assert_allclose(peaks, either.shape.mean, atol=0.01)
    everything = inspect.prior_map(either)
    columns, rows = np.rint(transform(invert(everything.to_image), peaks)).astype(int).T
    assert everything.values[rows, columns].min() > -0.5


def test_each_step_lowers_the_error_on_bioid(shared):
    training, test = (read_dataset(open_source(shared / "bioid" / p)) for p in ("train", "test"))
    model, errors = train(training.take(range(0, len(training), 6))), []
    methods, points = ["prior", "mlll", "bilbo", "troll"], list(test.scheme.groups["17 points"])
    for sample in test.samples[::8]:
        truth, results = sample.instances[0].points, model.locate(sample.load(), methods)
        (match,) = match_shapes([truth], [result.shapes["troll"] for result in results])
        if match is not None:
            distances = np.linalg.norm(list(results[match].shapes.values()) - truth, axis=2)
            errors.append(distances[:, points].mean(axis=1) / np.linalg.norm(truth[0] - truth[1]))
    prior, mlll, bilbo, troll = np.mean(errors, axis=0)
    assert len(errors) >= 38
    assert prior > mlll > bilbo > troll and troll < 0.036
