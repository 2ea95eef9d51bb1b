"""Trains the teachers, and has them score a fixed set of scenes for the small network.

They are far slower than it is, so each scene is scored once and learned from several times.
Every stage leaves a file in the team's folder, and is not done again while that is there:

resnet.pt, whisper.pt  the two pretrained teachers
own/last.pt            our own network, as the labels alone make it; it is the third teacher
scenes-N.pt            an epoch's worth of scenes, with what the first two found in them
scores.pt              the team's vote on those scenes, and on the unknown sounds
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress
from sklearn.metrics import average_precision_score
from torch import Tensor

from ...common.files import atomic_write
from ...network.architecture import BACKGROUND
from ...network.network import Network
from ...presets.preset import Preset
from .. import calibration
from ..cache import key
from ..corpus import Corpus, Piece
from ..loop import train_until
from ..objective import UNSURE, scene_targets
from ..scene_recipe import SceneRecipe
from ..scenes import Batch, Scenes
from .networks import Whisper
from .training import ResNetRecipe, WhisperHeadRecipe

VALID_BATCHES = 60
EMBEDDING_SIZE = 192  # principal components kept of each teacher's features
MAY_HOLD_SCORE = 0.1  # an unknown sound may hold each label that the team scores higher

Stored = dict[str, Any]


@dataclass(frozen=True)
class ScoredBatch(Batch):
    """Scenes with the team's view of each as a whole."""

    logits: Tensor  # [examples, labels]
    embeddings: Tensor  # [examples, features], with a mean square of 1


