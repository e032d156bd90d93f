"""Learning the `TokenLocator`, and trying it on labels that it has not learned from."""

from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Points, State
from landmark_studio.labels.matching import finite_mean
from landmark_studio.locate.backbone.limbs import fit_limb_prior
from landmark_studio.locate.backbone.locator import UNTRIED_HEIGHT, TokenFit, TokenLocator
from landmark_studio.locate.backbone.network import Tokens
from landmark_studio.locate.backbone.scorer_training import (
    Lesson,
    TrainedScorer,
    in_threads,
    lesson_of,
    train_scorer,
)
from landmark_studio.locate.backbone.teaching import (
    Subject,
    decoy_view,
    jittered,
    label_view,
    mirror_order_of,
    own_mirror,
    with_pictures,
)
from landmark_studio.locate.backbone.views import FixedFraming, Framing, View
from landmark_studio.locate.basics.arrays import Doubles, Floats, Indices
from landmark_studio.locate.basics.examples import TrainingExamples
from landmark_studio.locate.basics.geometry import compose
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.support.errors import StudioError

_COPIES_UP_TO = (4, 6), (20, 3), (80, 2)  # so many labels, and the views of each
_FEWEST_EXEMPLARS = 1800
_MOST_EXEMPLARS = 3000
_EXEMPLARS_PER_LABEL = 60
_PLACE_WIDTH = 0.5  # of a fixed view's side: tokens so far apart count as less alike
_REGISTERED_PLACE_WIDTH = 0.17
_OCCLUDED_HEIGHT = 0.4  # so that an occluded point is placed, and yet told by its score
_MOST_TRIED = 64  # labels

_LENDING = 0.5
_LENDING_POWER = 3  # on the cosine between two landmarks' mean looks
_LENDING_DISTANCE = 2.5  # tokens; nearer landmarks would blur each other's peaks
_MOST_BORROWED = 1.0  # from all others together
_LARGEST_ERROR = 1.5  # tokens; a wrong peak is no worse for being far

_FEWEST_DECOYS = 12
_MOST_BACKGROUND = 0.4
_FIXED_BACKGROUND = 0.15

# A few images may be nearly alike, as neighbouring frames are, and then promise too much of others.
_HEIGHT_PER_IMAGE = 0.07  # by which each one can raise the usual height over the untried one
_COMMON_LABELS = 3  # what all landmarks' usual height counts for in one landmark's own


class _Taught(NamedTuple):
    """What was seen of one subject."""

    subject: Subject
    lessons: list[Lesson]
    shapes: list[Points]  # the label in tokens, and its mirror image if that is learned too
    view: View  # the one without jitter
    tokens: Tokens | None  # of that view, if the subject is to be tried
    decoys: list[Tokens]  # of views that do not show the object as they should


class HeldOutFit(NamedTuple):
    """The fit to a label by a scorer and a prior that had not seen its image."""

    subject: Subject
    fit: TokenFit


