"""SLEAP's files, as sleap-io writes them and reads them back."""

import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import sleap_io as sio
import tifffile
from clips import moving_pattern, sequential_decode, write_clip
from format_kit import picture

import landmark_studio as studio
from landmark_studio import Edit, Instance, OpenOptions, SchemeChange, State, StudioError, Workspace
from landmark_studio.assist.opinions import open_other
from landmark_studio.formats import open_source
from landmark_studio.workspace.opinion_choices import OpinionChoice
from landmark_studio.workspace.pending import pending_changes, revert_edit

NAMES = ["head", "wing_a", "wing_b"]
SHAPE = np.array([[10.0, 8.0], [4.0, 16.0], [16.0, 16.0]])


def project(folder):
    """Two clips, a second skeleton, and labels, predictions and suggestions."""
    fly = sio.Skeleton(NAMES, [("head", "wing_a")], [("wing_a", "wing_b")], name="fly")
    dish = sio.Skeleton(["rim", "centre"], name="dish")
    run, walk = (
        sio.load_video(str(write_clip(folder / name, moving_pattern(6))))
        for name in ("run.mp4", "walk.mp4")
    )
    ada, bob = sio.Track("Ada"), sio.Track("Bob")

    def label(shift, track=None):
        return sio.Instance.from_numpy(SHAPE + shift, fly, track=track)

    def prediction(shift, score, track=None):
        scores = np.full(3, score)
        return sio.PredictedInstance.from_numpy(SHAPE + shift, fly, scores, score, track=track)

    used, corrected = prediction(1, 0.5), label(30.125, bob)
    corrected.from_predicted = used
    corrected.points["visible"][2] = False
    frames = [
        (run, 1, [label(0, ada), sio.Instance.from_numpy(SHAPE[:2], dish), label(20, bob)]),
        (walk, 2, [used, corrected]),
        (run, 3, [prediction(0, 0.25, bob), prediction(25, 0.75, ada)]),
    ]
    return sio.Labels(
        [sio.LabeledFrame(*frame) for frame in frames],
        skeletons=[fly, dish],
        suggestions=[sio.SuggestionFrame(walk, 5)],
        provenance={"by": "a test"},
    )


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sleap")
    labels = project(folder)
    labels.save(str(folder / "labels.slp"))
    labels.save(str(folder / "labels.pkg.slp"), embed="all", verbose=False)
    return folder


@pytest.fixture
def slp(template, tmp_path):
    """A project that has been moved, with a data set and an attribute that nobody knows."""
    shutil.copytree(template, tmp_path / "set")
    path = tmp_path / "set" / "labels.slp"
    with h5py.File(path, "a") as file:
        entries = [row.replace(bytes(template), b"D:/lab") for row in file["videos_json"]]
        file["videos_json"][:] = entries
        file["lab_notes"] = [1, 2, 3]
        file["instances"].attrs["checked"] = "yes"
    return path


def as_read(path):
    """What sleap-io reads: for each frame its instances, each as a dict."""
    labels = sio.load_slp(str(path), open_videos=False)
    return {
        (labels.videos.index(frame.video), frame.frame_idx): [
            {
                "kind": (type(one).__name__, one.skeleton.name),
                "points": np.nan_to_num(one.points["xy"], nan=-1).tolist(),
                "visible": one.points["visible"].tolist(),
                "track": one.track and one.track.name,
                "from": one.from_predicted and one.from_predicted.score,
            }
            for one in frame
        ]
        for frame in labels
    }


def all_else(path, *tables):
    found = {}

    def note(name, node):
        data = repr(node[()].tolist()) if isinstance(node, h5py.Dataset) else None
        found[name] = None if name in tables else data, repr(dict(node.attrs))

    with h5py.File(path) as file:
        file.visititems(note)
    return found


def edit(workspace, image, change):
    assert not workspace.apply(Edit("Edit", {image: tuple(change(*workspace.instances(image)))}))


