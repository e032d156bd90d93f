import numpy as np
import pytest
from posed_portraits import QUICK, portraits

from landmark_studio.analysis.duplicates import SimilarPair
from landmark_studio.analysis.folds import assign_folds, split_folds, train_folds
from landmark_studio.analysis.grouping import group_images, match_names
from landmark_studio.media.patterns import images_like
from landmark_studio.support.errors import StudioError


def test_no_image_gets_a_model_that_saw_it_or_its_copy():
    dataset = portraits([0, 1, 2, 0, 3, 4])
    split = split_folds(dataset, count=2, exclude=["p05.png"])
    models = train_folds(dataset, QUICK, split)
    assert split.fold_of["p00.png"] == split.fold_of["p03.png"]
    for sample in dataset.samples:
        own = split.fold_of[sample.image]
        assert not models[own].has_seen(sample.load())
        assert models[1 - own].has_seen(sample.load()) == (sample.image != "p05.png")


def test_the_only_labelled_picture_has_no_model():
    dataset = portraits([0, 0])
    assert train_folds(dataset, QUICK, split_folds(dataset)) == [None]


@pytest.mark.parametrize("similarity", [0.8, 0.99])
def test_a_chain_of_frames_is_cut_into_stretches(similarity):
    pairs = [SimilarPair(n, n + 1, similarity - 1e-4 * (n % 10 == 9)) for n in range(89)]
    folds = assign_folds([None] * 90, sorted(pairs, key=lambda pair: -pair.similarity), 3)
    assert np.count_nonzero(np.diff(folds)) == 2
    assert np.bincount(folds).max() <= 45


def test_groups_are_never_parted_and_near_duplicates_join_them():
    folds = assign_folds(list("aabbccdd"), [SimilarPair(1, 2, 0.99)], 3)
    assert folds == [0, 0, 0, 0, 1, 1, 2, 2]


def test_a_single_group_is_refused():
    with pytest.raises(StudioError, match="one group"):
        split_folds(portraits([0, 1]), group_by="folder")


IMAGES = ["a/S1_01.png", "a/S2_01.png", "b/S1_02.png"]


@pytest.mark.parametrize(
    ("rule", "groups"), [("folder", "aab"), (r"^S(\d)", "121"), ("2", [None, "2", "2"])]
)
def test_images_are_grouped_by_folder_or_name(rule, groups):
    assert group_images(IMAGES, rule) == list(groups)


@pytest.mark.parametrize(
    "text",
    [
        "image,subject,part\nS1_01,x,t\nS2_01,y,t\nS1_02,x,t\n",
        "\ufeffPeople\r\n\r\nSubject;Image\r\nx;a\\s1_01.PNG\r\ny;S2_01.jpg\r\n\r\nx;S1_02\r\n",
        "file,person\nS1_01.png,x\nS2_01.png,y\nS1_02.png,x\n",
        "image\tsubject\nS1_01.png\tx\nS2_01.png\ty\nS1_02.png\tx\n",
    ],
)
def test_a_subject_table_reads_as_users_save_it(tmp_path, text):
    (tmp_path / "s.csv").write_bytes(text.encode())
    assert group_images(IMAGES, str(tmp_path / "s.csv")) == list("xyx")


@pytest.mark.parametrize(("rule", "cause"), [("(", "regular"), ("z", "none"), ("no.csv", "no.csv")])
def test_a_bad_rule_names_its_cause(rule, cause):
    with pytest.raises(StudioError, match=cause):
        group_images(IMAGES, rule)


def test_a_name_that_two_images_share_matches_neither():
    assert match_names(["a/1.png", "b/1.png", "b/2.png"], ["/x/a/1.jpg", "2"]) == [0, None, 1]


def test_images_are_chosen_by_name_or_wildcard():
    assert images_like(IMAGES, ["s2_01", "b/*"]) == set(IMAGES[1:])
    with pytest.raises(StudioError, match="no labelled image"):
        images_like(IMAGES, ["S3*"])
