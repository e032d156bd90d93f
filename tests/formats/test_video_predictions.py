"""DeepLabCut's and SLEAP's tables for a video, written by pandas and sleap-io."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
import sleap_io
from clips import moving_pattern, write_clip
from format_kit import snapshot, write
from PIL import Image

import landmark_studio as studio
from landmark_studio import StudioError
from landmark_studio.assist.opinions import open_other
from landmark_studio.formats import open_source
from landmark_studio.workspace.opinion_choices import OpinionChoice

SCORER = "DLC_resnet50_miceJan1shuffle1_1000"
PARTS = ("nose", "tail")
VALUES = np.random.default_rng(0).uniform(0.7, 1, (6, 2, 2, 3)) * [40, 40, 1]  # by frame and mouse
VALUES[:, 1, :, :2] -= 25
VALUES[2, 1] = VALUES[3, 0, 1] = np.nan


def deeplabcut(path, scorer=SCORER, mice=("Ada", "Bo")):
    levels = {"scorer": [scorer], "individuals": mice, "bodyparts": PARTS}
    levels = {name: level for name, level in levels.items() if level}
    columns = pd.MultiIndex.from_product(
        [*levels.values(), ["x", "y", "likelihood"]], names=[*levels, "coords"]
    )
    table = pd.DataFrame(VALUES[:, : len(mice) or 1].reshape(6, -1), columns=columns)
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".h5":
        table.fillna(-1).to_hdf(path, key="df_with_missing", format="table")
    else:
        table.to_csv(path)


def lightning_pose(path):
    deeplabcut(path, "heatmap_tracker", mice=())


def sleap(path, **options):
    skeleton, video = (
        sleap_io.Skeleton(list(PARTS)),
        sleap_io.Video("D:/lab/run.mp4", open_backend=False),
    )
    tracks = [sleap_io.Track("Ada"), sleap_io.Track("Bo")]
    frames = []
    for number, mice in enumerate(VALUES):
        instances = [
            sleap_io.PredictedInstance.from_numpy(one[:, :2], skeleton, one[:, 2], 1, track)
            for one, track in zip(mice, tracks, strict=True)
            if np.isfinite(one).any()
        ]
        frames.append(sleap_io.LabeledFrame(video, number, instances))
    save = sleap_io.save_analysis_h5 if path.suffix == ".h5" else sleap_io.save_csv
    save(sleap_io.Labels(frames), path, **options)


TABLES = {
    f"run{SCORER}_el.csv": deeplabcut,
    f"run{SCORER}_el_filtered.h5": deeplabcut,
    "video_preds/run.csv": lightning_pose,
    "labels.v001.000_run.analysis.csv": sleap,
    "renamed.h5": sleap,
    "standard.h5": lambda path: sleap(path, preset="standard"),
}


@pytest.fixture
def folder(tmp_path):
    for name in ("run.avi", "run2.avi"):
        write_clip(tmp_path / name, moving_pattern(6))
    return tmp_path


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_points_confidences_and_tracks_and_is_no_data_set(tmp_path, name):
    TABLES[name](tmp_path / name)
    source = open_other(OpinionChoice(tmp_path / name))
    tracks = [None] if "video_preds" in name else ["Ada", "Bo"]
    assert source.images == [f"run.mp4#{frame}" for frame in range(6)]
    assert source.scheme.names == PARTS
    for frame, image in enumerate(source.images):
        instances, confidences = source.read_with_confidences(image)
        assert [one.track for one in instances] == tracks[: 1 if frame == 2 else 2]
        expected = VALUES[frame, : len(instances)]
        np.testing.assert_allclose([one.points for one in instances], expected[..., :2], 1e-6)
        np.testing.assert_allclose(confidences, expected[..., 2], 1e-6)
    with pytest.raises(StudioError, match="predictions for the frames of a video"):
        open_source(tmp_path / name)


def test_refining_labels_the_right_video_and_leaves_the_table_alone(folder):
    table = folder / f"run{SCORER}.csv"
    deeplabcut(table)
    before = snapshot(folder)
    with pytest.raises(StudioError, match="none of the images"):
        studio.refine(folder / "run2.avi", table, accept_above=0.1)
    studio.refine(folder, table, accept_above=0.1)
    source = open_source(folder)
    assert list(filter(source.has_labels, source.images)) == [f"run.avi#{n}" for n in range(6)]
    assert [one.track for one in source.read("run.avi#1")] == ["Ada", "Bo"]
    assert before.items() <= snapshot(folder).items()


def test_a_table_is_a_second_opinion_on_the_frames_that_were_extracted(tmp_path):
    rows = [
        f"run/img003.png,0,{index},{part},{x + 0.25},{y},visible"
        for index, (part, (x, y, _)) in enumerate(zip(PARTS, VALUES[3, 1], strict=True))
    ]
    labels = "\n".join(["image,instance,index,landmark,x,y,state", *rows])
    write(tmp_path, {"set/run/img003.png": None, "set/labels.csv": labels})
    sleap(tmp_path / "a.h5")
    studio.compare(tmp_path / "set/labels.csv", tmp_path / "a.h5", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["distance"].dropna().tolist() == [0.25, 0.25]


class Configuration(dict):
    def __reduce__(self):
        return os.mkdir, (self["folder"],)


class YamlList(list):
    pass


class YamlInteger(int):
    pass


@pytest.mark.parametrize("protocol", [4, 5])
@pytest.mark.parametrize(
    "crop",
    [
        (100, 164, 30, 78),
        YamlList(map(YamlInteger, [100, 164, 30, 78])),
        np.array([100, 164, 30, 78]),
        list(np.array([100, 164, 30, 78])),
    ],
)
def test_the_points_of_a_cropped_video_are_moved_into_the_whole_frame(tmp_path, crop, protocol):
    def shift(beside=None):
        _, instance = open_other(OpinionChoice(table), beside).read("run.mp4#3")
        return (instance.points[0] - VALUES[3, 1, 0, :2]).round(6).tolist()

    def record(cropping):
        data = {"config": Configuration(folder=str(tmp_path / "called"))}
        data |= {"cropping": cropping, "cropping_parameters": crop}
        metadata.write_bytes(pickle.dumps({"data": data}, protocol))

    deeplabcut(table := tmp_path / f"run{SCORER}_el_filtered.csv")
    metadata = tmp_path / f"run{SCORER}_meta.pickle"
    record(cropping=False)
    assert shift() == [0, 0]
    record(cropping=True)
    assert shift() == [100, 30]
    assert not (tmp_path / "called").exists()

    (tmp_path / "set/run").mkdir(parents=True)
    for size, expected in ((200, 100), [100, 30]), ((64, 48), [0, 0]):
        Image.new("L", size).save(tmp_path / "set/run/img003.png")
        assert shift(open_source(tmp_path / "set")) == expected

    metadata.write_bytes(metadata.read_bytes()[:-9])
    with pytest.raises(StudioError, match=r"meta\.pickle: is damaged"):
        shift()


def test_decimal_commas_are_read_also_in_a_row_that_ends_in_empty_cells(tmp_path):
    header = "track;frame_idx;instance.score;a.x;a.y;a.score;b.x;b.y;b.score"
    path = write(tmp_path, {"run.csv": f"{header}\nAda;3;1;1,5;2;0,5;;;\n"}) / "run.csv"
    (instance,) = open_other(OpinionChoice(path)).read("run.mp4#3")
    assert instance.points[instance.present].tolist() == [[1.5, 2]]


def test_any_names_of_tracks_and_nodes_are_read(tmp_path):
    header = "track,frame_idx,instance.score,M1.x,M1.y,M1.score,m1.x,m1.y,m1.score"
    rows = "".join(f"{track},3,1,1,2,1,3,4,1\n" for track in ("#1", "mean"))
    path = write(tmp_path, {"run.csv": f"{header}\n# a comment\n{rows}"}) / "run.csv"
    instances = open_other(OpinionChoice(path)).read("run.mp4#3")
    assert [one.track for one in instances] == ["#1", "mean"]
    assert instances[0].points.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("6,1,2", "too few cells"),
        ("6,1,a,1,1,1,1", "'a' is not a number"),
        ("-1" + ",1" * 6, "frame"),
    ],
)
def test_a_broken_row_is_named(tmp_path, row, cause):
    lightning_pose(path := tmp_path / "run.csv")
    path.write_text(path.read_text() + row)
    with pytest.raises(StudioError, match=f"line 10: .*{cause}"):
        open_other(OpinionChoice(path))
