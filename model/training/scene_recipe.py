"""Training on scenes: learn, calibrate on the validation clips, then learn from those too.

RUN/last.pt       where the run stands, for resuming
RUN/validated.pt  the model before it saw the validation clips (only with `final_epochs`)
RUN/best.pt       the finished model
"""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import Progress
from torch import Tensor

from ..network.architecture import BACKGROUND
from ..network.network import Network
from ..presets.preset import Preset
from . import calibration
from .checkpoint import Checkpoint
from .corpus import Corpus, Piece
from .loop import Recipe, RunState, train_until
from .objective import embed, loss, predict
from .optimiser import optimisers
from .resume import resumed
from .scenes import Batch, Scenes

VALID_BATCHES = 60
KNOWN_SOUNDS = 2_000  # each takes half a byte a feature in the exported file
KNOWN_SURPLUS = 3  # this many times more are drawn, so that brief sounds get their share too
REPORTS = 8  # how often a run reports its validation accuracy
MISTAKE_MEMORY = 0.6  # the share of a piece's past mistakes that outlasts its next scene


@torch.no_grad()
def piece_scores(network: Network, piece: Piece) -> torch.Tensor:
    """[strides, labels] for an unchanged piece, and for some silence after it."""
    mel = np.pad(piece.variant(0), ((0, network.architecture.segment_frames // 2), (0, 0)))
    return network.scores(torch.as_tensor(mel, device=network.device)[None])[0]


def clip_accuracy(network: Network, pieces: list[Piece], labels: list[str]) -> float:
    """The share of pieces whose vote (eq. 7) is their label."""
    votes = (piece_scores(network, piece)[:, :-1].sum(0).argmax() for piece in pieces)
    return sum(labels[vote] == one.label for vote, one in zip(votes, pieces, strict=True)) / len(
        pieces
    )


class SceneRecipe(Recipe[Batch]):
    """One run of training on scenes, which a folder holds so that it can be resumed."""

    def __init__(self, folder: Path, preset: Preset, corpus: Corpus, progress: Progress) -> None:
        self.folder, self.preset, self.corpus, self.progress = folder, preset, corpus, progress
        preset.events.check(corpus.labels)
        stored = resumed(folder, preset, corpus.labels, self._identity, progress)
        self.checkpoint = stored or self._fresh()
        self.state = self.checkpoint.training
        self.network = self.checkpoint.network.to("cuda" if torch.cuda.is_available() else "cpu")
        self.optimisers = self._new_optimisers()
        self.restore_optimisers()
        self.valid = [one for one in corpus.pieces if one.valid and one.label != BACKGROUND]
        self._alerts = torch.as_tensor(np.isin(corpus.labels, preset.roles.alerts))

    @property
    def _identity(self) -> str:
        """What must be the same, besides the preset, for a run to be resumed."""
        return self.corpus.fingerprint

    def _new_optimisers(self) -> list[torch.optim.Optimizer]:
        settings = self.preset.training
        return optimisers(self.network, settings.learning_rate, settings.weight_decay)

    def _fresh(self) -> Checkpoint:
        torch.manual_seed(self.preset.training.seed)
        checkpoint = Checkpoint.untrained(self.preset, self.corpus.labels)
        torch.nn.init.constant_(checkpoint.network.output.bias, -math.log(len(self.corpus.labels)))
        checkpoint.training = RunState(self._identity)
        return checkpoint

    def complete(self) -> Path:
        settings, best = self.preset.training, self.folder / "best.pt"
        train_until(settings.epochs, self, settings.seed, self.progress)
        if self.state.epoch == settings.epochs or not self.state.calibration:
            self._end_validation()
            if settings.final_epochs:
                self._finish(self._pieces(validation_too=False), self.folder / "validated.pt")
        train_until(settings.epochs + settings.final_epochs, self, settings.seed, self.progress)
        self._finish(self._pieces(validation_too=settings.final_epochs > 0), best)
        return best

    def _pieces(self, *, validation_too: bool) -> list[Piece]:
        return [piece for piece in self.corpus.pieces if validation_too or not piece.valid]

    def batches(self, random: Generator) -> Iterator[Batch]:
        settings = self.preset.training
        final = self.state.epoch >= settings.epochs
        first, epochs = (settings.epochs, settings.final_epochs) if final else (0, settings.epochs)
        pieces = self._pieces(validation_too=final)
        scenes = Scenes(self.corpus, pieces, self.preset, random, self.state.mistakes)
        for _ in self.schedule(settings.learning_rate, first, epochs, settings.batches_per_epoch):
            yield self._batch(scenes, random)

    def _batch(self, scenes: Scenes, random: Generator) -> Batch:
        return scenes.batch(self.preset.training.batch_size)

    def loss(self, batch: Batch) -> Tensor:
        network = self.network.train()
        logits, targets = predict(network, batch, bfloat16=self.preset.training.bfloat16)
        self._note_mistakes(batch, network.probabilities(logits.detach()).cpu(), targets.cpu())
        return loss(logits, targets, self.preset.network.output)

    def _note_mistakes(self, batch: Batch, scores: Tensor, targets: Tensor) -> None:
        """Remembers the pieces that raise false alerts, which are then drawn more often."""
        false_alerts = (scores[:, -1] * (targets[:, -1] == 0) * self._alerts).amax(1)
        for name, score in zip(batch.pieces, false_alerts.tolist(), strict=True):
            past = MISTAKE_MEMORY * self.state.mistakes.get(name, 0)
            self.state.mistakes[name] = past + (1 - MISTAKE_MEMORY) * score

    def step(self) -> None:
        bfloat16 = self.preset.training.bfloat16
        with torch.autocast(self.network.device.type, torch.bfloat16, enabled=bfloat16):
            super().step()

    def end_epoch(self) -> dict[str, float]:
        epochs = self.preset.training.epochs
        left = epochs - self.state.epoch
        if not self.valid or left < 0 or left % math.ceil(epochs / REPORTS):
            return {}
        network, labels = self.network.eval(), self.corpus.labels
        return {"valid_accuracy": clip_accuracy(network, self.valid, labels)}

    def save(self) -> None:
        self.checkpoint.save(self.folder / "last.pt")

    def _end_validation(self) -> None:
        """The last use of the validation clips before they are learned from."""
        self.state.calibration = self._calibration()

    def _calibration(self) -> dict[str, float]:
        if not self.valid:
            return {"scale": 1.0, "shift": 0.0}
        noises = [piece for piece in self.corpus.pieces if piece.label == BACKGROUND]
        scenes = Scenes(self.corpus, self.valid + noises, self.preset, np.random.default_rng(0))
        settings = self.preset.training
        batches = (
            scenes.batch(settings.batch_size)
            for _ in range(min(VALID_BATCHES, settings.batches_per_epoch))
        )
        with torch.no_grad():
            pairs = [predict(self.network.eval(), batch) for batch in batches]
        logits, targets = (torch.cat(part).flatten(0, 1) for part in zip(*pairs, strict=True))
        return calibration.fit(logits, targets, self.preset.network.output)

    def _finish(self, pieces: list[Piece], path: Path) -> None:
        finished = calibration.calibrated(self.checkpoint, **self.state.calibration)
        finished.known = self._known_sounds(pieces, KNOWN_SOUNDS)
        finished = finished.without(self.preset.data.unannounced)
        finished.training = RunState(epoch=self.state.epoch, history=self.state.history)
        finished.save(path)

    def _known_sounds(self, pieces: list[Piece], count: int) -> dict[str, Tensor]:
        """Embeddings of what the network knows, which a taught sound must be told from."""
        random, settings = np.random.default_rng(0), self.preset.training
        scenes = Scenes(self.corpus, pieces, self.preset, random)
        embeddings, found = [], []
        # A moment that holds a sound through talk is known as that sound.
        backdrop = np.isin(self.corpus.labels, self.preset.roles.backdrop)
        precedence = torch.as_tensor(1 + scenes.announced * (2 - backdrop)).to(self.network.device)
        batches = min(count // settings.batch_size + 1, settings.batches_per_epoch)
        for _ in range(KNOWN_SURPLUS * batches):
            with torch.no_grad():
                every, targets = embed(self.network.eval(), scenes.batch(settings.batch_size))
            moments = range(len(every)), random.integers(every.shape[1], size=len(every))
            sounded = (targets[moments] == 1) * precedence
            embeddings.append(every[moments][sounded.any(1)])  # not where nothing is sure
            found.append(sounded.argmax(1)[sounded.any(1)])
        labels = torch.cat(found).cpu()
        kept = self._in_turns(labels.tolist())[:count]
        return {"embeddings": torch.cat(embeddings).cpu()[kept], "labels": labels[kept]}

    def _in_turns(self, labels: list[int]) -> list[int]:
        """The places in `labels`, ordered so that each label comes as often as its weight says."""
        weights = self.preset.data.label_weights
        seen: Counter[int] = Counter()
        turns = []
        for label in labels:
            seen[label] += 1
            turns.append(seen[label] / weights.get(self.corpus.labels[label], 1))
        return np.argsort(turns, kind="stable").tolist()
