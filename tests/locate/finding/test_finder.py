import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.resources import files
from queue import SimpleQueue

import cv2
import numpy as np
import pytest
from drawn import Drawn

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Instance, Sample, Scheme
from landmark_studio.locate.basics.geometry import fit_similarity, rectangle, similarity, transform
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding import cascade, cells
from landmark_studio.locate.finding.finder import load_finder
from landmark_studio.locate.finding.training import MOST_INSTANCES, train_finder
from landmark_studio.support.errors import Cancelled, StudioError

FISH = np.array([(30, 0), (12, -14), (-14, -5), (-30, -13), (-30, 13), (-14, 5), (12, 12.0)])
FACE = np.array([(203.5, 101), (246.5, 103.5), (224, 127), (203, 141), (245, 143)])
FACE_CENTRE = np.array([224, 114])


def pond(places, seed=0, size=(240, 200)):
    """An image with a fish at each (x, y, degrees, scale), and their landmarks."""
    random = np.random.default_rng(seed)
    water = cv2.GaussianBlur(random.normal(170, 90, size[::-1]), (0, 0), 4)
    grey, shapes = water.clip(0, 255).astype(np.uint8), []
    for x, y, degrees, scale in places:
        pose = similarity(scale * np.exp(1j * np.radians(degrees)), complex(x, y))
        shapes.append(transform(pose, FISH))
        cv2.fillPoly(grey, [np.rint(shapes[-1] * 16).astype(np.int32)], 60, cv2.LINE_AA, 4)
        eye = np.rint(transform(pose, [(16, -3)])[0]).astype(int)
        cv2.circle(grey, eye, round(4 * scale), 230, cv2.FILLED)
    return grey, shapes


def dataset_of(scenes):
    samples = [
        Sample(f"{index}.png", Drawn(grey.copy), tuple(map(Instance.of, shapes)))
        for index, (grey, shapes) in enumerate(scenes)
    ]
    return Dataset(Scheme.numbered(len(scenes[0][1][0])), samples)


def found_by(finder, pixels):
    return list(finder.find(Picture(pixels)))


def shapes_found(fit, dataset, grey):
    """The first label, carried from its own box to each box found."""
    label, box = dataset.samples[0].instances[0].points, fit.boxes[0][0]
    return [transform(fit_similarity(box, each.box), label) for each in found_by(fit.finder, grey)]


def assert_finds(fit, dataset, scene, within=4):
    grey, shapes = scene
    found = shapes_found(fit, dataset, grey)
    assert len(found) == len(shapes)
    for shape in shapes:
        assert min(np.linalg.norm(each - shape, axis=1).mean() for each in found) < within


@pytest.fixture(scope="module")
def fish():
    places = [(70 + 14 * i, 130 - 9 * i, 20 * i, 0.9 + 0.03 * i) for i in range(8)]
    dataset = dataset_of([pond([place], seed) for seed, place in enumerate(places)])
    return train_finder(dataset), dataset


@pytest.fixture(scope="module")
def astronaut():
    file = files("landmark_studio.resources") / "demo" / "astronaut.png"
    return cv2.imdecode(np.frombuffer(file.read_bytes(), np.uint8), cv2.IMREAD_GRAYSCALE)


@pytest.fixture(scope="module")
def face(astronaut):
    dataset = dataset_of([(astronaut, [FACE])])
    return train_finder(dataset), dataset


def centres(detections):
    return np.array([each.box.mean(axis=0) for each in detections])


@pytest.mark.parametrize("degrees", [0, 53, 131, 187, 262, 310])
def test_an_object_is_found_at_any_place_and_angle(fish, degrees):
    assert_finds(*fish, pond([(50 + degrees / 2, 150 - degrees / 3, degrees, 1.05)], seed=99))


def test_one_label_is_enough():
    dataset = dataset_of([pond([(120, 100, 10, 1)])])
    assert_finds(train_finder(dataset), dataset, pond([(70, 130, 205, 1.1)], seed=5))


