"""Following a model file's landmarks through the changes of scheme that a set has had."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from landmark_studio.analysis.opinions.history import possible_mappings, unchanged
from landmark_studio.labels import Points, Scheme
from landmark_studio.labels.matching import finite_mean
from landmark_studio.labels.scheme_change import with_only
from landmark_studio.locate import Model
from landmark_studio.locate.basics.geometry import fit_mirrored, fit_similarity, transform
from landmark_studio.locate.basics.handedness import Handedness
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.workspace import Workspace

type _Label = Mapping[str, Points]  # each point by its landmark's name

_REMOVED = " (removed)"
_IMAGES_READ = 20
_CLEAR_RATIO = 2  # how much better another order must fit than the one that the set had
_ROUNDING = 1e-6  # of a misfit, in the units of the mean shape


def with_present_names(model: Model, workspace: Workspace) -> Model:
    """Return the model with its landmarks called as the set now calls them.

    Numbered points are in the order that the set had under those numbers, unless the shapes
    clearly show another, as they do if the model is of a later copy without the names.
    """
    history = workspace.landmark_history()
    own = unchanged(model.scheme)
    mappings = possible_mappings(history, own) if len(history) > 1 else []
    if not mappings:
        return model
    if len(mappings) > 1:
        usual = possible_mappings(history, own, start=model.scheme.names) or mappings[:1]
        labels = _some_labels(workspace)

        def misfit(mapping: Mapping[str, str]) -> float:
            distance = _misfit(
                model, [mapping.get(name, "") for name in model.scheme.names], labels
            )
            return distance if mapping in usual else _CLEAR_RATIO * distance + _ROUNDING

        mappings.sort(key=misfit)
    return _renamed(model, mappings[0])


def without_removed(scheme: Scheme) -> Scheme:
    """Leave out of such a model's scheme the landmarks that the set no longer has."""
    names = [name for name in scheme.names if not name.endswith(_REMOVED)]
    return scheme if len(names) == len(scheme) else with_only(scheme, names)


def _some_labels(workspace: Workspace) -> list[_Label]:
    labels: list[_Label] = []
    for image in islice(filter(workspace.has_labels, workspace.images), _IMAGES_READ):
        with suppress(StudioError):  # a broken file is reported with its image
            for instance in workspace.instances(image):
                points = instance.confirmed().points
                labels.append(dict(zip(workspace.scheme.names, points, strict=True)))
    return labels


def _misfit(model: Model, names: Sequence[str], labels: Sequence[_Label]) -> float:
    """How far the labels lie from the model's mean shape, if its landmarks have these names."""
    mean = model.shape.masked(model.shape.mean)
    gap = np.full(2, np.nan)
    shapes = np.reshape(
        [[one.get(name, gap) for name in names] for one in labels], (-1, *mean.shape)
    )
    fits = (
        [fit_similarity] if model.handedness is Handedness.NONE else [fit_similarity, fit_mirrored]
    )
    distances = [
        finite_mean(np.linalg.norm(transform(fit(shapes, mean), shapes) - mean, axis=-1))
        for fit in fits
    ]
    return float(np.nan_to_num(finite_mean(np.fmin.reduce(distances))))


def _renamed(model: Model, mapping: Mapping[str, str]) -> Model:
    # A landmark that the set has lost must not pass for another, by its name or its number.
    names = tuple(mapping.get(name, name + _REMOVED) for name in model.scheme.names)
    if names == model.scheme.names:
        return model
    settings = model.settings
    overrides = tuple(
        (setting, name, getattr(own, setting))
        for setting in dict.fromkeys(setting for setting, _, _ in settings.overrides)
        for name, own in zip(names, settings.for_landmarks(model.scheme), strict=True)
        if getattr(own, setting) != getattr(settings, setting)
    )
    scheme = replace(model.scheme, names=names)
    return replace(model, scheme=scheme, settings=replace(settings, overrides=overrides))
