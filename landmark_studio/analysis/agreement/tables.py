"""An agreement as tables and sentences, which terminal, report and window each show."""

from collections.abc import Callable, Iterator, Mapping
from math import isnan

import numpy as np

from landmark_studio.analysis.agreement.anova import Anova
from landmark_studio.analysis.agreement.errors import MeanErrors
from landmark_studio.analysis.agreement.repeatability import FEWEST_LANDMARKS, FEWEST_SPECIMENS
from landmark_studio.analysis.agreement.result import SourceAgreement
from landmark_studio.analysis.evaluation.measure import Measure
from landmark_studio.analysis.reports.tables import Cell, Precise, Table
from landmark_studio.locate.basics.arrays import Indices
from landmark_studio.support.wording import counted, listed

_ANOVA_HEADER = ("effect", "SS", "df", "MS", "F", "P", "% of SS")
_LEAST_P = 0.0001  # that is shown; a CSV file has the figure itself
_MOST_NAMED = 8  # landmarks in a sentence


class _Probability(Precise):
    def text(self) -> str:
        return f"<{_LEAST_P}" if self < _LEAST_P else f"{self:.4f}"


def summary(agreement: SourceAgreement) -> list[str]:
    """Return sentences that give the result, and say what it leaves out."""
    anova = agreement.anova
    if anova is None:
        first = (
            f"No repeatability: it needs {FEWEST_SPECIMENS} instances in which two sources have "
            f"the same {FEWEST_LANDMARKS} landmarks or more."
        )
    elif agreement.repeatability is None:
        first = "No repeatability: all the shapes are the same."
    else:
        specimens = counted(int(anova.used.any(axis=0).sum()), "specimen")
        first = f"Repeatability of shape: {agreement.repeatability:.4f}, over {specimens}."
    return [first, *_offset_sentences(agreement), *_left_out(agreement), *agreement.notes]


def units(agreement: SourceAgreement) -> str:
    """Return a sentence on what the errors mean."""
    unit = Measure().unit(agreement.scheme)
    return f"An error is the mean distance between two sources' points, in pixels or in {unit}."


def pair_table(agreement: SourceAgreement) -> Table:
    """Tabulate the error between each two sources."""
    header = ["sources", "instances", "points", "mean px", "mean %", "median px", "RMS px"]
    header += ["largest px", "shift x", "shift y", "points in one only"]
    rows: list[list[Cell]] = []
    for pair in agreement.pairs:
        errors = (pair.mean, pair.percent, pair.median, pair.rms, pair.largest, *pair.shift)
        name = f"{pair.first} and {pair.second}"
        rows.append([name, pair.instances, pair.points, *map(_figure, errors), pair.unshared])
    return Table("Error between sources", header, rows)


def landmark_table(agreement: SourceAgreement) -> Table:
    """Tabulate the error of each landmark."""
    rows = [
        [name, *_error_cells(agreement.by_landmark, index)]
        for index, name in enumerate(agreement.scheme.names)
    ]
    return Table("Error by landmark", ["landmark", *_error_header(agreement)], rows)


def worst_first(agreement: SourceAgreement) -> Indices:
    """Return the rows of the instances, by falling error."""
    errors = agreement.by_instance
    return np.lexsort((-errors.pixels, -errors.percent))


def image_table(agreement: SourceAgreement, most: int | None = None) -> Table:
    """Tabulate the error of each instance, or of so many, in the order of `worst_first`."""
    rows = [
        [agreement.images[row], agreement.instances[row], *_error_cells(agreement.by_instance, row)]
        for row in worst_first(agreement)[:most].tolist()
    ]
    caption = "" if len(rows) == len(agreement.images) else f"The {len(rows)} largest."
    return Table("Error by image", ["image", "instance", *_error_header(agreement)], rows, caption)


def offset_table(agreement: SourceAgreement) -> Table:
    """Tabulate each source's mean offset from the labels, landmark by landmark."""
    rows: list[list[Cell]] = []
    for offsets in agreement.offsets:
        for index in np.flatnonzero(offsets.counts):
            figures = map(_figure, (offsets.pixels[index], *offsets.percent[index]))
            names = (agreement.scheme.names[index], offsets.source)
            p_value = _precise(offsets.p_values[index], _Probability)
            rows.append([*names, int(offsets.counts[index]), *figures, p_value])
    header = ["landmark", "source", "instances", "offset px", "right %", "down %", "P"]
    caption = (
        "Directions are those of the mean shape. P is from Hotelling's T², multiplied by the "
        "number of landmarks."
    )
    return Table("Systematic offsets from the labels", header, rows, caption)


def shape_table(agreement: SourceAgreement) -> Table:
    """Tabulate the Procrustes ANOVA of shape."""
    title = "Procrustes ANOVA of shape"
    anova = agreement.anova
    if anova is None:
        return Table(title, _ANOVA_HEADER, [])
    caption = (
        f"Degrees of freedom count the {anova.dimensions} dimensions of shape, as in MorphoJ. For "
        f"geomorph's table, divide df and multiply MS by {anova.dimensions}. P is from Goodall's "
        "F, which assumes equal error at all landmarks and in all directions."
    )
    return Table(title, _ANOVA_HEADER, _anova_rows(anova.shape), caption)