class Team:
    """The teachers, trained. Their vote is the mean of their logits."""

    def __init__(self, run: Path, preset: Preset, corpus: Corpus, progress: Progress) -> None:
        assert preset.teachers
        self.preset, self.settings, self.progress = preset, preset.teachers, progress
        self.corpus = corpus.with_unknown_sounds({})
        identity = key(corpus.fingerprint, self.settings.model_dump(exclude={"share"}))
        self.folder = run / "teachers" / identity
        self._scenes = [self._scored_scenes(n) for n in range(self.settings.scored_epochs)]
        self._valid = self._scored_scenes("valid")
        if not (self.folder / "scores.pt").exists():
            _save(self._vote(), self.folder / "scores.pt")
        self._scores = _load(self.folder / "scores.pt")

    @property
    def may_hold(self) -> dict[str, tuple[str, ...]]:
        """For each unknown sound's name, the labels that the team cannot rule out."""
        return self._scores["may_hold"]

    @property
    def embedding_size(self) -> int:
        return self._scores["embeddings"].shape[-1]

    def draw(self, random: np.random.Generator) -> ScoredBatch:
        epoch, number = (int(random.integers(size)) for size in self._scores["logits"].shape[:2])
        view = {part: self._scores[part][epoch, number] for part in ("logits", "embeddings")}
        return ScoredBatch(**vars(self._batch(self._scenes[epoch], number)), **view)

    def valid_batches(self) -> list[Batch]:
        return [self._batch(self._valid, number) for number in range(len(self._valid["roots"]))]

    def report(self, student_logits: Tensor) -> str:
        """Sets each teacher, the team and the small network side by side on `valid_batches`."""
        targets, labels = self._valid["targets"].flatten(0, 1), self.corpus.labels
        alerts = [n for n, label in enumerate(labels) if label in self.preset.roles.alerts]
        lines = ["Mean average precision on validation scenes, of all labels and of the alerts:"]
        for name, logits in (self._scores["valid"] | {"ours, taught": student_logits}).items():
            precisions = _average_precisions(logits, targets)
            of_alerts = [precisions[n] for n in alerts if n in precisions] or [np.nan]
            lines.append(f"{name}: {np.mean([*precisions.values()]):.3f}, {np.mean(of_alerts):.3f}")
        return "\n".join(lines)

    @cached_property
    def own(self) -> Network:
        """Our network, trained on the labelled clips with no teacher."""
        epochs, seed = self.settings.own_epochs, self.preset.training.seed
        labelled = [one for one in self.corpus.pieces if one.may_hold is None]
        corpus = replace(self.corpus, pieces=labelled)
        alone = {"training": {"epochs": epochs, "final_epochs": 0}, "teachers": None}
        preset = self.preset.changed(alone, "own_epochs")
        recipe = SceneRecipe(self.folder / "own", preset, corpus, self.progress)
        train_until(epochs, recipe, seed + 2, self.progress)
        return recipe.network.eval()

    def _own_logits(self, mel: Tensor) -> Tensor:
        """[scenes, labels], at the last stride, whose window is the whole scene."""
        network, bfloat16 = self.own, self.preset.training.bfloat16
        inputs = network.normalise(mel.to(network.device))[:, self.preset.network.context_frames :]
        with torch.no_grad(), torch.autocast(network.device.type, torch.bfloat16, enabled=bfloat16):
            logits = network.classify(network.embed(network.hidden(inputs).float()))
        return logits[:, -1].float().cpu()

    @cached_property
    def _resnet(self) -> ResNetRecipe:
        epochs, seed = self.settings.resnet_epochs, self.preset.training.seed
        torch.manual_seed(seed)
        recipe = ResNetRecipe(self.folder / "resnet.pt", self.preset, self.corpus, epochs)
        train_until(epochs, recipe, seed + 1, self.progress)  # on other scenes than the student
        return recipe

    @cached_property
    def _whisper(self) -> Whisper:
        whisper = Whisper(
            self.settings.whisper, self.settings.whisper_layers, self.preset.front_end
        )
        if self.preset.training.bfloat16:
            whisper.encoder.bfloat16()
        return whisper.to(self._resnet.device)

    def _hear(self, mel: Tensor) -> Stored:
        features, logits = self._resnet.hear(mel)
        scene = mel[:, self.preset.network.context_frames :].to(self._resnet.device)
        whisper = self._whisper(scene).cpu()
        return {"resnet": features.half(), "resnet_logits": logits, "whisper": whisper.half()}

    def _scored_scenes(self, number: int | str) -> Stored:
        """Each part is [batches, examples, ...]."""
        file, settings = self.folder / f"scenes-{number}.pt", self.preset.training
        if file.exists():
            return _load(file)
        pieces, count = self.corpus.pieces, settings.batches_per_epoch
        if number == "valid":
            chosen = [one for one in pieces if one.valid or one.label == BACKGROUND]
            count = min(count, VALID_BATCHES)
        else:
            chosen = [one for one in pieces if not one.valid]
        random = np.random.default_rng(int(key(settings.seed, number), 16))
        scenes, found = Scenes(self.corpus, chosen, self.preset, random), []
        for _ in range(count):
            batch = scenes.batch(settings.batch_size)
            mel = torch.as_tensor(batch.mel)
            marks = {
                "roots": mel.sqrt().sqrt().half(),  # mel power itself would not fit in 16 bits
                "heard": torch.as_tensor(batch.heard).bool(),
                "unsure": torch.as_tensor(batch.unsure).bool(),
                "before": torch.as_tensor(batch.before),
                "announced": torch.as_tensor(batch.announced),
                "targets": scene_targets(batch),
            }
            found.append(marks | self._hear(mel))
        _save({part: torch.stack([one[part] for one in found]) for part in found[0]}, file)
        self.progress.console.print(f"The teachers have scored {file.stem}")
        return _load(file)

    def _batch(self, stored: Stored, number: int) -> Batch:
        heard, unsure = (stored[part][number].float() for part in ("heard", "unsure"))
        before, announced = (stored[part][number].numpy() for part in ("before", "announced"))
        arrays = _mel(stored["roots"][number]).numpy(), heard.numpy(), unsure.numpy(), before
        return Batch(*arrays, self.preset.label_strides, announced, [""] * len(heard))

    def _vote(self) -> Stored:
        train, valid = self._joined(self._scenes), self._joined([self._valid])
        epochs, examples = self.settings.whisper_epochs, (train["whisper"], train["targets"])
        head = WhisperHeadRecipe(self.folder / "whisper.pt", self.preset, examples, epochs)
        train_until(epochs, head, self.preset.training.seed, self.progress)

        def mean_logits(heard: Stored) -> Tensor:
            return (heard["resnet_logits"] + head.logits(heard["whisper"]) + heard["own"]) / 3

        fitted = calibration.fit(mean_logits(valid), valid["targets"], "sigmoid")

        def vote(heard: Stored) -> Tensor:
            return mean_logits(heard) * fitted["scale"] + fitted["shift"]

        may_hold, labels = {}, self.corpus.labels[:-1]
        for piece in self.corpus.pieces:
            if piece.may_hold is not None:
                mel = self._windows(piece)
                scores = vote(self._hear(mel) | {"own": self._own_logits(mel)}).amax(0).sigmoid()
                likely = zip(labels, scores > MAY_HOLD_SCORE, strict=False)
                may_hold[piece.name] = tuple(label for label, may in likely if may)
        embeddings = torch.cat([_components(train[part]) for part in ("whisper", "resnet")], 1)
        shape = len(self._scenes), self.preset.training.batches_per_epoch, -1
        return {
            "logits": vote(train).unflatten(0, shape),
            "embeddings": embeddings.unflatten(0, shape),
            "may_hold": may_hold,
            "valid": {
                "ResNet": valid["resnet_logits"],
                "Whisper": head.logits(valid["whisper"]),
                "ours, before teaching": valid["own"],
                "team": vote(valid),
            },
        }

    def _joined(self, epochs: list[Stored]) -> Stored:
        """What each teacher found in the scored scenes, as [scenes, ...]."""
        parts = ("whisper", "resnet", "resnet_logits", "targets")
        found = {part: torch.cat([one[part] for one in epochs]).flatten(0, 1) for part in parts}
        own = [self._own_logits(_mel(roots)) for one in epochs for roots in one["roots"]]
        return found | {"own": torch.cat(own)}

    def _windows(self, piece: Piece) -> Tensor:
        """Scenes that hold the piece alone, and between them all of it."""
        context = self.preset.network.context_frames
        frames = self.preset.scene_strides * self.preset.network.stride_frames
        mel = piece.variant(0)
        mel = np.pad(mel, ((context + 2, max(0, frames - 2 - len(mel))), (0, 0)))
        ends = np.linspace(context + frames, len(mel), -(-(len(mel) - context) // frames))
        windows = [mel[end - context - frames : end] for end in ends.astype(int)]
        return torch.as_tensor(np.stack(windows))


def _mel(roots: Tensor) -> Tensor:
    return roots.float().square().square()


def _components(features: Tensor) -> Tensor:
    """The main directions of the features. The weaker ones are turned up, half way to equal."""
    features = features.float()
    features = features.sub_(features.mean(0)).div_(features.std(0) + 1e-3)
    _, strengths, directions = torch.svd_lowrank(features, min(EMBEDDING_SIZE, len(features)))
    components = features @ (directions / strengths.sqrt())
    return components / components.square().mean().sqrt()


def _average_precisions(logits: Tensor, targets: Tensor) -> dict[int, float]:
    """Of each label that sounds in some scene, but for the background."""
    return {
        label: average_precision_score(
            column == 1, logits[:, label], sample_weight=column != UNSURE
        )
        for label, column in enumerate(targets.T[:-1])
        if (column == 1).any()
    }


def _save(content: Stored, file: Path) -> None:
    with atomic_write(file) as output:
        torch.save(content, output)


def _load(file: Path) -> Stored:
    return torch.load(file, weights_only=True, mmap=True)
