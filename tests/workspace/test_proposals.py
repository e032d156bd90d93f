"""A model's guesses may arrive after the user has gone on working."""

import pytest
from small_sets import SHAPE, move, proposal, shifted

from landmark_studio.labels import Author, Edit, Instance

ONE_POINT = Instance.empty(4).placed([0], (150, 40))


@pytest.mark.parametrize("work", [Instance.of(SHAPE + 1), ONE_POINT, Instance.empty(4)])
def test_a_late_guess_adds_nothing_to_an_image_that_the_user_has_begun(table, opened, work):
    workspace = opened(table)
    workspace.apply(Edit("Add", {"c.png": (work,)}))
    workspace.propose({"c.png": (proposal(SHAPE),)})
    assert [one.key for one in workspace.instances("c.png")] == [work.key]


def test_a_late_guess_leaves_the_proposals_that_the_user_is_working_through(table, opened):
    workspace = opened(table)
    workspace.propose({"c.png": (proposal(SHAPE), proposal(shifted(100)))})
    move(workspace, "c.png", 0, (1, 2))
    before = workspace.instances("c.png")
    workspace.propose({"c.png": (proposal(SHAPE + 1),)})
    assert workspace.instances("c.png") == before


def test_a_late_guess_does_not_bring_back_a_removed_instance(table, opened):
    workspace = opened(table)
    [label] = workspace.instances("b.png")
    workspace.apply(Edit("Remove", {"b.png": ()}))
    workspace.propose({"b.png": (label.placed([0], (1, 2), Author.PROPOSAL),)})
    assert workspace.instances("b.png") == ()


def test_a_guess_that_knows_the_labels_adds_another_object_in_place_of_the_last(table, opened):
    workspace = opened(table)
    [label] = workspace.instances("b.png")
    for guess in proposal(shifted(90)), proposal(shifted(100)):
        workspace.propose({"b.png": (label, guess)})
        assert workspace.instances("b.png") == (label, guess)
