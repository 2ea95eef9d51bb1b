"""The presets to compare: each as it is, or with one parameter at a time changed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..common.errors import UsageError
from ..common.text import suggestion
from ..presets.preset import Preset, load_preset

PARAMETERS = ("n", "k", "bandwidth", "overlap", "layer", "details")
# Table 12's CNN spans every band, which makes it the same function as an unmasked layer.
LAYERS: dict[str, dict[str, Any]] = {
    "mclnn": {"mask": "paper", "local": False},
    "cnn": {"mask": "none", "local": False},
    "lcn": {"mask": "none", "local": True},
}
# Two details of the authors' code that their paper does not give.
DETAILS: dict[str, dict[str, Any]] = {
    "ours": {"frame_slopes": False, "lagged_deltas": False},
    "authors": {"frame_slopes": True, "lagged_deltas": True},
}
NAMED_VALUES = {"layer": LAYERS, "details": DETAILS}


@dataclass(frozen=True)
class Experiment:
    """The preset named `base`, perhaps with one `parameter` set to `value`."""

    base: str
    preset: Preset
    parameter: str | None = None
    value: int | str | None = None

    @property
    def name(self) -> str:
        return f"{self.base} {self.parameter}={self.value}" if self.parameter else self.base


def experiments(presets: list[str], sweeps: list[str], epochs: int | None) -> list[Experiment]:
    points = [point for sweep in sweeps for point in _points(sweep)]
    found = []
    for name in presets:
        preset, base = load_preset(name), Path(name).stem
        if epochs:
            preset = preset.with_epochs(epochs)
        if len(preset.data.collections) > 1:
            raise UsageError(f"{name} takes several data sets, and only one can be evaluated")
        swept = [Experiment(base, _changed(preset, *point), *point) for point in points]
        found += swept or [Experiment(base, preset)]
    return found


def _points(sweep: str) -> list[tuple[str, int | str]]:
    parameter, _, listed = sweep.lower().replace(" ", "").partition("=")
    if parameter not in PARAMETERS:
        raise UsageError(f"cannot sweep '{parameter}'; {suggestion(parameter, PARAMETERS)}")
    values = listed.split(",")
    if names := NAMED_VALUES.get(parameter):
        if unknown := [value for value in values if value not in names]:
            raise UsageError(
                f"{parameter} cannot be '{unknown[0]}'; {suggestion(unknown[0], names)}"
            )
        return [(parameter, value) for value in values]
    try:
        return [(parameter, value) for value in sorted({int(value) for value in values})]
    except ValueError:
        raise UsageError(f"give whole numbers to sweep, as in {parameter}=5,10,15") from None


def _changed(preset: Preset, parameter: str, value: Any) -> Preset:
    """n, bandwidth and overlap change in the first layer only, as in the paper's section 5.4."""
    network = preset.network.model_dump()
    if parameter == "k":
        network["extra_frames"] = value
    elif parameter == "details":
        network |= DETAILS[value]
    elif parameter == "layer":
        network["layers"] = [layer | LAYERS[value] for layer in network["layers"]]
    else:
        network["layers"][0]["order" if parameter == "n" else parameter] = value
    return preset.changed({"network": network}, f"--sweep {parameter}={value}")
