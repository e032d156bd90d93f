"""A count never makes a face: unnamed points get a built-in scheme only if their shapes fit it."""

import json
from importlib.resources import files

import numpy as np
import pytest
import yaml
from PIL import Image

import landmark_studio as studio
from landmark_studio.formats import OpenOptions, open_source
from landmark_studio.labels import Edit, Scheme, builtin_scheme, builtin_schemes
from landmark_studio.labels.recognising import recognise_scheme
from landmark_studio.workspace import Workspace

MEANS = json.loads((files("landmark_studio.resources") / "mean_shapes.json").read_bytes())
FACE = np.array(MEANS["bioid-20"]) * 20 + 50
WING = np.random.default_rng(0).uniform(10, 90, (20, 2))
BIOID = builtin_scheme("bioid-20")


def tps_set(folder, points):
    """Write two specimens with these points, with y upwards as TPS has it."""
    rows = "".join(f"{x:.2f} {100 - y:.2f}\n" for x, y in points)
    for name in "ab":
        Image.new("L", (100, 100)).save(folder / f"{name}.png")
    specimens = [f"LM={len(points)}\n{rows}IMAGE={name}.png\n" for name in "ab"]
    (folder / "set.tps").write_text("".join(specimens))
    return folder


def place_all(workspace, points):
    moved = {
        image: (workspace.instances(image)[0].placed(np.arange(len(points)), points),)
        for image in workspace.images
    }
    workspace.apply(Edit("Move", moved))


@pytest.mark.parametrize("name", MEANS)
def test_a_face_is_recognised_in_any_frame_and_with_gaps(name):
    mean = np.array(MEANS[name])
    face = 50 * mean + np.random.default_rng(0).normal(200, 2, mean.shape)
    with_gaps = face.copy()
    with_gaps[1::5] = np.nan
    with_gaps[2::7] = 0
    for shape in face, face * (1, -1), face[:, ::-1], face / (640, 480), with_gaps:
        assert recognise_scheme(len(mean), [shape]) == builtin_scheme(name)


