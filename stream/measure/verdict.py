"""What a newly trained model will do when it listens. mclnn-train ends with this."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from scipy.stats import binomtest

from ...export.convert import convert
from ...model.data.datasets import Clip
from ...model.evaluation.report import aligned, counted
from ...model.evaluation.results import Scorecard
from ...model.network.architecture import BACKGROUND
from ...model.training.checkpoint import Checkpoint
from ..settings import load_settings
from .hearing import TestedModel
from .scoring import score_clips

CONFIDENCE = 0.9
# Training pushes a new label down on the known sounds, so even a low mean score marks a clash.
CLASH_SCORE = 0.05
MOST_CLASHES = 4


@dataclass(frozen=True)
class TrainingVerdict:
    """How the `labels` that a model was trained on will do, under the default rules."""

    labels: list[str]
    card: Scorecard | None  # of the validation clips, if there are any
    clashes: dict[str, list[str]]  # for each label, the built-in sounds that may raise it

    def lines(self) -> Iterator[str]:
        if self.card and self.card.labels:
            yield "The validation clips, heard as mclnn-listen would hear them:"
            yield from aligned([self._row(self.card, label) for label in self.card.labels])
        if untested := [x for x in self.labels if not self.card or x not in self.card.labels]:
            yield f"Untested, with no validation clip: {', '.join(untested)}."
        if self.card and (seconds := self.card.background_seconds):
            false_alarms = counted(self.card.false_alarms) or "none"
            yield f"False alarms in {seconds:.0f} s of {BACKGROUND}: {false_alarms}."
        for label, others in self.clashes.items():
            yield f"'{label}' clashes with {', '.join(others)}: those sounds may raise it."
        if self.clashes:
            yield "To tell them apart, add clips of those sounds under their own labels."

    @staticmethod
    def _row(card: Scorecard, label: str) -> dict[str, str]:
        counts = card.labels[label]
        low, high = binomtest(counts.hits, counts.clips).proportion_ci(CONFIDENCE, "wilson")
        raised = Counter(x for clip in card.clips if clip.label == label for x in clip.events)
        del raised[label]
        return {
            "label": label,
            "named": f"{counts.hits} of {counts.clips}",
            "recall": f"{counts.recall:.0%}",
            "likely": f"{low:.0%} to {high:.0%}",
            "also named": counted(dict(raised.most_common(MOST_CLASHES))) or "-",
        }


def judge(checkpoint: Checkpoint, labels: set[str], validation: list[Clip]) -> TrainingVerdict:
    """The verdict on `labels`. The checkpoint must not have learned from `validation`."""
    model = TestedModel(convert(checkpoint), load_settings(None, {}))
    learned = sorted(labels & model.thresholds.keys())
    clips = [clip for clip in validation if clip.label in (*learned, BACKGROUND)]
    heard = model.hear([clip.path for clip in clips], set())
    card = score_clips("model", model, clips, heard) if clips else None
    return TrainingVerdict(learned, card, _clashes(checkpoint, learned))


@torch.no_grad()
def _clashes(checkpoint: Checkpoint, learned: list[str]) -> dict[str, list[str]]:
    """From the embeddings that a checkpoint keeps of the sounds that it knew before."""
    if not checkpoint.known:
        return {}
    scores = checkpoint.network.output(checkpoint.known["embeddings"]).sigmoid()
    means = {
        label: scores[checkpoint.known["labels"] == row].mean(0).tolist()  # NaN if it has none
        for row, label in enumerate(checkpoint.labels)
        if label not in (*learned, BACKGROUND)
    }
    clashes = {}
    for label in learned:
        column = checkpoint.labels.index(label)
        high = [(own[column], other) for other, own in means.items() if own[column] >= CLASH_SCORE]
        if high:
            clashes[label] = [other for _, other in sorted(high, reverse=True)[:MOST_CLASHES]]
    return clashes
