"""Every parameter of the landmarker, and the presets.

Each field of `Settings` carries its own range and help text. The command line and the window's
panels read those from `SETTINGS`, so a new setting needs only its field.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError

type Value = bool | int | float | str

_TRUE_WORDS = "true", "yes", "on", "1"
_FALSE_WORDS = "false", "no", "off", "0"
_SWITCH = (False, True)


class Stage(IntEnum):
    """How much of the training must be done again when a setting changes."""

    RUN = 0  # nothing: `Model.with_settings` takes the change
    SUBSPACE = 1  # the steps after the ARSVD: `train(..., reuse=model)` reads no image
    TRAINING = 2  # everything


@dataclass(frozen=True)
class Setting:
    """The description of one field of `Settings`."""

    name: str
    default: Value
    allowed: tuple[Any, ...]  # the least and greatest value of a number, or else every choice
    help: str
    stage: Stage
    per_landmark: bool  # whether single landmarks can have a value of their own
    templates: str | None  # the only kind of templates that it affects, or None for all

    @property
    def needs_training(self) -> bool:
        return self.stage > Stage.RUN

    def parse(self, given: object) -> Value:
        """Convert a value or its text to this setting's type, and check that it is allowed."""
        text = str(given).strip().lower()
        if isinstance(self.default, bool):
            if text in _TRUE_WORDS + _FALSE_WORDS:
                return text in _TRUE_WORDS
            wanted = "true or false"
        elif isinstance(self.default, str):
            if text in self.allowed:
                return text
            wanted = " or ".join(self.allowed)
        else:
            number_type = type(self.default)
            low, high = self.allowed
            try:
                number = float(text)
                if low <= number <= high and number_type(number) == number:
                    return number_type(number)
            except ValueError:
                pass
            noun = "whole number" if number_type is int else "number"
            wanted = f"a {noun} from {low} to {high}"
        raise StudioError(f"Setting {self.name} must be {wanted}, not {given!r}")


def _setting(
    default: Value,
    allowed: tuple[Any, ...],
    help: str,
    stage: Stage = Stage.TRAINING,
    per_landmark: bool = False,
    templates: str | None = None,
) -> Any:
    """Declare a field of `Settings`. Its name is filled in when `SETTINGS` is built."""
    unnamed = Setting("", default, allowed, help, stage, per_landmark, templates)
    return field(default=default, metadata={"setting": unnamed})


_gradient_setting = partial(_setting, templates="gradients")
_pixel_setting = partial(_setting, per_landmark=True, templates="pixels")
_run_setting = partial(_setting, stage=Stage.RUN)


