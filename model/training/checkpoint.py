"""A trained network on the disk. Loading one never runs code."""

import copy
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from ..common.errors import MclnnError
from ..common.files import CHECKPOINT, atomic_write
from ..common.schema import parse
from ..network.network import Network
from ..presets.preset import Preset
from .loop import RunState

SHIPPED = Path(__file__).resolve().parent.parent / "pretrained" / "default.pt"
CHECKPOINT_VERSION = 3  # earlier ones lack some keys, which take their defaults


@dataclass
class Checkpoint:
    """A network, with the preset that shaped it and the names of its outputs."""

    preset: Preset
    labels: list[str]
    network: Network
    known: dict[str, torch.Tensor] = field(default_factory=dict)  # embeddings, and their labels
    training: RunState = field(default_factory=RunState)

    @classmethod
    def untrained(cls, preset: Preset, labels: list[str]) -> "Checkpoint":
        return cls(preset, labels, Network(preset.network, preset.front_end.mels, len(labels)))

    def without(self, unwanted: list[str]) -> "Checkpoint":
        """A copy with no output for those labels. Their known sounds count as the last label's."""
        labels = [label for label in self.labels if label not in unwanted]
        rows = [self.labels.index(label) for label in labels]
        network = copy.deepcopy(self.network)
        output = network.output
        output.weight, output.bias = (torch.nn.Parameter(one[rows]) for one in output.parameters())
        output.out_features = len(labels)
        renumbered = torch.full([len(self.labels)], len(labels) - 1)
        renumbered[rows] = torch.arange(len(labels))
        known = self.known and self.known | {"labels": renumbered[self.known["labels"]]}
        return replace(self, labels=labels, network=network, known=known)

    def save(self, path: Path) -> None:
        content = {
            "version": CHECKPOINT_VERSION,
            "preset": self.preset.model_dump(),
            "labels": self.labels,
            "weights": self.network.state_dict(),
            "known": self.known,
            "training": vars(self.training),
        }
        with atomic_write(path, CHECKPOINT) as file:
            torch.save(content, file)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        with path.open("rb") as file:
            try:
                content = torch.load(file, map_location="cpu", weights_only=True)
                if content["version"] > CHECKPOINT_VERSION:
                    raise MclnnError(f"{path} was written by a newer mclnn; upgrade to read it")
                loaded = cls.untrained(parse(Preset, content["preset"], path), content["labels"])
                loaded.network.load_state_dict(content["weights"])
                loaded.known = content["known"]
                loaded.training = RunState.from_checkpoint(content["training"])
                if loaded.known:  # the shipped checkpoint stores them in fewer bits
                    loaded.known["embeddings"] = loaded.known["embeddings"].float()
            except MclnnError:
                raise
            except Exception as error:  # a damaged file fails in too many ways to list
                raise MclnnError(f"{path} is not a checkpoint from mclnn-train") from error
        loaded.network.eval()
        return loaded
