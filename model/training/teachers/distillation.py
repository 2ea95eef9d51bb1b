"""Training on scenes, where the teachers' scores and features are learned beside the labels."""

from pathlib import Path

import torch
from numpy.random import Generator
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn import functional

from ...presets.preset import Preset
from ..checkpoint import Checkpoint
from ..corpus import Corpus
from ..objective import embed, loss, predict
from ..scene_recipe import SceneRecipe
from ..scenes import Batch, Scenes
from .team import ScoredBatch, Team

TEMPERATURE = 2.0  # softens the scores, so that the order of the unlikely labels is learned too
LABEL_WEIGHT, SCORE_WEIGHT, EMBEDDING_WEIGHT = 0.5, 2.0, 4.0  # in the loss of a scored batch


class Distillation(SceneRecipe):
    """Goes on from the team's own network, and mixes the scored batches among the new ones."""

    def __init__(self, folder: Path, preset: Preset, corpus: Corpus, progress: Progress) -> None:
        self.team = Team(folder, preset, corpus, progress)
        super().__init__(folder, preset, corpus.with_unknown_sounds(self.team.may_hold), progress)

    def _fresh(self) -> Checkpoint:
        weights = self.team.own.state_dict()  # first, since loading it draws random numbers
        checkpoint = super()._fresh()
        checkpoint.network.load_state_dict(weights)
        return checkpoint

    def _new_optimisers(self) -> list[torch.optim.Optimizer]:
        # The teachers' embedding must be a linear function of the network's own.
        self.projection = nn.Linear(self.network.output.in_features, self.team.embedding_size)
        if self.state.projection:
            self.projection.load_state_dict(self.state.projection)
        self.state.projection = self.projection.to(self.network.device).state_dict()
        return [
            *super()._new_optimisers(),
            torch.optim.AdamW(self.projection.parameters(), fused=True),
        ]

    def _batch(self, scenes: Scenes, random: Generator) -> Batch:
        scored = random.random() < self.team.settings.share
        return self.team.draw(random) if scored else super()._batch(scenes, random)

    def loss(self, batch: Batch) -> Tensor:
        if not isinstance(batch, ScoredBatch):
            return super().loss(batch)
        network, device = self.network.train(), self.network.device
        embeddings, targets = embed(network, batch, bfloat16=self.preset.training.bfloat16)
        logits = network.classify(embeddings)
        # Only the last stride's window is the whole scene, which is what the teachers heard.
        theirs = (batch.logits.to(device) / TEMPERATURE).sigmoid()
        ours = logits[:, -1] / TEMPERATURE
        # Less the teachers' own entropy, so that perfect agreement costs nothing.
        of_scores = functional.binary_cross_entropy_with_logits(ours, theirs)
        of_scores = (of_scores - functional.binary_cross_entropy(theirs, theirs)) * ours.shape[1]
        projected = self.projection(embeddings[:, -1])
        of_embeddings = functional.mse_loss(projected, batch.embeddings.to(device))
        return (
            LABEL_WEIGHT * loss(logits, targets, "sigmoid")
            + SCORE_WEIGHT * of_scores
            + EMBEDDING_WEIGHT * of_embeddings
        )

    @torch.no_grad()
    def _end_validation(self) -> None:
        super()._end_validation()
        network = self.network.eval()
        logits = [predict(network, batch)[0][:, -1] for batch in self.team.valid_batches()]
        self.progress.console.print(self.team.report(torch.cat(logits).cpu()))