def test_every_frame_is_an_image_and_only_user_instances_are_labels(slp):
    source = open_source(slp)
    assert source.images == [f"{clip}.mp4#{n}" for clip in ("run", "walk") for n in range(6)]
    assert list(filter(source.has_labels, source.images)) == ["run.mp4#1", "walk.mp4#2"]
    assert (source.scheme.edges, sorted(*source.scheme.mirror)) == (((0, 1),), [1, 2])
    assert [one.track for one in source.read("run.mp4#1")] == ["Ada", "Bob"]
    assert source.read("walk.mp4#2")[0].present.tolist() == [True, True, False]
    expected = list(sequential_decode(slp.with_name("walk.mp4")))[2]
    assert np.array_equal(source.reference("walk.mp4#2").pixels(), expected)
    assert source.problems() == []
    dishes = open_source(slp, OpenOptions(category="dish"))
    assert [one.points.tolist() for one in dishes.read("run.mp4#1")] == [SHAPE[:2].tolist()]


@pytest.mark.parametrize("name", ["labels.slp", "labels.pkg.slp"])
def test_sleap_io_reads_only_the_edits_changed_and_undo_gives_the_bytes_back(slp, name):
    path = slp.with_name(name)
    original, expected = path.read_bytes(), as_read(path)
    edited = "frames", "instances", "points", "tracks_json"
    others = all_else(path, *edited)
    with Workspace.open(path) as workspace:
        edit(workspace, "run.mp4#1", lambda _, bob: [bob.placed([0], [[7.25, 9]])])
        edit(workspace, "walk.mp4#2", lambda one: [one.marked([0], State.MISSING)])
        edit(workspace, "walk.mp4#5", lambda: [Instance.of(SHAPE, track="Cy")])
        workspace.save()
        edit(workspace, "run.mp4#1", lambda bob: [replace(bob, track="Ada")])
        workspace.save()

        new = expected[0, 1].pop(0) | {"track": "Cy"}
        expected[0, 1][1]["points"][0] = [7.25, 9]
        expected[0, 1][1]["track"] = "Ada"
        expected[1, 2][1]["visible"][0] = False
        assert as_read(path) == expected | {(1, 5): [new]}
        assert all_else(path, *edited) == others

        while workspace.undo():
            pass
        workspace.save()
    assert path.read_bytes() == original


def test_a_removed_instance_comes_back_whole_after_other_edits(slp):
    expected = as_read(slp)
    with Workspace.open(slp) as workspace:
        edit(workspace, "walk.mp4#2", lambda one: [])
        workspace.save()
        with h5py.File(slp, "a") as file:
            file["points"][0, "x"] = expected[0, 1][0]["points"][0][0] = 3
        workspace.undo()
        workspace.save()
    assert as_read(slp) == expected


def test_predictions_are_proposals_and_an_accepted_one_is_linked(slp):
    report = studio.refine(slp, accept_above=0.7)
    assert [(each.image, each.confidence) for each in report.accepted] == [("run.mp4#3", 0.75)]
    assert [each.confidence for each in report.waiting] == [0.25]  # 0.5 has its label already
    *predictions, accepted = as_read(slp)[0, 3]
    assert accepted == predictions[1] | {"kind": ("Instance", "fly"), "from": 0.75}


def test_a_file_of_predictions_is_a_second_opinion_with_confidences(slp):
    labels = sio.load_slp(str(slp))
    for frame in labels:
        frame.instances = frame.predicted_instances
    labels.save(str(other := slp.with_name("run.predictions.slp")))
    for path in other, slp:
        opinion = open_other(OpinionChoice(path), open_source(slp))
        _, confidences = opinion.read_with_confidences("run.mp4#3")
        assert confidences.tolist() == [[0.25] * 3, [0.75] * 3]
    assert not open_source(other).has_any_labels()


