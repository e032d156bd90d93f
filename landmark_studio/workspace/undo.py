"""Undo and redo. Each is a merge, so that what others have changed since the step stays."""

from landmark_studio.labels import Edit, Instance, Instances
from landmark_studio.labels.differences import Difference, by_key, is_same
from landmark_studio.labels.merge import replayed
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal.steps import Step

BATCH = 40  # images to a transaction


def replay_next(draft: Draft, *, undone: bool, progress: Progress = silent) -> Edit | None:
    """Redo the next step, or undo the last. Returns what was put in place."""
    finish_replay(draft)
    step = draft.store.steps.next(draft.number, undone=undone)
    return None if step is None else _replay(draft, step, progress)


def finish_replay(draft: Draft) -> None:
    """A large step takes many transactions, between which it can have been cut short."""
    if (number := draft.store.drafts.replaying(draft.number)) is not None:
        _replay(draft, draft.store.steps.numbered(number), silent)


def _replay(draft: Draft, step: Step, progress: Progress) -> Edit:
    store, images = draft.store, dict[str, Instances]()
    wanted = store.steps.images(step.number)
    first = wanted[: (len(wanted) - 1) // BATCH * BATCH]
    for batch in batches(first, "Redoing" if step.is_undone else "Undoing", progress, BATCH):
        with draft.writing():
            store.drafts.set_replaying(draft.number, step.number)
            images |= {image: _replay_image(draft, step, image) for image in batch}
    with draft.writing():
        images |= {image: _replay_image(draft, step, image) for image in wanted[len(first) :]}
        side = 1 if step.is_undone else 0
        marks = {name: values[side] for name, values in store.steps.marks(step.number).items()}
        for (kind, key), value in marks.items():
            store.marks.set(kind, key, value)
        store.steps.set_undone(step.number, not step.is_undone)
        store.drafts.set_replaying(draft.number, None)
    return Edit(step.title, {i: images[i] for i in images if i not in draft.lost}, marks)


def _replay_image(draft: Draft, step: Step, image: str) -> Instances:
    draft.yield_shared_removals(image)
    now, found = by_key(draft.present(image).instances), list[Difference]()
    for change in draft.store.steps.changes(step.number, image):
        was = now.get(change.key)
        result = replayed(change if step.is_undone else change.reversed(), was)
        if result is not None and _is_proposal_again(draft, image, result):
            # The record that accepting made must leave the file, so the proposal needs a new key.
            proposal = Instance.of(result.points, result.states, result.authors)
            found.append(change._replace(old=was, new=None))
            found.append(Difference(proposal.key, change.place, None, proposal))
        elif not is_same(was, result):
            found.append(change._replace(old=was, new=result))
    draft.change(image, found)
    # Going back again then gives the point as saved, not as it was before rounding.
    done = found if step.is_undone else [each.reversed() for each in found]
    draft.store.steps.put(step.number, image, done)
    return draft.present(image).instances


def _is_proposal_again(draft: Draft, image: str, instance: Instance) -> bool:
    """Whether only proposals are left of an instance for which a save made a new record."""
    if not instance.present.any() or instance.confirmed().present.any():
        return False
    saves = draft.store.saves.history(image, instance.key)
    return bool(saves) and saves[0].old is None and saves[-1].new is not None