def train_locator(
    examples: TrainingExamples, subjects: list[Subject], framing: Framing, wanted: set[int]
) -> tuple[TokenLocator, list[HeldOutFit]]:
    """Learn the locator. The subjects with the `wanted` numbers are among those that are tried."""
    settings = examples.settings
    mirror_order = mirror_order_of(examples)
    copies = _copies(examples, subjects)
    in_turn = sorted(subjects, key=lambda subject: subject.number not in wanted)
    tried = {subject.number for subject in in_turn[:_MOST_TRIED]}
    in_any_set = sorted(subjects, key=lambda subject: subject.random().random())
    decoys = 0 if isinstance(framing, FixedFraming) else max(_FEWEST_DECOYS, len(subjects) // 4)
    decoy_owners = [in_any_set[number % len(subjects)].number for number in range(decoys)]

    def teach(subject: Subject, picture: Picture) -> _Taught:
        decoy_numbers = [at for at, owner in enumerate(decoy_owners) if owner == subject.number]
        taught = _teach(
            subject, picture, framing, mirror_order, copies, decoy_numbers, settings.seed
        )
        return taught if subject.number in tried else taught._replace(tokens=None)

    taught = list(with_pictures(teach, subjects, "Computing pretrained features", examples))
    width = _PLACE_WIDTH if isinstance(framing, FixedFraming) else _REGISTERED_PLACE_WIDTH
    side = max(taught[0].view.columns, taught[0].view.rows)
    trained = train_scorer(
        [lesson for each in taught for lesson in each.lessons],
        int(np.clip(_EXEMPLARS_PER_LABEL * len(taught), _FEWEST_EXEMPLARS, _MOST_EXEMPLARS)),
        1 / (width * side),
        settings.seed,
        examples.check_cancelled,
    )
    shapes = _shapes_of(taught)
    states = np.array([each.sample.instances[each.index_in_image].states for each in subjects])
    locator = TokenLocator(
        framing=framing,
        scorer=trained.scorer,
        prior=fit_limb_prior(shapes),
        lending=_lending(trained.looks, shapes),
        usual_heights=np.full(shapes.shape[1], UNTRIED_HEIGHT),
        visible_shares=(states == State.VISIBLE).mean(axis=0),
        background=0,
    )
    held_out: list[HeldOutFit] = []
    if trained.without_fold:
        locator, held_out = _tried(locator, trained, taught)
    return replace(locator, background=_background(locator, trained, taught)), held_out


def cache_views(
    examples: TrainingExamples, subjects: list[Subject], framing: Framing, stop: Event
) -> None:
    """Put the tokens of the labels' views into the cache, until `stop` is set."""
    mirror_order = mirror_order_of(examples)
    copies = _copies(examples, subjects)
    for subject in subjects:
        with suppress(StudioError):  # training itself says which images cannot be read
            picture = Picture(subject.sample.load())
            for copy in range(copies):
                if stop.is_set():
                    return
                random = subject.random(examples.settings.seed, copy)
                view, _ = _view_of_copy(
                    _forms(subject, picture, framing, mirror_order), copy, random
                )
                view.tokens(picture)


def _copies(examples: TrainingExamples, subjects: list[Subject]) -> int:
    by_size = next((copies for most, copies in _COPIES_UP_TO if len(subjects) <= most), 1)
    return examples.settings.copies or by_size


def _forms(
    subject: Subject, picture: Picture, framing: Framing, mirror_order: Indices | None
) -> list[tuple[View, Indices]]:
    """Return the plain view and any mirror image of it, each with its order of the landmarks."""
    plain = label_view(framing, picture, subject.points)
    forms = [(plain, np.arange(len(subject.points)))]
    mirror = own_mirror(subject.points, mirror_order)
    if mirror is not None and mirror_order is not None:
        forms.append((plain._replace(to_image=compose(mirror, plain.to_image)), mirror_order))
    return forms


def _view_of_copy(
    forms: list[tuple[View, Indices]], copy: int, random: np.random.Generator
) -> tuple[View, Indices]:
    view, order = forms[copy % len(forms)]
    return jittered(view, random) if copy > 0 else view, order


def _teach(
    subject: Subject,
    picture: Picture,
    framing: Framing,
    mirror_order: Indices | None,
    copies: int,
    decoy_numbers: list[int],
    seed: int,
) -> _Taught:
    """Run the network on one subject's views. If it has a mirror image, every second shows that."""
    label = subject.sample.instances[subject.index_in_image]
    heights = np.where(label.states == State.OCCLUDED, _OCCLUDED_HEIGHT, 1)
    forms = _forms(subject, picture, framing, mirror_order)
    plain, _ = forms[0]
    shapes = [view.in_tokens(label.points[order]) for view, order in forms]

    plain_tokens = plain.tokens(picture)
    lessons = []
    for copy in range(copies):
        random = subject.random(seed, copy)
        view, order = _view_of_copy(forms, copy, random)
        tokens = view.tokens(picture) if copy > 0 else plain_tokens
        targets = view.in_tokens(label.points[order])[None]
        lessons.append(lesson_of(tokens, targets, heights[order], subject.fold, random))

    decoys = []
    for number in decoy_numbers:
        random = subject.random(seed, number, 2)
        decoys.append(decoy_view(plain, number, random).tokens(picture))
        # The tokens where the landmarks would be are the ones to learn from.
        lessons.append(lesson_of(decoys[-1], shapes[0][None], 0 * heights, subject.fold, random))
    return _Taught(subject, lessons, shapes, plain, plain_tokens, decoys)


def _background(locator: TokenLocator, trained: TrainedScorer, taught: list[_Taught]) -> float:
    """Measure the support that a view gets by chance, on decoys that were held out."""
    presences = []
    for subject, _, _, view, _, decoys in taught:
        scorer = trained.without_fold[subject.fold] if trained.without_fold else trained.scorer
        for decoy in decoys:
            fit = locator.fit_scores(view, subject.points, scorer.maps(decoy))
            presences.append(locator.presence(fit))
    if not presences:
        return _FIXED_BACKGROUND
    return float(np.clip(np.quantile(presences, 0.75), 0, _MOST_BACKGROUND))


def _tried(
    locator: TokenLocator, trained: TrainedScorer, taught: list[_Taught]
) -> tuple[TokenLocator, list[HeldOutFit]]:
    """Let the held-out fits say whether lending helps, and how high a landmark's peak is."""
    lendings = locator.lending, np.zeros_like(locator.lending)

    def try_fold(fold: int) -> list[list[HeldOutFit]]:
        others = [each for each in taught if each.subject.fold != fold]
        held_out = replace(locator, prior=fit_limb_prior(_shapes_of(others)))
        variants = [replace(held_out, lending=lending) for lending in lendings]
        fits = []
        for subject, _, _, view, tokens, _ in taught:
            if subject.fold == fold and tokens is not None:
                maps = trained.without_fold[fold].maps(tokens)
                fits.append(
                    [
                        HeldOutFit(subject, each.fit_scores(view, subject.points, maps))
                        for each in variants
                    ]
                )
        return fits

    pairs = [
        pair for fold in in_threads(try_fold, range(len(trained.without_fold))) for pair in fold
    ]
    by_lending = [list(fits) for fits in zip(*pairs, strict=True)]
    best = int(np.argmin([_mean_error(fits) for fits in by_lending]))
    fits = by_lending[best]
    return replace(locator, lending=lendings[best], usual_heights=_usual_heights(fits)), fits


def _shapes_of(taught: list[_Taught]) -> Points:
    return np.array([shape for each in taught for shape in each.shapes])


def _lending(looks: Floats, shapes: Points) -> Floats:
    """Return the (n, n) shares of each other's scores that look-alike landmarks take."""
    distances = finite_mean(np.linalg.norm(shapes[:, :, None] - shapes[:, None], axis=-1), 0)
    alike = (looks @ looks.T).clip(0, 1) ** _LENDING_POWER
    shares = np.where(distances > _LENDING_DISTANCE, _LENDING * alike, 0)
    shares /= (shares.sum(axis=1, keepdims=True) / _MOST_BORROWED).clip(1)
    return shares.astype(np.float32)


def _mean_error(fits: list[HeldOutFit]) -> float:
    errors = [
        np.linalg.norm(fit.points - subject.points, axis=1) / fit.view.token_size
        for subject, fit in fits
    ]
    return float(np.nanmean(np.clip(errors, 0, _LARGEST_ERROR)))


def _usual_heights(fits: list[HeldOutFit]) -> Doubles:
    states = [subject.sample.instances[subject.index_in_image].states for subject, _ in fits]
    is_visible = np.array(states) == State.VISIBLE
    heights = np.array([fit.heights for _, fit in fits])
    common = heights.sum(where=is_visible) / max(int(is_visible.sum()), 1)
    sums = heights.sum(axis=0, where=is_visible) + _COMMON_LABELS * common
    most = UNTRIED_HEIGHT + _HEIGHT_PER_IMAGE * len({subject.sample.image for subject, _ in fits})
    return (sums / (is_visible.sum(axis=0) + _COMMON_LABELS)).clip(0.05, most)
