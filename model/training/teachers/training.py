"""How each teacher learns our labels. Both judge a whole scene, and not each stride of it."""

from collections.abc import Iterator
from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor, nn

from ...common.files import atomic_write
from ...network.normalisation import running
from ...presets.preset import Preset
from ..corpus import Corpus
from ..loop import Recipe, RunState
from ..objective import loss, masked_in_places, scene_targets
from ..scenes import Scenes
from .networks import RESNET_FEATURES, ResNet

HEAD_BATCH = 256
STARTING_LOGIT = -4.5  # about one label in ninety is on

Examples = tuple[Tensor, Tensor]  # inputs, and their targets [examples, labels]


class TeacherRecipe(Recipe[Examples]):
    """Trains `network`, which is kept in `file`."""

    def __init__(self, network: nn.Module, file: Path, preset: Preset, weight_decay: float) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network, self.file, self.preset = network.to(self.device), file, preset
        self.state = RunState()
        learned = [one for one in network.parameters() if one.requires_grad]
        self.optimisers = [torch.optim.AdamW(learned, weight_decay=weight_decay, fused=True)]
        if file.exists():
            stored = torch.load(file, map_location=self.device, weights_only=True)
            self.state = RunState(**stored["training"])
            network.load_state_dict(stored["weights"])
            self.restore_optimisers()

    def precision(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.preset.training.bfloat16)

    def loss(self, batch: Examples) -> Tensor:
        inputs, targets = (one.to(self.device) for one in batch)
        with self.precision():
            logits = self.network.train()(inputs)
        return loss(logits.float()[:, None], targets[:, None], "sigmoid")

    def save(self) -> None:
        with atomic_write(self.file) as file:
            torch.save({"weights": self.network.state_dict(), "training": vars(self.state)}, file)


def _output(inputs: int, labels: int) -> nn.Linear:
    layer = nn.Linear(inputs, labels)
    nn.init.constant_(layer.bias, STARTING_LOGIT)
    return layer


class ResNetRecipe(TeacherRecipe):
    """The whole ResNet learns, from new scenes of the labelled training clips."""

    title = "Training the ResNet"

    def __init__(self, file: Path, preset: Preset, corpus: Corpus, epochs: int) -> None:
        self.corpus, self.epochs = corpus, epochs
        self.body = ResNet(inputs_per_band=2)
        self.output = _output(RESNET_FEATURES, len(corpus.labels))
        network = nn.Sequential(self.body, nn.Dropout(0.2), self.output)
        super().__init__(network, file, preset, weight_decay=0.05)

    def inputs(self, mel: Tensor) -> Tensor:
        architecture = self.preset.network
        return torch.stack(running(mel, architecture), 3).flatten(2)[
            :, architecture.context_frames :
        ]

    def batches(self, random: Generator) -> Iterator[Examples]:
        settings = self.preset.training
        pieces = [one for one in self.corpus.pieces if not one.valid and one.may_hold is None]
        scenes = Scenes(self.corpus, pieces, self.preset, random)
        for _ in self.schedule(1.5e-3, 0, self.epochs, settings.batches_per_epoch):
            batch = scenes.batch(settings.batch_size)
            yield masked_in_places(self.inputs(torch.as_tensor(batch.mel))), scene_targets(batch)

    @torch.no_grad()
    def hear(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        """The scenes' features and logits."""
        with self.precision():
            features = self.body.eval()(self.inputs(mel.to(self.device)))
        return features.cpu(), self.output(features).cpu()


class WhisperHeadRecipe(TeacherRecipe):
    """Two layers learn from Whisper's features of the scored scenes."""

    title = "Training Whisper's head"

    def __init__(self, file: Path, preset: Preset, examples: Examples, epochs: int) -> None:
        (self.features, self.targets), self.epochs = examples, epochs
        width, labels = self.features.shape[1], self.targets.shape[1]
        hidden = nn.BatchNorm1d(width), nn.Dropout(0.3), nn.Linear(width, 1024), nn.GELU()
        network = nn.Sequential(*hidden, nn.Dropout(0.3), _output(1024, labels))
        super().__init__(network, file, preset, weight_decay=0.1)

    def batches(self, random: Generator) -> Iterator[Examples]:
        order = torch.randperm(len(self.features))
        parts = order.tensor_split(max(1, len(order) // HEAD_BATCH))
        for step in self.schedule(2e-3, 0, self.epochs, len(parts)):
            yield self.features[parts[step]].float(), self.targets[parts[step]]

    @torch.no_grad()
    def logits(self, features: Tensor) -> Tensor:
        network = self.network.eval()
        parts = features.split(HEAD_BATCH)
        return torch.cat([network(part.to(self.device).float()).cpu() for part in parts])