def test_every_object_of_a_shoal_is_found(fish):
    places = [(60 + 95 * (i % 6), 55 + 90 * (i // 6), 47 * i, 1) for i in range(30)]
    assert_finds(*fish, pond(places, seed=7, size=(600, 480)))


def test_objects_side_by_side_are_told_apart(fish):
    assert_finds(*fish, pond([(120, 80, 0, 1), (120, 118, 180, 1)], seed=3))


@pytest.mark.parametrize("zoom", [0.6, 8])
def test_a_scaled_copy_of_an_image_is_searched_at_its_scale(fish, zoom):
    grey, (shape,) = pond([(100, 90, 70, 1)], seed=11)
    scaled = cv2.resize(grey, None, fx=zoom, fy=zoom)
    assert_finds(*fish, (scaled, [(shape + 0.5) * zoom - 0.5]), within=4 * zoom)


def test_an_image_without_the_object_gives_nothing(fish, face, astronaut):
    empty = [pond([], seed=4)[0], np.zeros((200, 240), np.uint8), np.zeros((1, 1), np.uint8)]
    empty.append(np.full((3, 5000), 255, np.uint8))
    assert not any(found_by(fish[0].finder, grey) for grey in [*empty, astronaut[:200, 100:340]])
    assert not any(found_by(face[0].finder, grey) for grey in empty)


@pytest.mark.parametrize("margin", [0, 20])
def test_a_drawn_box_is_turned_and_sized_to_its_object(fish, margin):
    fit, dataset = fish
    grey, (shape, _) = pond([(90, 100, 235, 1.9), (195, 50, 0, 1)], seed=2)
    drawn = rectangle(shape.min(axis=0) - margin, shape.max(axis=0) + margin)
    pose = fit_similarity(fit.boxes[0][0], fit.finder.adjust_box(Picture(grey), drawn))
    assert np.abs(transform(pose, dataset.samples[0].instances[0].points) - shape).max() < 5
    for empty in drawn, drawn + 1000:
        np.testing.assert_array_equal(fit.finder.adjust_box(Picture(pond([])[0]), empty), empty)


def test_missing_points_and_wrong_labels_do_not_spoil_the_finder():
    scenes = [pond([(80 + 4 * i, 100, 15 * i, 1)], seed=i) for i in range(20)]
    for index, (_, (shape,)) in enumerate(scenes[1:]):
        shape[index % len(FISH)] = np.nan
    scenes[4][1][0][:] = FISH[::-1] * 2.5 + 100
    scenes[9][1][0][:] = FISH * 0.1 + 20
    scenes[12][1][0][1:] = np.nan
    dataset = dataset_of(scenes)
    fit = train_finder(dataset)
    assert fit.boxes[12] == [None]
    assert_finds(fit, dataset, pond([(130, 110, 222, 1)], seed=50))


def test_labels_of_other_frames_do_not_teach_the_background(shared):
    mice = read_dataset(open_source(shared / "mice"))
    frames = list(mice.samples[::6])
    for index in 3, 11, 19:
        frames[index] = replace(frames[index], instances=frames[(index * 7 + 11) % 20].instances)
    finder = train_finder(Dataset(mice.scheme, frames)).finder
    assert [len(found_by(finder, sample.load())) for sample in mice.samples[3::12]] == [1] * 10


def test_objects_left_unlabelled_in_training_are_still_found():
    scenes = [pond([(60, 60, 50 * i, 1), (170, 130, 70 * i, 1)], seed=i) for i in range(6)]
    dataset = dataset_of([(grey, shapes[:1]) for grey, shapes in scenes[:5]])
    assert_finds(train_finder(dataset), dataset, scenes[5])


def test_a_tiny_object_is_found():
    dataset = dataset_of([pond([(100 + i, 90, 60 * i, 0.3)], seed=i) for i in range(6)])
    assert_finds(train_finder(dataset), dataset, pond([(40, 150, 100, 0.3)], seed=20), within=2)


def test_two_points_are_enough():
    def ends(scene):
        return scene[0], [shape[[0, 3]] for shape in scene[1]]

    dataset = dataset_of([ends(pond([(110, 100, 40 * i, 1)], seed=i)) for i in range(4)])
    assert_finds(train_finder(dataset), dataset, ends(pond([(90, 80, 250, 1)], seed=9)))


def test_the_cascade_serves_faces_and_nothing_else(fish, face, astronaut):
    assert face[0].finder.faces
    assert not fish[0].finder.faces
    helmet = np.array([(300, 400), (370, 350), (480, 400), (400, 490.0)])
    assert not train_finder(dataset_of([(astronaut, [helmet])])).finder.faces
    eyes = [pupil + np.array([(-11, 0), (11, 0), (0, -12)]) for pupil in FACE[:2]]
    assert train_finder(dataset_of([(astronaut, eyes[:1])])).finder.faces
    assert not train_finder(dataset_of([(astronaut, eyes)])).finder.faces


def test_a_face_that_the_cascade_misses_is_found_by_the_template(face, astronaut):
    sideways = np.ascontiguousarray(np.rot90(astronaut))
    assert not list(cascade.all_faces(Picture(sideways)))
    shape = np.column_stack([FACE[:, 1], 511 - FACE[:, 0]])
    assert_finds(*face, (sideways, [shape]))


def test_thirty_small_faces_are_all_found(face, astronaut):
    crowd = np.tile(cv2.resize(astronaut[14:214, 124:324], (80, 80)), (5, 6))
    found = centres(found_by(face[0].finder, crowd))
    assert len(found) == len(np.unique(found // 80, axis=0)) == 30
    assert np.abs(found % 80 - 40).max() < 4


def test_a_face_is_found_in_a_very_large_image(face, astronaut):
    (centre,) = centres(found_by(face[0].finder, cv2.resize(astronaut, None, fx=12, fy=12)))
    assert np.abs(centre / 12 - FACE_CENTRE).max() < 5


def test_a_face_cut_by_the_edge_is_found(astronaut):
    (centre,) = centres(list(cascade.all_faces(Picture(astronaut[80:]))))
    assert np.abs(centre - FACE_CENTRE + (0, 80)).max() < 6


def test_another_opencv_is_named_as_the_cause(monkeypatch, astronaut):
    monkeypatch.setattr(cascade, "_idle_classifiers", SimpleQueue())
    monkeypatch.delattr(cv2, "CascadeClassifier")
    with pytest.raises(StudioError, match="install opencv-contrib-python-headless"):
        list(cascade.all_faces(Picture(astronaut)))


def test_stored_pickled_and_shared_finders_agree(fish, face, astronaut):
    for finder, grey in (fish[0].finder, pond([(99, 99, 9, 1)])[0]), (face[0].finder, astronaut):
        (expected,) = found_by(finder, grey)
        copies = [finder, load_finder(finder.arrays()), pickle.loads(pickle.dumps(finder))] * 2
        with ThreadPoolExecutor(4) as pool:
            for (found,) in pool.map(lambda copy, grey: found_by(copy, grey), copies, [grey] * 6):
                np.testing.assert_array_equal(found.box, expected.box)


def test_a_damaged_template_is_refused(fish):
    arrays = fish[0].finder.arrays()
    with pytest.raises(ValueError, match="does not fit"):
        load_finder(arrays | {"template/mask": ~arrays["template/mask"]})


def test_training_reads_a_bounded_number_of_images_and_can_be_cancelled():
    grey, (shape,) = pond([(120, 100, 0, 1)])
    reads = []
    sample = Sample("a.png", Drawn(lambda: reads.append(1) or grey), (Instance.of(shape),))
    dataset = Dataset(Scheme.numbered(len(FISH)), [sample] * 1000)
    train_finder(dataset)
    assert len(reads) == MOST_INSTANCES

    def cancel(stage, done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        train_finder(dataset, cancel)


def test_unreadable_images_are_passed_over_unless_all_are(fish):
    def fail():
        raise StudioError("b.png: not an image")

    _, good = fish
    broken = Sample("b.png", Drawn(fail), good.samples[0].instances)
    dataset = Dataset(good.scheme, [good.samples[0], *[broken] * 200, good.samples[1], broken])
    assert_finds(train_finder(dataset), dataset, pond([(100, 100, 30, 1)], seed=8))
    with pytest.raises(StudioError, match=r"b\.png: not an image"):
        train_finder(Dataset(good.scheme, [broken]))


def test_turning_a_window_matches_turning_the_image():
    picture, centre = Picture(pond([(120, 100, 0, 1)])[0]), np.full(2, 120 + 100j)
    upright, turned = cells.windows_at(picture, centre, np.array([6, -6j]))
    np.testing.assert_allclose(cells.turned(upright, np.pi / 2), turned, atol=0.1)