@pytest.mark.parametrize("count", [20, 40, 68, 76, 98, 189])
def test_other_shapes_with_as_many_points_are_not(count):
    steps = np.arange(count, dtype=float)
    angles = 2 * np.pi * steps / count
    for shape in (
        np.random.default_rng(0).random((count, 2)),
        np.column_stack([steps % 5, steps // 5]),
        np.column_stack([steps, 2 * steps]),
        np.column_stack([3 * np.cos(angles), np.sin(angles)]),
        np.full((count, 2), 7.0),
        np.full((count, 2), np.nan),
    ):
        assert recognise_scheme(count, [shape]) is None


def test_most_shapes_decide():
    assert recognise_scheme(20, [WING, FACE, FACE]) == BIOID
    assert recognise_scheme(20, [FACE, WING, WING]) is None


@pytest.mark.parametrize("name", MEANS)
def test_mirror_pairs_and_edges_suit_the_mean_face(name):
    scheme = builtin_scheme(name)
    mean = np.array(MEANS[name])
    mirrored = mean[scheme.mirrored_order()] * (-1, 1)
    assert np.abs(mirrored - mean).max() < 0.25
    assert np.median([np.linalg.norm(mean[a] - mean[b]) for a, b in scheme.edges]) < 0.8


def test_mirror_pairs_are_those_of_the_schemes_owners():
    def down(first, last):
        return list(range(first, last - 1, -1))

    wflw = [(32, 0), (46, 42), (50, 47), (37, 33), (41, 38), (51, 51), (52, 52), (53, 53), (54, 54)]
    wflw += [(59, 55), (72, 68), (75, 73), (64, 60), (67, 65), (82, 76), (87, 83), (92, 88)]
    wflw += [(95, 93), (97, 96)]
    expected = [index for run in wflw for index in down(*run)]
    assert builtin_scheme("wflw-98").mirrored_order().tolist() == expected

    muct = [*down(14, 0), *range(21, 27), *range(15, 21), *range(32, 37), *range(27, 32)]
    muct += [*down(45, 37), 47, 46, *down(54, 48), *down(59, 55), 62, 61, 60, 65, 64, 63, 66, 67]
    muct += [72, 73, 74, 75, 68, 69, 70, 71]
    assert builtin_scheme("muct-76").mirrored_order().tolist() == muct

    body = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
    assert builtin_scheme("coco-body-17").mirrored_order().tolist() == body
    assert builtin_scheme("hand-21").mirror == ()


def test_twenty_points_of_a_wing_are_numbered_and_schemes_are_offered(tmp_path):
    facts = studio.info(tps_set(tmp_path, WING))
    assert facts["scheme"]["names"] == Scheme.numbered(20).names
    assert facts["possible_schemes"] == ["bioid-20"]
    assert "BioID 20" in facts["scheme_note"]
    studio.export(tmp_path / "set.tps", tmp_path / "yolo", format="yolo")
    assert "flip_idx" not in yaml.safe_load((tmp_path / "yolo/data.yaml").read_text())


def test_a_face_with_y_upwards_keeps_its_names_even_without_its_images(tmp_path):
    facts = studio.info(tps_set(tmp_path, FACE))
    assert facts["scheme"]["names"] == BIOID.names
    assert "shapes fit BioID 20" in facts["scheme_note"] and not facts["possible_schemes"]
    for image in tmp_path.glob("*.png"):
        image.unlink()
    assert open_source(tmp_path).scheme == BIOID


@pytest.mark.parametrize("scheme", [Scheme.numbered(20), BIOID], ids=["numbered", "named"])
@pytest.mark.parametrize("points", [FACE, WING], ids=["face", "wing"])
def test_the_users_choice_wins_over_the_shapes(tmp_path, opened, points, scheme):
    opened(tps_set(tmp_path, points)).set_scheme(scheme)
    again = opened(tmp_path)
    assert again.scheme == scheme and again.scheme_note() is None


@pytest.mark.parametrize(("before", "after"), [(FACE, WING), (WING, FACE)], ids=["face", "wing"])
def test_edits_do_not_flip_the_scheme(tmp_path, opened, before, after):
    with Workspace.open(tps_set(tmp_path, before)) as workspace:
        scheme = workspace.scheme
        place_all(workspace, after)
        workspace.save()
    assert open_source(tmp_path).scheme != scheme
    assert opened(tmp_path).scheme == opened(tmp_path / "set.tps", mode="look").scheme == scheme


def test_edits_stored_under_names_that_the_count_gave_arrive(tmp_path, opened):
    path = tps_set(tmp_path, WING) / "set.tps"
    original = path.read_bytes()
    with Workspace.open(path, OpenOptions(scheme=BIOID), "fresh") as workspace:
        place_all(workspace, WING + 1)
        workspace.save()
        place_all(workspace, WING + 2)
    workspace = opened(path)
    assert workspace.scheme.is_numbered and not workspace.remarks()
    np.testing.assert_allclose(workspace.instances("a.png")[0].points, WING + 2, atol=0.01)
    workspace.undo()
    workspace.undo()
    workspace.save()
    assert path.read_bytes() == original


def test_names_give_the_scheme_but_the_files_own_skeleton_stays(tmp_path):
    body = builtin_schemes()["coco-body-17"]
    for skeleton, edges in ([], body.edges), ([[1, 17]], ((0, 16),)):
        category = {"id": 1, "name": "person", "keypoints": body.names, "skeleton": skeleton}
        images = [{"id": 1, "file_name": "a.png"}]
        content = {"images": images, "annotations": [], "categories": [category]}
        (tmp_path / "set.json").write_text(json.dumps(content))
        scheme = open_source(tmp_path / "set.json").scheme
        assert (scheme.title, scheme.edges) == (body.title, edges)


def test_info_gives_no_face_scheme_to_images_without_a_face(tmp_path):
    Image.new("L", (100, 100)).save(tmp_path / "a.png")
    facts = studio.info(tmp_path)
    assert not facts["scheme"]["names"] and facts["counts"]["landmarks"] == 0
    assert "no face was found" in facts["scheme_note"]


@pytest.mark.parametrize(
    ("folder", "name"),
    [("bioid", "bioid-20"), ("lfpw", "ibug-68"), ("afw", "ibug-68"), ("facelab", "facelab-189")],
)
def test_real_faces_are_recognised_each_on_its_own(shared, folder, name):
    source = open_source(shared / folder)
    assert source.scheme == builtin_scheme(name)
    for image in source.images[::5]:
        shapes = [instance.points for instance in source.read(image)]
        assert recognise_scheme(len(source.scheme), shapes) == source.scheme
