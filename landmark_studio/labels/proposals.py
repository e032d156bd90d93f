"""How a model's guesses join the labels of an image."""

from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.differences import by_key, taking


def with_proposals(instances: Instances, guesses: Instances) -> Instances:
    """The labels among `instances`, with the proposals among `guesses` in their gaps.

    `guesses` are the image's instances as the model saw them, with its proposals put in. If the
    user has begun another instance since, they are out of date and change nothing: one of them
    may be that very object, however far from the user's points the model put it.
    """
    fresh = by_key(guesses)
    if any(one.key not in fresh and not _is_only_proposed(one) for one in instances):
        return instances
    result = []
    for one in instances:
        if (guess := fresh.pop(one.key, None)) is not None:
            label = one.confirmed()
            result.append(taking(label, guess.proposed & ~label.present, guess))
    # A guess with labels in it is for an instance that has been removed since.
    return (*result, *filter(_is_only_proposed, fresh.values()))


def _is_only_proposed(instance: Instance) -> bool:
    """An empty instance is not: the user or the label file has put it there."""
    return bool(instance.present.any() and (instance.proposed == instance.present).all())