@pytest.mark.parametrize("order", ["BGR", "RGB"])
def test_a_package_shows_its_own_frames_as_sleap_io_does(slp, order):
    for clip in slp.parent.glob("*.mp4"):
        clip.unlink()
    package = slp.with_name("labels.pkg.slp")
    with h5py.File(package, "a") as file:
        file["video0/video"].attrs["channel_order"] = order
    source = open_source(package)
    assert source.images == ["run.mp4#1", "run.mp4#3", "walk.mp4#2", "walk.mp4#5"]
    source.require_images()
    expected = sio.load_slp(str(package)).videos[0][3]
    assert np.array_equal(np.atleast_3d(source.reference("run.mp4#3").pixels()), expected)
    studio.export(package, slp.parent / "dlc", "dlc")
    assert (slp.parent / "dlc/labeled-data/walk/img2.png").is_file()


def test_a_package_of_a_package_opens_while_sleap_io_has_it_open(slp):
    package = slp.with_name("again.pkg.slp")
    sio.load_slp(str(slp.with_name("labels.pkg.slp"))).save(
        str(package), embed="user", verbose=False
    )
    with h5py.File(package):
        source = open_source(package)
        assert source.images == ["run.mp4#1", "run.mp4#3", "walk.mp4#2"]
        assert source.reference("run.mp4#1").size() == (64, 48)


def test_the_pages_of_a_tiff_stack_are_frames_unless_sleap_slices_it_otherwise(slp):
    pages = np.stack(moving_pattern(5))[..., 0]
    videos = []
    for name, width in ("square.tif", 48), ("wide.tif", 64):
        tifffile.imwrite(slp.with_name(name), pages[..., :width])
        videos.append(sio.load_video(str(slp.with_name(name))))
    skeleton = sio.Skeleton(NAMES)
    frames = [
        sio.LabeledFrame(one, 3, [sio.Instance.from_numpy(SHAPE, skeleton)]) for one in videos
    ]
    sio.Labels(frames).save(str(slp))
    source = open_source(slp)
    assert source.images == [*(f"square.tif#{n}" for n in range(5)), "wide.tif#3"]
    assert np.array_equal(source.reference("square.tif#3").pixels(), videos[0][3][..., 0])
    assert "wide.tif: SLEAP takes its axes as HWT" in source.problems()[0]


def test_a_first_skeleton_that_nothing_uses_is_not_the_one_shown(slp):
    labels = sio.load_slp(str(slp), open_videos=False)
    labels.skeletons.insert(0, sio.Skeleton(["new_part"], name="Skeleton-0"))
    labels.save(str(slp))
    assert open_source(slp).scheme.names == ("head", "wing_a", "wing_b")


def test_the_oldest_version_counts_from_the_corner_of_a_pixel(slp):
    with h5py.File(slp, "a") as file:
        file["metadata"].attrs["format_id"] = 1.0
        table = file.pop("instances")[()]
        file["instances"] = np.array(
            table[list(table.dtype.names[:-1])].tolist(), table.dtype.descr[:-1]
        )
    with Workspace.open(slp) as workspace:
        assert workspace.instances("run.mp4#1")[0].points.tolist() == (SHAPE - 0.5).tolist()
        edit(workspace, "run.mp4#0", lambda: [Instance.of(SHAPE)])
        workspace.save()
    assert as_read(slp)[0, 0][0]["points"] == SHAPE.tolist()


def test_tables_that_javascript_wrote_as_matrices_stay_so(slp):
    with h5py.File(slp, "a") as file:
        for name in "instances", "points":
            table = file.pop(name)[()]
            file[name] = np.array(table.tolist(), float)
            file[name].attrs["field_names"] = json.dumps(table.dtype.names)
    expected = as_read(slp)
    with Workspace.open(slp) as workspace:
        edit(workspace, "run.mp4#1", lambda _, bob: [bob])
        workspace.save()
    del expected[0, 1][0]
    assert as_read(slp) == expected


