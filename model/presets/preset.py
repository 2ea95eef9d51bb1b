"""Presets: readable files that say what to train and how."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..audio.frontend import FrontEnd
from ..audio.synthetic import SOUNDS
from ..common.errors import UsageError
from ..common.roles import Roles
from ..common.schema import Schema, merged, parse, read_toml
from ..common.text import suggestion
from ..network.architecture import Architecture

PRESETS = Path(__file__).parent


class Collection(Schema):
    """One data set below the data folder, and how it is used."""

    path: str = "."
    label: str | None = None  # one label for every file, whatever the layout says
    labels: dict[str, str] | None = None  # the labels to take, and what to call them
    rename: dict[str, str] = {}  # the same, but the others are taken too
    valid_folds: list[str] | None = None
    test_folds: list[str] = []
    variants: int = Field(8, ge=1, le=64)  # versions of each clip, at other speeds and in rooms
    weight: float = Field(1.0, gt=0)  # its share among the collections that have a label


class Synthetic(Schema):
    """How much of one made-up sound to learn from."""

    clips: int = Field(ge=1, le=100_000)
    variants: int = Field(3, ge=1, le=64)  # 1 keeps it out of rooms
    weight: float = Field(1.0, gt=0)  # its share beside the collections that have its label


class Data(Schema):
    """What to learn from, and how often to draw each label."""

    collections: list[Collection] = Field([Collection()], min_length=1)
    rooms: str | None = None
    microphones: str | None = None
    synthetic_noises: int = Field(200, ge=1)
    restless_noises: int = Field(0, ge=0)  # synthetic too, with faint bumps and rumble
    synthetic_music: int = Field(0, ge=0)
    synthetic: dict[str, Synthetic] = {}  # by the sound's name, which is its label too
    # Learned as labels, so that the network tells them from the sounds that they resemble, and
    # then left out of the finished model.
    unannounced: list[str] = []
    # For a label, the others that its clips may hold too. Naming one of those is no mistake.
    may_hold: dict[str, list[str]] = {}
    label_weights: dict[str, float] = {}  # how often a label is drawn; the others have 1

    @model_validator(mode="after")
    def _known_sounds(self) -> Self:
        for name in self.synthetic.keys() - SOUNDS.keys():
            raise ValueError(f"there is no synthetic '{name}'; {suggestion(name, list(SOUNDS))}")
        return self


class Training(Schema):
    """How long and how fast to learn, and what the examples are made of."""

    epochs: int = Field(6, ge=1)
    final_epochs: int = Field(0, ge=0)  # further epochs, on the validation clips too
    batches_per_epoch: int = Field(100, ge=1)
    batch_size: int = Field(32, ge=1)  # scenes, whole clips, or stretches of `neighbours`
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.1, ge=0)
    mixtures: float = Field(0.3, ge=0, le=1)  # the share of examples that hold a second sound
    talk: float = Field(0.0, ge=0, le=1)  # the share with speech or music under the sound
    bfloat16: bool = False  # twice as fast on a processor that has it, and far slower on others
    scene_strides: int | None = Field(None, ge=1)  # a scene's length, if not k + 1
    label_strides: int | None = Field(None, ge=1)  # how long a label outlasts its sound, likewise
    seed: int = Field(0, ge=0)


class Teachers(Schema):
    """Pretrained networks to learn from; see training/teachers. It takes the model hub."""

    own_epochs: int = Field(20, ge=1)  # how long our network learns alone, before it joins them
    resnet_epochs: int = Field(20, ge=1)
    whisper: str = "openai/whisper-small"
    whisper_layers: list[Annotated[int, Field(ge=1)]] = Field([2, 3, 4], min_length=1)  # pooled
    whisper_epochs: int = Field(4, ge=1)  # passes of its head over the scored scenes
    scored_epochs: int = Field(20, ge=1)  # how many epochs' worth of scenes the teachers score
    share: float = Field(0.4, gt=0, le=1)  # of the batches, which are scored ones


class Warp(Schema):
    """A copy of each training clip at another pitch and tempo; see training/warping.py."""

    semitones: float = Field(0.0, ge=-6, le=6)
    speed: float = Field(1.0, ge=0.5, le=2)


class Segments(Schema):
    """The paper's way to train. A preset without this table trains on scenes."""

    clip_frames: int = Field(200, ge=9, le=4_000)  # clips are repeated, or cut, to this length
    skip_seconds: float = Field(0.0, ge=0)  # at the start, as far as a clip is long enough
    trim_db: float | None = Field(None, gt=0)  # cuts off a clip's ends, if this far below its peak
    stride: int = Field(1, ge=1)  # from one segment to the next
    # A batch takes this many segments in a row from each place that it draws, or else whole clips.
    # The authors take 1. More cost less, because neighbours share their layers' outputs.
    neighbours: int | None = Field(None, ge=1)
    # See training/cosine_adam.py for "cosine", and training/optimiser.py for "muon".
    optimiser: Literal["cosine", "adam", "muon"] = "cosine"
    falling_rate: bool = False  # the learning rate falls to zero by the last epoch, as on scenes
    # Each stretch is blended with another, and so are their labels (mixup: Zhang and others, 2018).
    # The shares are drawn from Beta(mixing, mixing): 0.2 blends little, and 1 blends evenly.
    mixing: float = Field(0.0, ge=0, le=10)
    starting_weights: Literal["small", "authors"] = "small"
    patience: int = Field(50, ge=1)  # epochs with no better validation, after which a run ends
    averaging: float = Field(0.0, ge=0, lt=1)  # what a running mean of the weights keeps an epoch
    vote: Literal["probability", "majority"] = "probability"
    pitch_shifts: list[Annotated[float, Field(ge=-12, le=12)]] = []  # in semitones
    delays: list[float] = []  # in seconds
    warps: list[Warp] = []

    @property
    def variants(self) -> int:
        return 1 + len(self.pitch_shifts) + len(self.delays) + len(self.warps)