@dataclass(frozen=True)
class Settings:
    """The parameters that a model is trained and run with. They are checked when they are set.

    `overrides` gives some landmarks values of their own, as (setting, landmarks, value). There,
    landmarks is a name, a group of the scheme, or a pattern with `*`. The last match counts.
    """

    templates: str = _setting("gradients", ("gradients", "pixels"), "What MLLL's templates see")
    copies: int = _setting(0, (0, 200), "Jittered copies of each instance; 0 chooses by set size")
    mirror: bool = _setting(True, _SWITCH, "Also train on mirror images, given mirror pairs")
    background_samples: int = _setting(4, (1, 64), "Background samples per landmark and copy")
    seed: int = _setting(0, (0, 2**31), "Seed of the random jitter and sampling")

    backbone: str = _gradient_setting(
        "auto",
        ("auto", "none", "dinov2-small"),
        "Pretrained features; auto uses them if downloaded and gradients alone fit poorly",
    )
    coarse_size: int = _gradient_setting(64, (16, 512), "Pixels across the shape in the search")
    coarse_radius: int = _gradient_setting(9, (2, 32), "Pixels searched either way")
    fine_size: int = _gradient_setting(112, (16, 1024), "Pixels across the shape in the refinement")
    fine_radius: int = _gradient_setting(4, (2, 32), "Pixels refined either way")
    shrinkage: float = _gradient_setting(
        1.0, (0.001, 100), "Factor on the templates' shrinkage", per_landmark=True
    )

    face_size: int = _pixel_setting(384, (32, 1024), "Pixels across the box")
    template_height: int = _pixel_setting(64, (4, 128), "Template height in pixels")
    template_width: int = _pixel_setting(96, (4, 128), "Template width in pixels")
    background_distance: float = _pixel_setting(
        0.25, (0.01, 0.5), "Least distance of a background sample, in template sizes"
    )
    contrast: bool = _pixel_setting(True, _SWITCH, "Normalise local contrast")
    block_size: int = _pixel_setting(500, (2, 2000), "ARSVD block size, b")
    landmark_variance: float = _pixel_setting(
        0.81, (0.01, 1), "Landmark variance kept", Stage.SUBSPACE
    )
    background_variance: float = _pixel_setting(
        1.0, (0.01, 1), "Background variance kept", Stage.SUBSPACE
    )
    total_variance: float = _pixel_setting(0.98, (0.01, 1), "Joint variance kept", Stage.SUBSPACE)
    features: int = _pixel_setting(219, (1, 1000), "Features selected, m", Stage.SUBSPACE)
    variance_floor: float = _pixel_setting(
        0.3, (1e-6, 1), "Least landmark variance of a feature", Stage.SUBSPACE
    )
    search_radius: int = _pixel_setting(
        0, (0, 128), "Pixels searched either way; 0 covers the training spread", Stage.RUN
    )
    spectral: bool = _pixel_setting(True, _SWITCH, "Correlate in the frequency domain", Stage.RUN)

    bilbo_iterations: int = _run_setting(3, (1, 20), "BILBO's most iterations, r")
    bilbo_threshold: float = _run_setting(0.04, (0, 1), "BILBO's minimum threshold, in box widths")
    bilbo_weight: float = _run_setting(1.15, (0, 20), "BILBO's error weight, c")
    bilbo_modes: int = _run_setting(0, (0, 64), "BILBO's shape modes; 0 chooses from the data")
    troll_passes: int = _run_setting(3, (1, 20), "TROLL's passes in all")
    prior_smoothing: float = _run_setting(1.5, (0.3, 20), "Blur of MAP's histogram, in bins")
    prior_weight: float = _run_setting(0.25, (0, 100), "Weight of MAP's log prior")
    viola_jones: int = _setting(0, (0, 500), "Boosting rounds of viola-jones; 0 leaves it out")

    overrides: tuple[tuple[str, str, Value], ...] = ()

    def __post_init__(self) -> None:
        for name, setting in SETTINGS.items():
            object.__setattr__(self, name, setting.parse(getattr(self, name)))
        overrides = []
        for name, landmarks, value in self.overrides:
            setting = setting_named(name)
            if not setting.per_landmark:
                raise StudioError(f"Setting {name} holds for the whole shape, not for one landmark")
            overrides.append((name, str(landmarks), setting.parse(value)))
        object.__setattr__(self, "overrides", tuple(overrides))

    def updated(self, changes: Mapping[str, object]) -> Settings:
        """Return a copy with some values changed. The values may be text.

        A key NAME sets the value for every landmark, and NAME@landmarks for some of them.
        """
        for_all: dict[str, Any] = {}
        for_some: list[Any] = []
        for key, value in changes.items():
            name, at_sign, landmarks = key.partition("@")
            name = setting_named(name.strip()).name
            if at_sign:
                for_some.append((name, landmarks.strip(), value))
            else:
                for_all[name] = value
        kept = [override for override in self.overrides if override[0] not in for_all]
        return replace(self, **for_all, overrides=(*kept, *for_some))

    def for_landmarks(self, scheme: Scheme) -> list[Settings]:
        """Return the settings that hold for each landmark, with its overrides applied."""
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
        """Return how much of a model with these settings must be trained again for `other`."""
        stage = Stage.RUN
        for name, setting in SETTINGS.items():
            # The gradient settings always count, since every model has the joint method.
            is_unused = setting.templates == "pixels" and self.templates != "pixels"
            if not is_unused and self._values_of(name) != other._values_of(name):
                stage = max(stage, setting.stage)
        return stage

    def _values_of(self, name: str) -> list[Any]:
        """Return a setting's common value, followed by its overrides."""
        overrides = [override for override in self.overrides if override[0] == name]
        return [getattr(self, name), *overrides]

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Settings:
        return cls(**data)


SETTINGS: dict[str, Setting] = {
    each.name: replace(each.metadata["setting"], name=each.name)
    for each in fields(Settings)
    if each.metadata
}


def setting_named(name: str) -> Setting:
    """Look up a setting by its name, in any letter case and with - or _."""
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
    """Return the settings named "default", for daily work, or "paper", which are Table I's."""
    if name not in PRESETS:
        raise StudioError(f"No preset is named {name!r}; use {' or '.join(PRESETS)}")
    return PRESETS[name]
