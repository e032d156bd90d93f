"""Every parameter of the landmarker. Each field describes itself, for commands and panels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import Any

from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError

Value = bool | int | float | str
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


class Stage(IntEnum):
    """The earliest work that a change of a setting spoils."""

    RUN = 0  # none: `Model.with_settings` takes it
    SUBSPACE = 1  # the steps after the ARSVD: `train(..., reuse=model)` reads no image
    TRAINING = 2


@dataclass(frozen=True)
class Setting:
    """`allowed` is the lowest and highest value of a number, or else every choice."""

    name: str
    default: Value
    allowed: tuple[Any, ...]
    help: str
    stage: Stage
    per_landmark: bool
    templates: str | None  # the only kind of templates that it affects

    @property
    def needs_training(self) -> bool:
        return self.stage > Stage.RUN

    def parse(self, given: object) -> Value:
        text = str(given).strip().lower()
        if isinstance(self.default, bool):
            if text in _TRUTH:
                return _TRUTH[text]
            wanted = "true or false"
        elif isinstance(self.default, str):
            if text in self.allowed:
                return text
            wanted = " or ".join(self.allowed)
        else:
            kind, (low, high) = type(self.default), self.allowed
            try:
                if low <= (number := float(text)) <= high and kind(number) == number:
                    return kind(number)
            except ValueError:
                pass
            wanted = f"a {'whole ' * (kind is int)}number from {low} to {high}"
        raise StudioError(f"Setting {self.name} must be {wanted}, not {given!r}")


def _setting(
    default: Value,
    allowed: tuple[Any, ...],
    help: str,
    stage: Stage = Stage.TRAINING,
    each: bool = False,
    templates: str | None = None,
) -> Any:
    return field(default=default, metadata={"is": (allowed, help, stage, each, templates)})


def _gradients(default: Value, allowed: tuple[Any, ...], help: str, each: bool = False) -> Any:
    return _setting(default, allowed, help, each=each, templates="gradients")


def _pixels(
    default: Value, allowed: tuple[Any, ...], help: str, stage: Stage = Stage.TRAINING
) -> Any:
    return _setting(default, allowed, help, stage, each=True, templates="pixels")


def _run(default: Value, allowed: tuple[Any, ...], help: str) -> Any:
    return _setting(default, allowed, help, Stage.RUN)


_SWITCH = (False, True)


@dataclass(frozen=True)
class Settings:
    """`overrides` are (setting, landmarks, value), where landmarks is a name, a group of the
    scheme, or a pattern with `*`. The last one that matches counts."""

    templates: str = _setting("gradients", ("gradients", "pixels"), "What MLLL's templates see")
    copies: int = _setting(0, (0, 200), "Jittered copies of each instance; 0 chooses by set size")
    mirror: bool = _setting(True, _SWITCH, "Also train on mirror images, given mirror pairs")
    background_samples: int = _setting(4, (1, 64), "Background samples per landmark and copy")
    seed: int = _setting(0, (0, 2**31), "Seed of the random jitter and sampling")

    coarse_size: int = _gradients(64, (16, 512), "Pixels across the shape in the search")
    coarse_radius: int = _gradients(9, (2, 32), "Pixels searched either way")
    fine_size: int = _gradients(112, (16, 1024), "Pixels across the shape in the refinement")
    fine_radius: int = _gradients(4, (2, 32), "Pixels refined either way")
    shrinkage: float = _gradients(1.0, (0.001, 100), "Factor on the templates' shrinkage", True)

    face_size: int = _pixels(384, (32, 1024), "Pixels across the box")
    template_height: int = _pixels(64, (4, 128), "Template height in pixels")
    template_width: int = _pixels(96, (4, 128), "Template width in pixels")
    background_distance: float = _pixels(
        0.25, (0.01, 0.5), "Least distance of a background sample, in template sizes"
    )
    contrast: bool = _pixels(True, _SWITCH, "Normalise local contrast")
    block_size: int = _pixels(500, (2, 2000), "ARSVD block size, b")
    landmark_variance: float = _pixels(0.81, (0.01, 1), "Landmark variance kept", Stage.SUBSPACE)
    background_variance: float = _pixels(1.0, (0.01, 1), "Background variance kept", Stage.SUBSPACE)
    total_variance: float = _pixels(0.98, (0.01, 1), "Joint variance kept", Stage.SUBSPACE)
    features: int = _pixels(219, (1, 1000), "Features selected, m", Stage.SUBSPACE)
    variance_floor: float = _pixels(
        0.3, (1e-6, 1), "Least landmark variance of a feature", Stage.SUBSPACE
    )
    search_radius: int = _pixels(
        0, (0, 128), "Pixels searched either way; 0 covers the training spread", Stage.RUN
    )
    spectral: bool = _pixels(True, _SWITCH, "Correlate in the frequency domain", Stage.RUN)

    bilbo_iterations: int = _run(3, (1, 20), "BILBO's most iterations, r")
    bilbo_threshold: float = _run(0.04, (0, 1), "BILBO's minimum threshold, in box widths")
    bilbo_weight: float = _run(1.15, (0, 20), "BILBO's error weight, c")
    bilbo_modes: int = _run(0, (0, 64), "BILBO's shape modes; 0 chooses from the data")
    troll_passes: int = _run(3, (1, 20), "TROLL's passes in all")
    prior_smoothing: float = _run(1.5, (0.3, 20), "Blur of MAP's histogram, in bins")
    prior_weight: float = _run(0.25, (0, 100), "Weight of MAP's log prior")
    viola_jones: int = _setting(0, (0, 500), "Boosting rounds of viola-jones; 0 leaves it out")

    overrides: tuple[tuple[str, str, Value], ...] = ()

    def __post_init__(self) -> None:
        for name, setting in SETTINGS.items():
            object.__setattr__(self, name, setting.parse(getattr(self, name)))
        for name, _, _ in self.overrides:
            if not _find(name).per_landmark:
                raise StudioError(f"Setting {name} holds for the whole shape, not for one landmark")
        parsed = [(name, str(to), _find(name).parse(value)) for name, to, value in self.overrides]
        object.__setattr__(self, "overrides", tuple(parsed))

    def updated(self, changes: Mapping[str, object]) -> Settings:
        """Keys are NAME, for every landmark, or NAME@landmark. Values may be text."""
        plain: dict[str, Any] = {}
        single: list[Any] = []
        for key, value in changes.items():
            name, at, landmarks = (part.strip() for part in key.partition("@"))
            if at:
                single.append((_find(name).name, landmarks, value))
            else:
                plain[_find(name).name] = value
        kept = [override for override in self.overrides if override[0] not in plain]
        return replace(self, **plain, overrides=(*kept, *single))

    def for_landmarks(self, scheme: Scheme) -> list[Settings]:
        """The settings that hold for each landmark."""
        changes: list[dict[str, Any]] = [{} for _ in scheme.names]
        for name, landmarks, value in self.overrides:
            matches = [i for i, known in enumerate(scheme.names) if _matches(known, landmarks)]
            chosen = matches or scheme.groups.get(landmarks, ())
            if not chosen and "*" not in landmarks:
                raise StudioError(f"Setting {name}@{landmarks}: no landmark or group has that name")
            for index in chosen:
                changes[index][name] = value
        common = replace(self, overrides=())
        return [replace(common, **change) if change else common for change in changes]

    def stage_of_change(self, other: Settings) -> Stage:
        """How much of the training `other` needs done again."""
        changed = (
            setting.stage
            for name, setting in SETTINGS.items()
            if (setting.templates != "pixels" or self.templates == "pixels")
            and self._values(name) != other._values(name)
        )
        return max(changed, default=Stage.RUN)

    def _values(self, name: str) -> list[Any]:
        return [getattr(self, name), *(each for each in self.overrides if each[0] == name)]

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Settings:
        return cls(**data)


SETTINGS: dict[str, Setting] = {
    each.name: Setting(each.name, each.default, *each.metadata["is"])  # type: ignore[arg-type]
    for each in fields(Settings)
    if each.metadata
}


def _find(name: str) -> Setting:
    try:
        return SETTINGS[name.lower().replace("-", "_")]
    except KeyError:
        raise StudioError(f"No setting is named {name!r}; use {', '.join(SETTINGS)}") from None


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or ("*" in pattern and fnmatchcase(name.lower(), pattern.lower()))


PRESETS = {
    "default": Settings(),
    "paper": Settings(
        templates="pixels",
        bilbo_threshold=0.055,
        bilbo_modes=1,
        prior_weight=1,
        overrides=(("template_height", "*nose*", 48), ("template_width", "*nose*", 64)),
    ),
}


def preset(name: str) -> Settings:
    if name not in PRESETS:
        raise StudioError(f"No preset is named {name!r}; use {' or '.join(PRESETS)}")
    return PRESETS[name]