def size_table(agreement: SourceAgreement) -> Table:
    """Tabulate the ANOVA of centroid size."""
    rows = _anova_rows(agreement.anova.size) if agreement.anova else []
    unit = "the scales' unit" if agreement.anova and agreement.anova.is_scaled else "pixels"
    return Table(f"ANOVA of centroid size, in {unit}", _ANOVA_HEADER, rows)


def repeatability_table(agreement: SourceAgreement) -> Table:
    """Tabulate the repeatability of shape and of size."""
    rows: list[list[Cell]] = []
    if anova := agreement.anova:
        counts = [int(each.sum()) for each in (anova.used.any(axis=0), anova.used, anova.landmarks)]
        for name, each in (("shape", anova.shape), ("centroid size", anova.size)):
            error = _precise(100 * (1 - each.repeatability))
            rows.append([name, _precise(each.repeatability), error, *counts])
    header = ["of", "repeatability", "error %", "specimens", "measurements", "landmarks"]
    caption = "The intraclass correlation: the share of the variance that lies between specimens."
    return Table("Repeatability", header, rows, caption)


def _notes_table(agreement: SourceAgreement) -> Table:
    """Say what the other tables' numbers mean, since a CSV file has no room for a caption."""
    captions = (make(agreement).caption for make in (shape_table, offset_table))
    lines = [*summary(agreement), units(agreement), *filter(None, captions)]
    lines.append(f"{size_table(agreement).title}.")
    return Table("Notes", ["note"], [[line] for line in lines])


# Each of these is in the HTML report and in the window, and is written as agreement-NAME.csv.
TABLES: Mapping[str, Callable[[SourceAgreement], Table]] = {
    "sources": pair_table,
    "repeatability": repeatability_table,
    "shape-anova": shape_table,
    "size-anova": size_table,
    "by-landmark": landmark_table,
    "offsets": offset_table,
    "by-image": image_table,
}
CSV_FILES = {
    f"agreement-{name}.csv": make for name, make in {**TABLES, "notes": _notes_table}.items()
}


def short_tables(agreement: SourceAgreement, most_images: int) -> dict[str, Table]:
    """Return the `TABLES`, with only the worst images."""
    return {
        name: image_table(agreement, most_images) if make is image_table else make(agreement)
        for name, make in TABLES.items()
    }


def _anova_rows(anova: Anova) -> list[list[Cell]]:
    effects = {
        "individual": anova.individual,
        "error": anova.error,
        "error: systematic": anova.systematic,
        "error: random": anova.random,
        "total": anova.total,
    }
    total = anova.total.sum_of_squares or np.nan
    rows: list[list[Cell]] = []
    for name, effect in effects.items():
        squares = effect.sum_of_squares
        test = [_precise(effect.mean_square), _figure(effect.f), _precise(effect.p, _Probability)]
        rows.append([name, _precise(squares), effect.df, *test, _figure(100 * squares / total)])
    return rows


def _error_header(agreement: SourceAgreement) -> list[str]:
    others = agreement.sources[1:]
    each = [f"{name} from {agreement.sources[0]}, px" for name in others] if len(others) > 1 else []
    return ["points", "error px", "error %", *each]


def _error_cells(errors: MeanErrors, row: int) -> list[Cell]:
    each = errors.from_labels[:, row].tolist() if len(errors.from_labels) > 1 else []
    figures = (errors.pixels[row], errors.percent[row], *each)
    return [int(errors.points[row]), *map(_figure, figures)]


def _figure(value: float) -> float | None:
    return None if isnan(value) else float(value)


def _precise(value: float, kind: type[Precise] = Precise) -> Precise | None:
    return None if isnan(value) else kind(value)


def _offset_sentences(agreement: SourceAgreement) -> Iterator[str]:
    for offsets in agreement.offsets:
        found = np.flatnonzero(offsets.is_systematic)
        if len(found):
            largest_first = found[np.argsort(-offsets.pixels[found])]
            where = _named(agreement, largest_first)
            largest = offsets.pixels[largest_first[0]]
            yield f"{offsets.source} is off systematically, by up to {largest:.2f} px, at {where}."


def _left_out(agreement: SourceAgreement) -> Iterator[str]:
    paired = {name for pair in agreement.pairs for name in (pair.first, pair.second)}
    for source in agreement.sources:
        if source not in paired:
            yield f"{source} has no point in common with the others."
    if agreement.mirrored:
        yield f"Mirrored to fit the mean shape: {counted(agreement.mirrored, 'instance')}."
    anova = agreement.anova
    if anova is None:
        return
    if not anova.landmarks.all():
        names = _named(agreement, np.flatnonzero(~anova.landmarks))
        yield f"The ANOVA leaves out {names}: too often missing."
    if lost := int((~anova.used.any(axis=0)).sum()):
        yield f"The ANOVA leaves out {counted(lost, 'instance')} that no two sources have in full."


def _named(agreement: SourceAgreement, landmarks: Indices) -> str:
    names = listed([agreement.scheme.names[index] for index in landmarks], _MOST_NAMED)
    return f"landmark{'' if len(landmarks) == 1 else 's'} {names}"
