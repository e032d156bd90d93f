"""The tasks on a clip: choosing frames, and all that must not take a frame for a file."""

import csv

import numpy as np
import pytest
import yaml
from clips import moving_pattern, sequential_decode, write_clip

import landmark_studio as studio
from landmark_studio import Edit, Instance, OpenOptions, Scheme, StudioError, Workspace
from landmark_studio.analysis.folds import split_folds
from landmark_studio.analysis.opinions.images import match_images
from landmark_studio.assist.frame_choice import farthest_image, most_doubted
from landmark_studio.assist.frame_sample import quick_sample
from landmark_studio.cli import main
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.workspace.outputs import guard

SCHEME = OpenOptions(scheme=Scheme.named(["nose", "tail"]))


def points_in(frame):
    return [[10.0 + frame, 12.0], [30.0, 20.0]]


def label(clip, frames, save=True):
    with Workspace.open(clip, SCHEME) as workspace:
        labels = {f"{clip.name}#{n}": (Instance.of(points_in(n)),) for n in frames}
        workspace.apply(Edit("Add", labels))
        if save:
            workspace.save()


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "videos").mkdir()
    return write_clip(tmp_path / "videos" / "run.mp4", moving_pattern(24))


@pytest.mark.parametrize(
    ("format", "out", "image"),
    [
        ("dlc", "out", "labeled-data/run/img{:02}.png"),
        ("cvat", "out/labels.xml", "images/run/frame_{:06}.png"),
        ("coco", "out/labels.json", "images/run/frame_{:06}.png"),
        ("yolo", "out", "images/run_frame_{:06}.png"),
        ("pts", "out", "images/run/frame_{:06}.png"),
    ],
)
def test_an_image_format_gets_the_labelled_frames_as_files(clip, tmp_path, format, out, image):
    label(clip, [3, 17])
    studio.export(clip, tmp_path / out, format)
    paths = [tmp_path / "out" / image.format(frame) for frame in (3, 17)]
    assert sorted((tmp_path / "out").rglob("*.png")) == paths
    decoded = list(sequential_decode(clip))
    with Workspace.open(tmp_path / out) as exported, Workspace.open(clip) as own:
        samples = exported.dataset().samples
        for frame, sample in zip((3, 17), samples, strict=True):
            assert np.array_equal(sample.load(), decoded[frame])
            assert np.allclose(sample.instances[0].points, points_in(frame), atol=0.01)
        assert match_images(own.dataset(only=own.images).samples, samples) == {3: 0, 17: 1}
    if format == "dlc":
        config = yaml.safe_load((tmp_path / "out" / "config.yaml").read_text())
        assert config["video_sets"] == {str(clip): {"crop": "0, 64, 0, 48"}}


@pytest.mark.parametrize(("room", "decodes"), [(2**20, [3, 17]), (0, [3, 17, 17])])
def test_an_export_decodes_a_frame_again_only_for_lack_of_memory(
    clip, tmp_path, monkeypatch, room, decodes
):
    label(clip, [3, 17])
    decoded = []
    png = VideoFrame.png
    monkeypatch.setattr(VideoFrame, "png", lambda one: decoded.append(one.number) or png(one))
    monkeypatch.setattr(guard, "_MOST_HELD_BYTES", room)
    studio.export(clip, tmp_path / "out", "pts")
    assert decoded == decodes
    written = [path.read_bytes() for path in sorted((tmp_path / "out").rglob("*.png"))]
    assert written == [png(VideoFrame(clip, number=number)) for number in (3, 17)]


def test_the_labelled_frames_include_unsaved_edits(clip):
    label(clip, [3, 17])
    with Workspace.open(clip) as workspace:
        workspace.apply(Edit("Move", {"run.mp4#3": (), "run.mp4#5": (Instance.of(points_in(5)),)}))
        assert workspace.labelled_images() == {"run.mp4#5", "run.mp4#17"}


def test_videos_with_one_name_get_a_folder_each(clip, tmp_path):
    label(clip.parent / "run.mp4", [1])
    other = write_clip(clip.with_suffix(".mkv"), moving_pattern(3))
    label(other, [1])
    studio.export(clip.parent, tmp_path / "out", "dlc")
    names = sorted(path.parent.name for path in (tmp_path / "out").rglob("*.png"))
    assert names == ["run_mkv", "run_mp4"]


