"""The one training loop. A recipe gives it batches and a loss."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import Progress
from torch import Tensor

from ..common.errors import MclnnError

SAVE_SECONDS = 30  # an epoch can take less time than saving it
WARM_UP_SHARE, DECAY_SHARE = 0.03, 0.7

Batch = TypeVar("Batch")
Weights = dict[str, Tensor]


@dataclass
class RunState:
    """Where a run stands. With the weights, this is all that resuming it takes."""

    clips: str = ""  # a fingerprint of what it learns from, if that is known
    epoch: int = 0  # how many are done
    history: list[dict[str, float]] = field(default_factory=list)  # each epoch's figures
    optimisers: list[dict[str, Any]] = field(default_factory=list)
    # On scenes:
    calibration: dict[str, float] = field(default_factory=dict)
    mistakes: dict[str, float] = field(default_factory=dict)  # by a piece's name, from 0 to 1
    projection: Weights = field(default_factory=dict)  # from the embedding to the teachers'
    # On segments:
    kept: Weights | None = None  # the running mean of the weights
    best: Weights | None = None  # that mean, at the best epoch

    @classmethod
    def from_checkpoint(cls, stored: dict[str, Any]) -> Self:
        values = dict(stored)
        if "optimiser" in values:  # a run on segments, up to version 2
            values["optimisers"] = [values.pop("optimiser")]
            del values["clips"]  # it was made from names that the cache no longer gives
        return cls(**values)


class Recipe(ABC, Generic[Batch]):
    """What to learn from, and how."""

    title = "Training"
    state: RunState
    optimisers: list[torch.optim.Optimizer]

    @abstractmethod
    def batches(self, random: Generator) -> Iterator[Batch]:
        """Those of the epoch `state.epoch`."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def save(self) -> None:
        """Stores the weights and `state`."""

    def step(self) -> None:
        """Uses the gradients, and clears them."""
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()

    def end_epoch(self) -> dict[str, float]:
        """Gives the figures of a validation, if there is one."""
        return {}

    @property
    def out_of_patience(self) -> bool:
        return False

    def restore_optimisers(self) -> None:
        for optimiser, saved in zip(self.optimisers, self.state.optimisers, strict=False):
            optimiser.load_state_dict(saved)

    def schedule(
        self, peak_rate: float, first_epoch: int, epochs: int, steps: int
    ) -> Iterator[int]:
        """Counts an epoch's steps, and sets the learning rate of each.

        Over `epochs` from `first_epoch`, it goes up quickly, stays level, then falls to zero.
        """
        for step in range(steps):
            done = (self.state.epoch - first_epoch + (step + 0.5) / steps) / epochs
            rate = peak_rate * min(done / WARM_UP_SHARE, 1, (1 - done) / DECAY_SHARE)
            for optimiser in self.optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = rate
            yield step


def train_until(last_epoch: int, recipe: Recipe[Any], seed: int, progress: Progress) -> None:
    state, saved = recipe.state, -math.inf
    task = progress.add_task(recipe.title, total=last_epoch, completed=state.epoch)
    while state.epoch < last_epoch and not recipe.out_of_patience:
        # Seeding each epoch makes a resumed run equal to an unbroken one.
        random = np.random.default_rng([seed, state.epoch])
        torch.manual_seed(random.integers(1 << 31))
        began = time.process_time()
        losses = [_learn(recipe, batch) for batch in recipe.batches(random)]
        record = {"loss": float(np.mean(losses)), "seconds": time.process_time() - began}
        state.epoch += 1
        state.history.append(record)
        record |= recipe.end_epoch()
        ends = state.epoch == last_epoch or recipe.out_of_patience
        if ends or time.monotonic() - saved > SAVE_SECONDS:
            state.optimisers = [optimiser.state_dict() for optimiser in recipe.optimisers]
            recipe.save()
            saved = time.monotonic()
        report = f"epoch {state.epoch}: loss {record['loss']:.3f}"
        if "valid_accuracy" in record:
            report += f", validation accuracy {record['valid_accuracy']:.1%}"
        progress.console.print(report)
        progress.advance(task)
    progress.remove_task(task)


def _learn(recipe: Recipe[Batch], batch: Batch) -> float:
    loss = recipe.loss(batch)
    if not loss.isfinite():
        raise MclnnError("training diverged; lower learning_rate in the preset")
    loss.backward()
    recipe.step()
    return loss.item()
