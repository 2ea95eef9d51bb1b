"""Training on scenes: learn, calibrate on the validation clips, then learn from those too.

RUN/last.pt       where the run stands, for resuming
RUN/validated.pt  the model before it saw the validation clips (only with `final_epochs`)
RUN/best.pt       the finished model
"""

import math
import time
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from ..common.errors import MclnnError
from ..network.architecture import BACKGROUND
from ..network.network import Network
from ..presets.preset import Preset
from . import calibration
from .checkpoint import Checkpoint
from .corpus import Corpus, Piece
from .objective import embed, loss, predict
from .optimiser import optimisers
from .resume import resumed
from .scenes import Batch, Scenes

WARM_UP_SHARE, DECAY_SHARE = 0.03, 0.7
VALID_BATCHES = 60
KNOWN_SOUNDS = 1_800  # each takes a byte a feature in the exported file
REPORTS = 8  # how often a run reports its validation accuracy


def learning_rate_factor(done: float) -> float:
    """Up quickly, level, then straight down to zero as `done` goes from 0 to 1."""
    return min(done / WARM_UP_SHARE, 1, (1 - done) / DECAY_SHARE)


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


class Run:
    """One run of training, which a folder holds so that it can be resumed."""

    def __init__(self, folder: Path, preset: Preset, corpus: Corpus, progress: Progress) -> None:
        self.folder, self.preset, self.corpus, self.progress = folder, preset, corpus, progress
        preset.events.check(corpus.labels)
        self.checkpoint = resumed(folder, preset, self._identity, progress) or self._fresh()
        self.state = self.checkpoint.training
        self.network = self.checkpoint.network.to("cuda" if torch.cuda.is_available() else "cpu")
        self.optimisers = self._new_optimisers()
        for optimiser, saved in zip(self.optimisers, self.state["optimisers"], strict=False):
            optimiser.load_state_dict(saved)
        self.valid = [one for one in corpus.pieces if one.valid and one.label != BACKGROUND]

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
        checkpoint.training = {"epoch": 0, "optimisers": [], "clips": self._identity}
        return checkpoint

    def complete(self) -> Path:
        settings, pieces, best = self.preset.training, self.corpus.pieces, self.folder / "best.pt"
        training = [piece for piece in pieces if not piece.valid]
        self._train(training, 0, settings.epochs)
        if self.state["epoch"] == settings.epochs:
            self.state["calibration"] = self._calibration()
            self._finish(training, self.folder / "validated.pt" if settings.final_epochs else best)
        if settings.final_epochs:
            self._train(pieces, settings.epochs, settings.final_epochs)
            self._finish(pieces, best)
        return best

    def _finish(self, pieces: list[Piece], path: Path) -> None:
        finished = calibration.calibrated(self.checkpoint, **self.state["calibration"])
        finished.known = self._known_sounds(pieces, KNOWN_SOUNDS)
        finished = finished.without(self.preset.data.unannounced)
        finished.training = {key: self.state[key] for key in ("history", "epoch")}
        finished.save(path)

    def _known_sounds(self, pieces: list[Piece], count: int) -> dict[str, torch.Tensor]:
        """Embeddings of what the network knows, which a taught sound must be told from."""
        random, settings = np.random.default_rng(0), self.preset.training
        scenes = Scenes(self.corpus, pieces, self.preset, random)
        embeddings, labels = [], []
        # A moment that holds a sound through talk is known as that sound.
        backdrop = np.isin(self.corpus.labels, self.preset.roles.backdrop)
        precedence = torch.as_tensor(1 + scenes.announced * (2 - backdrop)).to(self.network.device)
        for _ in range(min(count // settings.batch_size + 1, settings.batches_per_epoch)):
            with torch.no_grad():
                every, targets = embed(self.network.eval(), scenes.batch(settings.batch_size))
            moments = range(len(every)), random.integers(every.shape[1], size=len(every))
            embeddings.append(every[moments])
            labels.append(((targets[moments] == 1) * precedence).argmax(1))
        return {
            "embeddings": torch.cat(embeddings)[:count].cpu(),
            "labels": torch.cat(labels)[:count].cpu(),
        }

    def _train(self, pieces: list[Piece], first: int, epochs: int) -> None:
        settings, batches = self.preset.training, self.preset.training.batches_per_epoch
        done = max(0, self.state["epoch"] - first) * batches
        task = self.progress.add_task("Training", total=epochs * batches, completed=done)
        for epoch in range(self.state["epoch"], first + epochs):
            # Seeding each epoch makes a resumed run equal to an unbroken one.
            random = np.random.default_rng([settings.seed, epoch])
            torch.manual_seed(random.integers(1 << 31))
            scenes = Scenes(self.corpus, pieces, self.preset, random)
            errors, began = [], time.process_time()
            for batch in range(batches):
                factor = learning_rate_factor((epoch - first + (batch + 0.5) / batches) / epochs)
                errors.append(self._step(scenes, settings.learning_rate * factor))
                self.progress.advance(task)
            self.state["epoch"] = epoch + 1
            self.state["optimisers"] = [optimiser.state_dict() for optimiser in self.optimisers]
            record = {"loss": float(np.mean(errors)), "seconds": time.process_time() - began}
            report = f"epoch {epoch + 1}: loss {record['loss']:.3f}"
            if not first and self.valid and (epochs - epoch - 1) % math.ceil(epochs / REPORTS) == 0:
                accuracy = clip_accuracy(self.network.eval(), self.valid, self.corpus.labels)
                report += f", {accuracy:.1%} of {len(self.valid)} validation clips right"
                record["valid_accuracy"] = accuracy
            self.state.setdefault("history", []).append(record)
            self.checkpoint.save(self.folder / "last.pt")
            self.progress.console.print(report)
        self.progress.remove_task(task)

    def _error(self, batch: Batch) -> torch.Tensor:
        predicted = predict(self.network.train(), batch, bfloat16=self.preset.training.bfloat16)
        return loss(*predicted, self.preset.network.output)

    def _step(self, scenes: Scenes, learning_rate: float) -> float:
        error = self._error(scenes.batch(self.preset.training.batch_size))
        bfloat16 = self.preset.training.bfloat16
        if not error.isfinite():
            raise MclnnError("training diverged; lower learning_rate in the preset")
        self.network.zero_grad()
        error.backward()
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate
            with torch.autocast(self.network.device.type, torch.bfloat16, enabled=bfloat16):
                optimiser.step()
        return error.item()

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