Threshold = Annotated[float, Field(gt=0, le=1)]


class Events(Schema):
    """The default thresholds that travel in the exported file."""

    threshold: Threshold = 0.5
    thresholds: dict[str, Threshold] = {}  # for the labels that need another

    def check(self, labels: list[str]) -> None:
        if unknown := sorted(set(self.thresholds) - set(labels)):
            advice = suggestion(unknown[0], labels)
            raise UsageError(f"the preset has a threshold for '{unknown[0]}', no label; {advice}")


class Preset(Schema):
    """All that decides what a run of training gives."""

    version: Literal[1] = 1
    front_end: FrontEnd = FrontEnd()
    network: Architecture
    data: Data = Data()
    training: Training = Training()
    teachers: Teachers | None = None
    segments: Segments | None = None
    events: Events = Events()
    roles: Roles = Roles()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        network, training = self.network, self.training
        if not self.segments:
            if network.normalisation == "clip" or network.z_score or network.local:
                raise ValueError("normalisation 'clip', z_score and local layers need [segments]")
            if training.batch_size < 4:
                raise ValueError("a batch needs 4 or more scenes")
            if self.scene_strides < max(network.pooled_frames, self.label_strides):
                raise ValueError("scene_strides must be at least k + 1 and label_strides")
            if self.teachers and (network.output != "sigmoid" or training.scene_strides):
                raise ValueError("[teachers] needs the output 'sigmoid', and no scene_strides")
        elif self.teachers:
            raise ValueError("[teachers] does not go with [segments]")
        elif network.output != "softmax":
            raise ValueError("[segments] needs the output 'softmax'")
        elif network.segment_frames > self.segments.clip_frames:
            raise ValueError(
                f"a segment of {network.segment_frames} frames does not fit in "
                f"segments.clip_frames = {self.segments.clip_frames}"
            )
        return self

    @property
    def scene_strides(self) -> int:
        return self.training.scene_strides or self.network.pooled_frames

    @property
    def label_strides(self) -> int:
        return self.training.label_strides or self.network.pooled_frames

    def with_epochs(self, total: int) -> "Preset":
        """Shares them between `epochs` and `final_epochs`, as this preset does."""
        first, final = self.training.epochs, self.training.final_epochs
        final = max(0, total) * final // (first + final)
        return self.changed(
            {"training": {"epochs": total - final, "final_epochs": final}}, "--epochs"
        )

    def changed(self, changes: dict[str, Any], origin: str) -> "Preset":
        return parse(Preset, merged(self.model_dump(), changes), origin)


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
