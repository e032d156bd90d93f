"""Jumps, flicker and identity switches, planted in the tracks of two walking animals."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from landmark_studio.analysis.audit.over_time.steady import steady_frames
from landmark_studio.analysis.audit.over_time.suspects import suspects_over_time
from landmark_studio.analysis.audit.report import Reason
from landmark_studio.labels import Dataset, Instance, Sample, Scheme, State
from landmark_studio.media.images import ImageFile
from landmark_studio.support.progress import silent

SCHEME = Scheme.named(("head", "tail", "pawL", "pawR"))
SHAPE = np.array([[30, 0], [-30, 0], [0, -15], [0, 15]])


def walk():
    """For each frame the two, who pass each other closely in the middle."""
    noise = np.random.default_rng(0).normal(0, 0.3, (60, 2, 4, 2))
    return [
        [
            Instance.of(SHAPE + (2 * n, 0) + noise[n, 0], key=0, track="Ada"),
            Instance.of(SHAPE + (120 - 2 * n, 20) + noise[n, 1], key=1, track="Bo"),
        ]
        for n in range(60)
    ]


def video(frames, name="run.mp4#{}", step=1):
    samples = [
        Sample(name.format(n), ImageFile(Path()), tuple(each)) for n, each in enumerate(frames)
    ]
    return Dataset(SCHEME, samples[::step])


def suspects(frames, name="run.mp4#{}", step=1):
    found = suspects_over_time(video(frames, name, step)).values()
    return sorted(found, key=lambda each: each.image)


def shift(frames, numbers, point, move):
    for n in numbers:
        frames[n][0] = frames[n][0].placed([point], frames[n][0].points[[point]] + move)
    return frames


@pytest.mark.parametrize("step", [1, 3, 10, 20])
def test_sound_tracks_raise_nothing_however_sparse(step):
    assert suspects(walk(), step=step) == []


def test_a_paw_that_swings_fast_or_steps_for_good_is_no_jump():
    assert suspects(shift(walk(), range(0, 60, 2), 2, (25, 0))) == []
    assert suspects(shift(walk(), range(30, 60), 2, (25, 0))) == []


def test_unrelated_images_with_running_numbers_raise_nothing():
    frames = shift(walk(), [20], 0, (0, 40))
    np.random.default_rng(0).shuffle(frames)
    assert suspects(frames, "run/img{:03}.png") == []


@pytest.mark.parametrize("name", ["run.mp4#{}", "images/frame_{:06}.png"])
@pytest.mark.parametrize("has_names", [True, False])
def test_a_jump_is_mended_from_the_frames_around_it(name, has_names):
    frames = shift(walk(), [20, 21], 0, (0, 40))
    if not has_names:
        frames = [[replace(one, track=None) for one in each] for each in frames]
    for n, found in zip([20, 21], suspects(frames, name), strict=True):
        assert (found.image, found.reason, found.landmarks) == (name.format(n), Reason.JUMP, [0])
        assert found.proposed[0] == pytest.approx(walk()[n][0].points[0], abs=1.5)


def test_flicker_is_mended_exactly_and_states_go_with_their_points():
    frames = walk()
    for n in range(40, 46):
        frames[n][1] = frames[n][1].marked([2], State.OCCLUDED).reordered([0, 1, 3, 2])
    for n, found in zip(range(40, 46), suspects(frames), strict=True):
        assert (found.key, found.reason, found.landmarks) == (1, Reason.FLICKER, [2, 3])
        assert found.proposed == walk()[n][1].points[2:].tolist()
        assert found.states == [State.OCCLUDED, State.VISIBLE]


def test_an_exchange_of_names_is_one_switch_and_no_jump():
    frames = walk()
    for n in (10, *range(45, 60)):
        frames[n] = [replace(frames[n][0], track="Bo"), replace(frames[n][1], track="Ada")]
    found = suspects(frames)
    assert {each.reason for each in found} == {Reason.SWITCH}
    assert [each.continues[0] for each in found] == [f"run.mp4#{n}" for n in (9, 10, 44)]


def test_whole_frames_are_searched_only_now_and_then_and_where_a_label_ends_or_is_missing():
    frames = walk()
    for n in range(10, 14):
        del frames[n][1]
    steady = steady_frames(video(frames), silent)
    searched = [n for n in range(60) if f"run.mp4#{n}" not in steady]
    assert searched == [0, *range(9, 15), 50, 59]
    assert not steady_frames(video(frames, "specimen{}.png"), silent)