def test_stills_namesake_tracks_and_crops(slp):
    skeleton = sio.Skeleton(NAMES)
    stills = [str(picture(slp.parent / day / "a.png")) for day in ("mon", "tue")]
    crop = sio.load_video(str(slp.with_name("run.mp4"))).crop((5, 7, 30, 30))
    frames = [
        sio.LabeledFrame(video, 1, [sio.Instance.from_numpy(SHAPE, skeleton, sio.Track("fly"))])
        for video in (sio.Video.from_filename(stills), crop)
    ]
    sio.Labels(frames).save(str(slp))
    source = open_source(slp)
    assert source.images[:3] == ["mon/a.png", "tue/a.png", "run.mp4#0"]
    assert str(source.image_path("tue/a.png")) == stills[1]
    (in_still,), (in_crop,) = source.read("tue/a.png"), source.read("run.mp4#1")
    assert (in_still.track, in_crop.track) == ("fly", "fly (2)")
    assert np.array_equal(in_crop.points, np.add(SHAPE, (5, 7)))


def test_what_refers_to_an_instance_follows_it(slp):
    labels = sio.load_slp(str(slp))
    ada, _, bob = labels[0].instances
    corrected = labels[1].instances[1]
    bob.identity = sio.Identity("Robert")
    labels.identities.append(bob.identity)
    labels[0].bboxes += [sio.UserBoundingBox(0, 0, 9, 9, instance=one) for one in (ada, bob)]
    cameras = [sio.Camera(name="top"), sio.Camera(name="side")]
    session = sio.RecordingSession(sio.CameraGroup(cameras))
    for video, camera in zip(labels.videos, cameras, strict=True):
        session.add_video(video, camera)
    groups = [
        sio.InstanceGroup({cameras[0]: ada}),
        sio.InstanceGroup({cameras[0]: bob, cameras[1]: corrected}),
    ]
    session.frame_groups[1] = sio.FrameGroup(1, groups, dict(zip(cameras, labels[:2], strict=True)))
    labels.sessions.append(session)
    labels.append(sio.LabeledFrame(labels.videos[0], 0, is_negative=True))
    labels.save(str(slp))

    with Workspace.open(slp) as workspace:
        edit(workspace, "run.mp4#1", lambda _, bob: [bob])
        edit(workspace, "run.mp4#0", lambda: [Instance.of(SHAPE)])
        workspace.save()
    labels = sio.load_slp(str(slp))
    bob, corrected = labels[0].instances[1], labels[1].instances[1]
    assert (bob.track.name, bob.identity.name) == ("Bob", "Robert")
    assert [box.instance for box in labels[0].bboxes] == [None, bob]
    groups = labels.sessions[0].frame_groups[1].instance_groups
    assert [group.instances for group in groups] == [[], [bob, corrected]]
    assert not labels[3].is_negative


def test_a_change_of_scheme_takes_the_predictions_along(slp):
    before = as_read(slp)
    with Workspace.open(slp) as workspace:
        change = SchemeChange.of(workspace.scheme).add("tail").rename({"head": "nose"})
        change = change.reorder(["wing_b", "wing_a", "nose", "tail"]).set_edge("nose", "tail")
        workspace.change_scheme(change)
    fly, dish = sio.load_slp(str(slp)).skeletons
    assert (fly.node_names, dish.node_names) == (list(change.new.names), ["rim", "centre"])
    assert fly.edge_names == [("nose", "wing_a"), ("nose", "tail")]
    assert [set(pair) for pair in fly.symmetry_names] == [{"wing_a", "wing_b"}]
    for one in (one for frame in before.values() for one in frame if "fly" in one["kind"]):
        one["points"] = [*one["points"][::-1], [-1, -1]]
        one["visible"] = [*one["visible"][::-1], False]
    assert as_read(slp) == before


@pytest.mark.parametrize("name", ["copy.slp", "new.pkg.slp"])
def test_an_export_opens_in_sleap_io_with_its_pixels(slp, tmp_path, name):
    out = tmp_path / "elsewhere" / name
    studio.export(slp, out)
    labels = sio.load_slp(str(out))
    assert [one.track.name for one in labels[0].instances if one.track] == ["Ada", "Bob"]
    assert np.array_equal(labels[0].instances[0].numpy(), SHAPE)
    expected = list(sequential_decode(slp.with_name("run.mp4")))[1]
    assert np.abs(labels[0].image - expected.astype(int)).mean() < 3
    assert (as_read(out) == as_read(slp)) == (name == "copy.slp")


def with_value(table, column, value):
    def damage(file):
        file[table][0, column] = value

    return damage


