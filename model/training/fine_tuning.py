"""Training that starts from a finished model: it learns the user's labels and keeps its own.

The model's training data is not at hand, but its checkpoint holds embeddings of that data, the
known sounds. They stand in for it: on them, the old labels must score as they did, and the new
ones must stay silent. Embeddings stay true only while the layers under them stay as they are, so
only the output layer learns.
"""

import math
from dataclasses import replace
from pathlib import Path

import torch
from rich.progress import Progress
from torch import Tensor
from torch.nn import functional

from ..common.errors import UsageError
from ..data.datasets import Clip
from ..presets.preset import Preset
from .cache import key
from .checkpoint import SHIPPED, Checkpoint
from .corpus import Corpus, Piece
from .objective import embed, loss
from .scene_recipe import KNOWN_SOUNDS, SceneRecipe
from .scenes import Batch

KNOWN_WEIGHT = 3.0  # of the loss on the known sounds, against the loss on the user's
KNOWN_BATCH = 256  # known sounds in each step
KNOWN_DROPOUT = 0.3  # they are so few that the new labels would otherwise learn them by heart
ANCHOR_WEIGHT = 0.1  # of the squared change in the old labels' weights
KNOWN_PER_LABEL = 30  # how many known sounds each of the user's labels adds


def load_start(name: str, folder: Path) -> Checkpoint:
    """The checkpoint that `--from name` means, for a run in `folder`."""
    path = SHIPPED if name == "default" else Path(name).expanduser()
    path = path / "best.pt" if path.is_dir() else path
    if not path.is_file() or path.suffix.lower() == ".onnx":
        raise UsageError(f"--from takes 'default' or a run's best.pt, and {name} is neither")
    if path.resolve().parent == folder.resolve():
        raise UsageError(f"this run would write over {path}; give -o a new folder")
    return Checkpoint.load(path)


def spelled_as(start: Checkpoint, clip: Clip) -> Clip:
    """A folder called `Crying baby` holds the model's own `crying_baby`, and no new label."""
    plain = clip.label.casefold().replace(" ", "_")
    return replace(clip, label=plain) if plain in start.labels else clip


def preset_from(start: Checkpoint, preset: Preset, name: str) -> Preset:
    """`preset`'s data and schedule, with all that describes the model taken from `start`."""
    if preset.segments or not start.known or start.preset.network.output != "sigmoid":
        raise UsageError(
            f"cannot start from {name} with this preset: --from needs the best.pt of a run on "
            "scenes with sigmoid outputs, such as the preset 'live' gives, and no [segments]"
        )
    old, new = start.preset.events, preset.events
    kept = {label: old.thresholds.get(label, old.threshold) for label in start.labels}
    inherited = {
        "front_end": start.preset.front_end,
        "network": start.preset.network,
        "events": new.model_copy(update={"thresholds": kept | new.thresholds}),
    }
    if "roles" not in preset.model_fields_set:
        inherited["roles"] = start.preset.roles
    return preset.model_copy(update=inherited).changed({}, name)


class FineTuning(SceneRecipe):
    """A run whose model begins as `start`, with an output added for each new label."""

    def __init__(
        self, folder: Path, preset: Preset, corpus: Corpus, progress: Progress, start: Checkpoint
    ) -> None:
        self.start = start
        super().__init__(folder, preset, replace(corpus, inherited=start.labels), progress)
        labels, device = self.corpus.labels, self.network.device
        self.old_rows = [labels.index(label) for label in start.labels]
        self.old_output = start.network.output.to(device).requires_grad_(False)
        self.known = start.known["embeddings"].to(device)

    @property
    def _identity(self) -> str:
        return key(self.corpus.fingerprint, self.start.network.output.bias.tolist())

    def _fresh(self) -> Checkpoint:
        checkpoint = super()._fresh()
        old, new = self.start.network, checkpoint.network
        rows = [checkpoint.labels.index(label) for label in self.start.labels]
        with torch.no_grad():
            new.output.weight.zero_()
            new.output.bias.fill_(-math.log(len(checkpoint.labels)))
            new.output.weight[rows], new.output.bias[rows] = old.output.weight, old.output.bias
        new.load_state_dict(old.state_dict() | new.output.state_dict(prefix="output."))
        return checkpoint

    def _new_optimisers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.network.output.parameters())]

    def loss(self, batch: Batch) -> Tensor:
        network = self.network.eval()
        with torch.no_grad():
            embeddings, targets = embed(network, batch, bfloat16=self.preset.training.bfloat16)
        network.dropout.train()
        on_users = loss(network.classify(embeddings), targets, "sigmoid")
        moved = (network.output.weight[self.old_rows] - self.old_output.weight).square().sum()
        return on_users + KNOWN_WEIGHT * self._error_on_known() + ANCHOR_WEIGHT * moved

    def _error_on_known(self) -> Tensor:
        """The old labels should score as the old model does, and the new ones not at all."""
        drawn = self.known[torch.randint(len(self.known), [KNOWN_BATCH])]
        drawn = functional.dropout(drawn, KNOWN_DROPOUT)
        logits = self.network.output(drawn)
        targets = torch.zeros_like(logits)
        targets[:, self.old_rows] = self.old_output(drawn).sigmoid()
        return functional.binary_cross_entropy_with_logits(logits, targets) * logits.shape[1]

    def _calibration(self) -> dict[str, float]:
        """None, because the old labels are calibrated already, and it would move them too."""
        return {"scale": 1.0, "shift": 0.0}

    def _known_sounds(self, pieces: list[Piece], count: int) -> dict[str, Tensor]:
        """The old model's, and some of the user's."""
        count = min(KNOWN_SOUNDS, KNOWN_PER_LABEL * len({piece.label for piece in pieces}))
        users = super()._known_sounds(pieces, count)
        old = self.start.known | {"labels": torch.tensor(self.old_rows)[self.start.known["labels"]]}
        return {part: torch.cat([old[part], users[part]]) for part in old}
