"""A training run: learn, calibrate on the validation clips, then learn from those too.

RUN/last.pt       where the run stands, for resuming
RUN/validated.pt  the model before it saw the validation clips (only with `final_epochs`)
RUN/best.pt       the finished model
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress

from ..architecture import BACKGROUND
from ..checkpoint import Checkpoint
from ..errors import MclnnError, UsageError
from ..network import Network
from ..preset import Preset
from ..text import suggestion
from . import calibration
from .corpus import Corpus, Piece
from .objective import embed, loss, predict
from .optimiser import optimisers
from .scenes import Scenes

WARM_UP_SHARE, DECAY_SHARE = 0.03, 0.7
VALID_BATCHES = 60
KNOWN_SOUNDS = 2_400  # each takes a byte a feature in the exported file
REPORTS = 8  # how often a run reports its validation accuracy


def learning_rate_factor(done: float) -> float:
    """Up quickly, level, then straight down to zero as `done` goes from 0 to 1."""
    return min(done / WARM_UP_SHARE, 1, (1 - done) / DECAY_SHARE)


def clip_accuracy(network: Network, pieces: list[Piece], labels: list[str]) -> float:
    """The share of unchanged clips whose vote (eq. 7) is their label."""
    architecture, right = network.architecture, 0
    for piece in pieces:
        mel = np.pad(piece.variant(0), ((0, architecture.segment_frames // 2), (0, 0)))
        with torch.no_grad():
            scores = network.scores(torch.as_tensor(mel, device=network.output.weight.device)[None])
        right += labels[int(scores[0, :, :-1].sum(0).argmax())] == piece.label
    return right / len(pieces)


class Run:
    def __init__(self, folder: Path, preset: Preset, corpus: Corpus, progress: Progress) -> None:
        self.folder, self.preset, self.corpus, self.progress = folder, preset, corpus, progress
        if unknown := sorted(set(preset.events.thresholds) - set(corpus.labels)):
            advice = suggestion(unknown[0], corpus.labels)
            raise UsageError(f"the preset has a threshold for '{unknown[0]}', no label; {advice}")
        self.checkpoint = self._resumed() if (folder / "last.pt").exists() else self._fresh()
        self.state = self.checkpoint.training
        self.network = self.checkpoint.network.to("cuda" if torch.cuda.is_available() else "cpu")
        settings = preset.training
        self.optimisers = optimisers(self.network, settings.learning_rate, settings.weight_decay)
        for optimiser, saved in zip(self.optimisers, self.state["optimisers"], strict=False):
            optimiser.load_state_dict(saved)
        self.valid = [one for one in corpus.pieces if one.valid and one.label != BACKGROUND]

    def _fresh(self) -> Checkpoint:
        torch.manual_seed(self.preset.training.seed)
        checkpoint = Checkpoint.untrained(self.preset, self.corpus.labels)
        torch.nn.init.constant_(checkpoint.network.output.bias, -math.log(len(self.corpus.labels)))
        checkpoint.training = {"epoch": 0, "optimisers": [], "clips": self.corpus.fingerprint}
        return checkpoint

    def _resumed(self) -> Checkpoint:
        checkpoint = Checkpoint.load(self.folder / "last.pt")
        free: dict[str, Any] = {"training": {"epochs", "final_epochs"}, "events": True}
        before, now = (one.model_dump(exclude=free) for one in (checkpoint.preset, self.preset))
        if before != now or checkpoint.training.get("clips") != self.corpus.fingerprint:
            raise UsageError(
                f"{self.folder} holds a run with other clips or settings; give -o a new folder"
            )
        checkpoint.preset = self.preset
        self.progress.console.print(f"Resuming after epoch {checkpoint.training['epoch']}")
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
        finished.known = self._known_sounds(pieces)
        finished.save(path)

    def _known_sounds(self, pieces: list[Piece]) -> dict[str, torch.Tensor]:
        """Embeddings of what the network knows, which a taught sound must be told from."""
        random, settings = np.random.default_rng(0), self.preset.training
        scenes = Scenes(self.corpus, pieces, self.preset, random)
        embeddings, labels = [], []
        for _ in range(min(KNOWN_SOUNDS // settings.batch_size + 1, settings.batches_per_epoch)):
            with torch.no_grad():
                every, targets = embed(self.network.eval(), scenes.batch(settings.batch_size))
            moments = range(len(every)), random.integers(every.shape[1], size=len(every))
            embeddings.append(every[moments])
            labels.append(targets[moments].argmax(1))
        return {
            "embeddings": torch.cat(embeddings)[:KNOWN_SOUNDS].cpu(),
            "labels": torch.cat(labels)[:KNOWN_SOUNDS].cpu(),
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
            errors = []
            for batch in range(batches):
                factor = learning_rate_factor((epoch - first + (batch + 0.5) / batches) / epochs)
                errors.append(self._step(scenes, settings.learning_rate * factor))
                self.progress.advance(task)
            self.state["epoch"] = epoch + 1
            self.state["optimisers"] = [optimiser.state_dict() for optimiser in self.optimisers]
            self.checkpoint.save(self.folder / "last.pt")
            report = f"epoch {epoch + 1}: loss {np.mean(errors):.3f}"
            if not first and self.valid and (epochs - epoch - 1) % math.ceil(epochs / REPORTS) == 0:
                accuracy = clip_accuracy(self.network.eval(), self.valid, self.corpus.labels)
                report += f", {accuracy:.1%} of {len(self.valid)} validation clips right"
            self.progress.console.print(report)
        self.progress.remove_task(task)

    def _step(self, scenes: Scenes, learning_rate: float) -> float:
        batch = scenes.batch(self.preset.training.batch_size)
        error = loss(*predict(self.network.train(), batch), self.preset.network.output)
        if not error.isfinite():
            raise MclnnError("training diverged; lower learning_rate in the preset")
        self.network.zero_grad()
        error.backward()
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate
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
