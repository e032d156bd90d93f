"""Carrying labels through a video without a model, and keeping the proposals."""

import numpy as np
from clips import write_clip
from creatures import SCHEME
from walkers import walkers, walkers_model

from landmark_studio.assist.propagation import stored
from landmark_studio.assist.propagation.carrier import Carrier
from landmark_studio.assist.propagation.carrying import carry
from landmark_studio.assist.propagation.outcome import Outcome
from landmark_studio.assist.proposing import Proposer
from landmark_studio.labels import Edit, Instance
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.media.video.names import FrameName
from landmark_studio.workspace.address import WorkspaceAddress


def test_each_individual_goes_its_own_way_and_a_late_proposal_spares_a_label(opened, tmp_path):
    frames, truth = walkers(6)
    workspace = opened(write_clip(tmp_path / "run.mp4", frames))
    workspace.set_scheme(SCHEME)
    labels = Instance.of(truth[1, 0], track="ann"), Instance.of(truth[1, 1], track="bob")
    bob = Instance.of(truth[3, 1], track="bob")
    workspace.apply(Edit("Label", {"run.mp4#1": labels, "run.mp4#3": (bob,)}))
    batches = list(carry(WorkspaceAddress.to(workspace), "run.mp4#1", labels, None))
    late = Instance.of(truth[4, 0] + 1, track="ann")
    workspace.apply(Edit("Label", {"run.mp4#4": (late,)}))

    outcome = Outcome(FrameName("run.mp4", 1), labels)
    assert "Forwards: cancelled at frame 1" in outcome.text()
    for batch in batches * 2:  # proposals take the place of earlier ones
        stored.keep(workspace, batch.proposals)
        outcome.add(batch)
    assert outcome.text().splitlines() == [
        "5 frames got proposals.",
        "Forwards: ann reached the end at frame 5; bob met a label at frame 3.",
        "Backwards: reached the start at frame 0.",
    ]
    carried = [stored.carried_in(workspace, f"run.mp4#{n}") for n in range(6)]
    assert ["".join(one.track[0] for one in each) for each in carried] == [
        "ab",
        "",
        "ab",
        "a",
        "",
        "a",
    ]
    assert np.abs(carried[5][0].points - truth[5, 0]).max() < 2
    assert workspace.instances("run.mp4#3")[0] == bob
    assert workspace.instances("run.mp4#4") == (late,)

    (before,) = stored.confidences_in(workspace, "run.mp4#5").values()
    workspace.change_scheme(SchemeChange.of(SCHEME).reorder(SCHEME.names[::-1]).add("new"))
    (after,) = stored.confidences_in(workspace, "run.mp4#5").values()
    np.testing.assert_array_equal(after, [*before[::-1], np.nan])


def test_the_nearest_frames_on_both_sides_come_first(opened, tmp_path):
    frames, truth = walkers(1)
    workspace = opened(write_clip(tmp_path / "run.mp4", [frames[0]] * 30))
    workspace.set_scheme(SCHEME)
    batches = carry(WorkspaceAddress.to(workspace), "run.mp4#9", (Instance.of(truth[0, 0]),), None)
    images = [image for batch in batches for image in batch.proposals]
    assert {"run.mp4#8", "run.mp4#10"} <= set(images[:6]) and len(set(images)) == 29


def test_a_point_that_the_model_begins_to_doubt_follows_the_picture(opened, tmp_path, monkeypatch):
    frames, truth = walkers(3)
    workspace = opened(write_clip(tmp_path / "run.mp4", frames))
    workspace.set_scheme(SCHEME)
    model, first = walkers_model(), Picture(frames[0])
    proposer = Proposer.of(model, workspace.source)
    accepted = proposer.proposal(model.refine(first, truth[0, 0])).points
    correction = Carrier(Instance.of(accepted), first, model, proposer)

    is_lost = np.arange(len(SCHEME)) == 1
    proposal = Proposer.proposal
    monkeypatch.setattr(Proposer, "confidence", lambda *_: np.where(is_lost, 0.1, 0.9))
    monkeypatch.setattr(
        Proposer,
        "proposal",
        lambda *args: Instance.of(proposal(*args).points + 30 * is_lost[:, None]),
    )
    for frame in 1, 2:
        carried = correction.step(Picture(frames[frame]))
        assert np.abs(carried.proposal.points - truth[frame, 0]).max() < 4
