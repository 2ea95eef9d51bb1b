"""Presets: readable files that say what to train and how."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from .architecture import Architecture
from .errors import UsageError
from .frontend import FrontEnd
from .schema import Schema, merged, parse, read_toml
from .text import suggestion

PRESETS = Path(__file__).parent / "presets"


class Collection(Schema):
    """One data set below the data folder, and how it is used."""

    path: str = "."
    label: str | None = None  # one label for every file, whatever the layout says
    labels: dict[str, str] | None = None  # the labels to take, and what to call them
    valid_folds: list[str] | None = None
    test_folds: list[str] = []
    variants: int = Field(8, ge=1, le=64)  # versions of each clip, at other speeds and in rooms
    weight: float = Field(1.0, gt=0)  # its share among the collections that have a label


class Data(Schema):
    collections: list[Collection] = Field([Collection()], min_length=1)
    rooms: str | None = None
    microphones: str | None = None
    synthetic_noises: int = Field(200, ge=1)
    synthetic_music: int = Field(0, ge=0)
    label_weights: dict[str, float] = {}  # how often a label is drawn; the others have 1


class Training(Schema):
    epochs: int = Field(6, ge=1)
    final_epochs: int = Field(0, ge=0)  # further epochs, on the validation clips too
    batches_per_epoch: int = Field(100, ge=1)
    batch_size: int = Field(32, ge=4)
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.1, ge=0)
    mixtures: float = Field(0.3, ge=0, le=1)  # the share of examples that hold a second sound
    seed: int = Field(0, ge=0)


Threshold = Annotated[float, Field(gt=0, le=1)]


class Events(Schema):
    """The default thresholds that travel in the exported file."""

    threshold: Threshold = 0.5
    thresholds: dict[str, Threshold] = {}  # for the labels that need another


class Preset(Schema):
    version: Literal[1] = 1
    front_end: FrontEnd = FrontEnd()
    network: Architecture
    data: Data = Data()
    training: Training = Training()
    events: Events = Events()


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def _values(name: str, *, may_be_file: bool) -> dict[str, Any]:
    if name in preset_names():
        path = PRESETS / f"{name}.toml"
    elif may_be_file and Path(name).is_file():
        path = Path(name)
    else:
        raise UsageError(f"there is no preset '{name}'; {suggestion(name, preset_names())}")
    values = read_toml(path)
    base = values.pop("base", None)
    return merged(_values(base, may_be_file=False), values) if base else values


def load_preset(name: str) -> Preset:
    """A built-in preset or a file. Its key `base` names a built-in one that fills the gaps."""
    return parse(Preset, _values(name, may_be_file=True), name)