def test_an_export_names_the_frames_that_the_clip_lacks(clip, tmp_path):
    label(clip, [1, 20])
    write_clip(clip, moving_pattern(10))
    [loss] = studio.export(clip, tmp_path / "out", "dlc").losses
    assert "has only 10 frames, so no frame 20" in loss


def test_a_point_table_names_frames_and_can_be_applied(clip, tmp_path):
    label(clip, [1, 17])
    table = tmp_path / "points.csv"
    studio.export(clip, table)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert {(row["image"], row["frame"]) for row in rows} == {
        ("videos/run.mp4", "1"),
        ("videos/run.mp4", "17"),
    }
    table.write_text(table.read_text().replace(",27,12,", ",28,13,"))
    studio.apply(clip, table)
    with Workspace.open(clip) as workspace:
        assert workspace.instances("run.mp4#17")[0].points[0].tolist() == [28, 13]
        assert workspace.instances("run.mp4#1")[0].points.tolist() == points_in(1)


def test_no_output_replaces_the_video(clip):
    label(clip, [1])
    with pytest.raises(StudioError, match="belongs to the data set"):
        studio.export_history(clip, clip, force=True)


def test_a_hand_over_has_the_labelled_frames_and_merges_back(clip, tmp_path):
    label(clip, [2, 9])
    assert studio.hand_over(clip, tmp_path / "away", "dlc").images == 2
    assert str(tmp_path) not in (tmp_path / "away" / "config.yaml").read_text()
    with Workspace.open(tmp_path / "away") as workspace:
        image = workspace.images[1]
        [instance] = workspace.instances(image)
        workspace.apply(Edit("Move", {image: (Instance.of([[5, 5], [30, 20]], key=instance.key),)}))
        workspace.save()
    studio.merge(clip, tmp_path / "away")
    with Workspace.open(clip) as workspace:
        assert workspace.instances("run.mp4#9")[0].points[0].tolist() == [5, 5]


def test_unsaved_edits_follow_a_renamed_video(clip):
    label(clip, [2, 9], save=False)
    clip.rename(clip.with_name("trot.mp4"))
    with Workspace.open(clip.parent) as workspace:
        assert workspace.unsaved == {"trot.mp4#2", "trot.mp4#9"}
        assert workspace.instances("trot.mp4#9")[0].points.tolist() == points_in(9)


def test_neighbouring_frames_share_a_fold(clip):
    label(clip, range(24))
    with Workspace.open(clip) as workspace:
        folds = list(split_folds(workspace.dataset()).fold_of.values())
    assert len(set(folds)) == 3
    assert np.count_nonzero(np.diff(folds)) == 2


def test_frames_picks_one_of_each_scene_and_replaces_nothing(tmp_path, capsys):
    pattern = moving_pattern(30)
    scenes = [0] * 40 + [1] * 3 + [2] * 7
    clip = write_clip(tmp_path / "run.mp4", [pattern[10 * scene] for scene in scenes])
    out = tmp_path / "picked"
    assert main(["frames", str(clip), str(out), "--count", "3"]) == 0
    assert "3 frames" in capsys.readouterr().out
    files = sorted(out.glob("*.png"))
    assert [scenes[int(file.stem.removeprefix("frame_"))] for file in files] == [0, 1, 2]
    with Workspace.open(tmp_path) as workspace:
        assert len(workspace.images) == len(scenes)

    files[0].write_bytes(b"the user's own")
    with pytest.raises(StudioError, match="another image has that name"):
        studio.extract_frames(clip, out, 3)


def test_a_clip_is_sampled_at_those_of_its_key_frames_that_are_offered(tmp_path):
    clip = write_clip(tmp_path / "run.mp4", moving_pattern(100))  # every twelfth is a key frame
    with Workspace.open(clip) as workspace:
        images = [image for image in workspace.images if image != "run.mp4#24"]
        sample = quick_sample(workspace, images, most=4, shift=1)
        assert quick_sample(workspace, images, most=100, shift=1) == images
    assert sample == [f"run.mp4#{number}" for number in (0, 26, 48, 72)]


def test_doubted_frames_keep_away_from_labels_and_from_each_other():
    doubt = {"a.mp4#12": 0.9, "a.mp4#50": 0.8, "a.mp4#52": 0.7, "b.mp4#51": 0.2, "c.png": 0.3}
    assert most_doubted(doubt, {"a.mp4#10"})[:3] == ["a.mp4#50", "c.png", "b.mp4#51"]
    assert farthest_image(list("abcdefg"), {"a", "g"}) == "d"
    assert farthest_image(["a"], {"a"}) is None
