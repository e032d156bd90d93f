"""CVAT's tracks: their frames, and that CVAT would import what was saved."""

from dataclasses import replace

import numpy as np
import pytest
from clips import moving_pattern, write_clip
from cvat_tracks import FRAMES, PARTS, exported_tracks, imported_points
from format_kit import add, mark, move, save, write

import landmark_studio as studio
from landmark_studio import Edit, Instance, State, StudioError, Workspace
from landmark_studio.formats import Change, open_source

LISTS = """<annotations>
<meta><job><start_frame>0</start_frame><stop_frame>3</stop_frame></job></meta>
<track id="7" label="paw"><points frame="0" keyframe="1" outside="0" occluded="1" points="1,2;3,4"/>
<points frame="2" keyframe="1" outside="0" occluded="0" points="5,6;7,8"/></track>
<track id="8" label="cage"><box frame="0" keyframe="1" xtl="1" ytl="1" xbr="9" ybr="9"/></track>
</annotations>"""


@pytest.fixture
def path(tmp_path):
    write_clip(tmp_path / "run.mp4", moving_pattern(30))
    return write(tmp_path, {"annotations.xml": exported_tracks()}) / "annotations.xml"


def assert_cvat_agrees(path):
    source = open_source(path)
    ours = {
        (one.track, frame, part): (*(xy + 0.5), int(state == State.OCCLUDED))
        for frame in FRAMES
        for one in source.read(f"run.mp4#{frame}")
        for part, xy, state in zip(PARTS, one.points, one.states, strict=True)
        if state
    }
    theirs = imported_points(path)
    assert ours.keys() == theirs.keys()
    np.testing.assert_allclose([ours[key] for key in theirs], list(theirs.values()), atol=0.02)


def test_the_frames_are_the_jobs_and_count_in_the_whole_video(path):
    source = open_source(path.parent)
    assert source.images == [f"run.mp4#{frame}" for frame in FRAMES]
    assert source.reference("run.mp4#6").number == 6
    assert [one.track for one in source.read("run.mp4#6")] == ["mouse 0", "mouse 1"]
    assert [one.track for one in source.read("run.mp4#14")] == ["mouse 1"]
    assert source.problems() == [] and not source.can_add_image("run.mp4#7")
    assert_cvat_agrees(path)


def test_exported_images_stand_in_for_the_video(tmp_path):
    images = {f"images/frame_{frame:06}.PNG": None for frame in FRAMES}
    source = open_source(write(tmp_path, {"annotations.xml": exported_tracks(), **images}))
    assert source.images == list(images)
    assert source.read("images/frame_000006.PNG")[0].points[0].tolist() == [7.5, 9.5]


def test_a_moved_point_pins_itself_and_its_neighbours_and_nothing_else(path):
    source, before = open_source(path), path.read_text()
    save(source, move(source, "run.mp4#8", 0, (30, 9.5)))
    assert path.read_text().count('pinned="1"') == 6  # three points, and their skeletons
    unpinned = path.read_text().replace('keyframe="1" pinned="1"', 'keyframe="0"')
    assert unpinned == before.replace("10.67,10.00", "30.50,10.00")


@pytest.mark.parametrize("seed", range(2))
def test_cvat_imports_any_edits_as_saved_and_undo_gives_the_bytes_back(path, seed):
    rng, before = np.random.default_rng(seed), path.read_bytes()
    with Workspace.open(path) as workspace:
        studio.swap_individuals(workspace, "mouse 0", "mouse 1", f"run.mp4#{8 + 2 * seed}")
        for _ in range(12):
            image, part = workspace.images[rng.integers(len(FRAMES))], [rng.integers(2)]
            first, *others = workspace.instances(image) or [None]
            new = Instance.of(rng.uniform(0, 40, (2, 2)), track=f"mouse {rng.integers(3)}")
            choices = [(first, *others, new), others]
            if first:
                choices.append((first.placed(part, new.points[:1]), *others))
                choices.append((first.marked(part, State(rng.integers(2))), *others))
            instances = tuple(filter(None, choices[rng.integers(len(choices))]))
            if len({one.track for one in instances}) == len(instances):
                workspace.apply(Edit("Edit", {image: instances}))
                assert not workspace.save().unsupported
                assert_cvat_agrees(path)
        while workspace.undo():
            workspace.save()
    assert path.read_bytes() == before


def test_a_shape_takes_its_attributes_to_another_track_also_if_it_is_edited(path):
    source = open_source(path)
    first, second = source.read("run.mp4#8")
    renamed = replace(first.placed([0], [[3, 3]]), track="Ada <1>")
    save(source, Change("run.mp4#8", (renamed, second)))
    assert source.read("run.mp4#8")[1].track == "Ada <1>"
    assert path.read_text().count("dark--0") == exported_tracks().count("dark--0")
    assert_cvat_agrees(path)


def test_lists_of_keyframes_keep_their_gaps_and_other_tracks(tmp_path):
    write_clip(tmp_path / "only.mp4", moving_pattern(9))
    source = open_source(write(tmp_path, {"a.xml": LISTS}) / "a.xml")
    assert source.images == [f"only.mp4#{frame}" for frame in range(4)]
    assert "only their keyframes" in source.problems()[0]
    assert source.read("only.mp4#0")[0].states.tolist() == [State.OCCLUDED] * 2
    assert source.fit(mark(source, "only.mp4#0", 0))[1]
    save(source, move(source, "only.mp4#0", 0, (8.5, 1.5)))
    assert source.path.read_text() == LISTS.replace("1,2;", "9,2;")
    save(source, add(source, "only.mp4#3", [[1, 1], [2, 2]]))
    assert [one.track for one in open_source(source.path).read("only.mp4#3")] == ["paw 7"]


def test_exports_name_the_video_and_keep_the_tracks(path, tmp_path):
    studio.export(path, tmp_path / "out/table.csv")
    studio.export(tmp_path / "out/table.csv", tmp_path / "new/deep/a.xml", "cvat-video")
    studio.export(path, tmp_path / "copy/deep/a.xml", "cvat-video")
    for folder in ("new", "copy"):
        source = open_source(tmp_path / folder / "deep/a.xml")
        assert source.read("run.mp4#6") == open_source(path).read("run.mp4#6")
        assert source.read("run.mp4#14")[0].track == "mouse 1"
        assert source.problems() == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('frame="6"', 'frame="six"', "line 22: 'six' is not the number of a frame"),
        ('track id="1"', 'track id="0"', "two tracks mouse 0"),
        ("</task>", "</task><task></task>", "several tasks"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, old, new, cause):
    with pytest.raises(StudioError, match=cause):
        open_source(write(tmp_path, {"a.xml": exported_tracks().replace(old, new)}) / "a.xml")


def test_a_list_that_is_outside_follows_a_change_of_scheme(tmp_path):
    lists = LISTS.replace("3,4", "3,4;0,1").replace("7,8", "7,8;0,2")
    lists = lists.replace('"2" keyframe="1" outside="0"', '"1" keyframe="1" outside="1"')
    path = write(tmp_path, {"a.xml": lists, "images/frame_000000.png": None}) / "a.xml"
    studio.change_scheme(path, lambda scheme: scheme.remove("0"))
    assert path.read_text() == lists.replace("1,2;", "").replace("5,6;", "")