def with_odd_numbers(file):
    kind = h5py.h5t.IEEE_F64LE.copy()
    kind.set_ebias(7)
    del file["points"]
    h5py.h5d.create(file.id, b"points", kind, h5py.h5s.create_simple((3,)))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (with_value("instances", "point_id_end", 999), "some of its points are lost"),
        (with_value("frames", "instance_id_end", 4), "instances are used twice"),
        (with_value("instances", "track", 7), "track is not listed"),
        (with_value("frames", "video", 7), "a frame of no video"),
        (with_odd_numbers, "the type of points is damaged"),
        (lambda file: file.pop("points"), "does not itself hold points"),
        (lambda file: file["metadata"].attrs.update(json="{}"), "lacks 'skeletons'"),
        (lambda file: file["metadata"].attrs.update(format_id=3.0), "has version 3 of SLEAP"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(slp, damage, cause):
    with h5py.File(slp, "a") as file:
        damage(file)
    with pytest.raises(StudioError, match=rf"labels\.slp: .*{cause}"):
        open_source(slp)


def test_a_blank_stretch_on_which_the_hdf5_library_would_hang_is_refused(slp):
    data = bytearray(slp.read_bytes())
    first_text = data.index(b"GCOL") + 16
    data[first_text : first_text + 16] = bytes(16)
    slp.write_bytes(data)
    with pytest.raises(StudioError, match="a part of it is damaged"):
        open_source(slp)


def test_a_file_that_is_cut_short_keeps_the_unsaved_edits(slp):
    whole = slp.read_bytes()
    with Workspace.open(slp) as workspace:
        edit(workspace, "run.mp4#0", lambda: [Instance.of(SHAPE)])
        slp.write_bytes(whole[:-100])
        with pytest.raises(StudioError, match="it is cut short"):
            workspace.save()
        slp.write_bytes(whole)
        workspace.save()
    assert as_read(slp)[0, 0][0]["points"] == SHAPE.tolist()


def test_links_to_other_files_are_not_followed(slp):
    package = slp.with_name("labels.pkg.slp")
    shutil.copy(package, other := slp.with_name("other.h5"))
    for path, name in (slp, "points"), (package, "video0"):
        with h5py.File(path, "a") as file:
            del file[name]
            file[name] = h5py.ExternalLink(str(other), name)
    with pytest.raises(StudioError, match="does not itself hold points"):
        open_source(slp)
    source = open_source(package)
    assert "does not itself hold video0/video" in source.problems()[0]
    assert len(source.read("video0#1")) == 2
    with pytest.raises(StudioError):
        source.reference("video0#1").pixels()


def test_an_address_is_only_the_name_of_a_local_file(slp):
    with h5py.File(slp, "a") as file:
        entry = {"backend": {"filename": "https://clips.invalid/run.mp4"}}
        file["videos_json"][0] = json.dumps(entry)
    assert open_source(slp).reference("run.mp4#1").path == slp.with_name("run.mp4")


@pytest.mark.parametrize("name", ["clip.slp", "clip.2node.slp", "small_robot_minimal.slp"])
def test_real_files_read_as_in_sleap_io(shared, name):
    source = open_source(shared / "video" / name)
    labels = sio.load_slp(str(shared / "video" / name), open_videos=False, lazy=True)
    assert source.problems() == []
    for frame in labels[0], labels[-1]:
        found = source.read(source.images[frame.frame_idx])
        np.testing.assert_array_equal([one.points for one in found], [one.numpy() for one in frame])


def predicted_tracks(path):
    """Return the tracks in frame 3, where only predictions are, and check that they stay so."""
    (frame,) = (each for each in sio.load_slp(str(path), open_videos=False) if each.frame_idx == 3)
    assert [each.score for each in frame.predicted_instances] == [0.25, 0.75]
    assert not frame.user_instances
    return [each.track.name for each in frame.instances]


def test_a_swap_is_saved_on_predictions_and_can_be_taken_back(slp, tmp_path):
    original = slp.read_bytes()
    assert studio.swap_individuals(slp, "Ada", "Bob", "run.mp4#2", dry_run=True).images == [
        "run.mp4#3"
    ]
    with Workspace.open(slp) as workspace:
        studio.swap_individuals(workspace, "Ada", "Bob", "run.mp4#2")
    with Workspace.open(slp, mode="fresh") as other:
        assert not other.unsaved and not other.save().files
    studio.export(slp, tmp_path / "copy.slp")
    assert predicted_tracks(tmp_path / "copy.slp") == ["Ada", "Bob"]
    with Workspace.open(slp) as workspace:
        changes = list(pending_changes(workspace))
        assert [each.new_position for each in changes] == ["Ada", "Bob"]
        workspace.apply(revert_edit(workspace, changes))
        assert not workspace.unsaved
        workspace.undo()
        assert workspace.unsaved == {"run.mp4#3"} and slp.read_bytes() == original
        workspace.save()
        assert predicted_tracks(slp) == ["Ada", "Bob"] and not workspace.unsaved
        workspace.undo()
        workspace.save()
        assert predicted_tracks(slp) == ["Bob", "Ada"]
        workspace.restore()
        workspace.restore()
        assert slp.read_bytes() == original and not workspace.unsaved
        assert len(studio.rename_individual(workspace, "Ada", "Cy").images) == 2  # a label's too
        workspace.save()
        assert predicted_tracks(slp) == ["Bob", "Cy"]
        assert workspace.saved_instances("run.mp4#1")[0].track == "Cy"
        with pytest.raises(StudioError, match="cannot be one"):
            studio.rename_individual(workspace, "Cy", "Bob")


def test_a_label_that_goes_back_leaves_a_saved_swap(slp):
    with Workspace.open(slp) as workspace:
        before = workspace.instances("run.mp4#1")
        workspace.apply(Edit("Move", {"run.mp4#1": (before[0].placed([0], (3, 3)), before[1])}))
        workspace.save()
        studio.swap_individuals(workspace, "Ada", "Bob", "run.mp4#2")
        workspace.save()
        workspace.apply(Edit("Move back", {"run.mp4#1": before}))
        workspace.save()
    assert predicted_tracks(slp) == ["Ada", "Bob"]


def test_a_hand_over_comes_back_from_another_place(slp, tmp_path):
    with pytest.raises(StudioError, match=r"leave out the \.pkg"):
        studio.hand_over(slp, tmp_path / "sent/part.pkg.slp")
    sent = studio.hand_over(slp, tmp_path / "sent/part.slp", only="run.mp4#1").folder
    with Workspace.open(sent.rename(tmp_path / "back")) as copy:
        ada, bob = copy.instances(copy.images[0])
        copy.apply(Edit("Move", {copy.images[0]: (ada, bob.placed([0], (33, 22)))}))
        copy.save()
    (disagreement,) = studio.compare(slp, tmp_path / "back").disagreements()
    assert disagreement.image == "run.mp4#1"
    studio.merge(slp, tmp_path / "back")
    assert open_source(slp).read("run.mp4#1")[1].points[0].tolist() == [33, 22]


def test_predictions_are_not_merged(slp):
    labels = sio.load_slp(str(slp), open_videos=False)
    labels.labeled_frames = labels.labeled_frames[2:]
    labels.save(str(slp.with_name("model.slp")))
    with pytest.raises(StudioError, match="has only predictions"):
        studio.merge(slp, slp.with_name("model.slp"))


def test_a_saved_swap_never_overrules_later_tracking(slp):
    with Workspace.open(slp) as workspace:
        original = slp.read_bytes()
        studio.swap_individuals(workspace, "Ada", "Bob", "run.mp4#2")
        workspace.save()
    slp.write_bytes(original)
    with Workspace.open(slp) as workspace:
        assert [each.track for each in workspace.predicted("run.mp4#3").values()] == ["Bob", "Ada"]
        assert not workspace.unsaved
        studio.swap_individuals(workspace, "Ada", "Bob", "run.mp4#2")
        workspace.save()
    assert predicted_tracks(slp) == ["Ada", "Bob"]
