"""Puts a head for taught sounds on a model's graph, and takes it off again."""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..model.frontend import Floats
from .graph import Builder
from .lessons import Memory, store
from .modelfile import Model

PREFIX = "taught_"
BUILT_IN_SCORES = "built_in_scores"
TINY = 1e-6


class Sound(NamedTuple):
    label: str
    threshold: float
    replaces: list[str]  # the built-in labels that give way while it is heard


@dataclass(frozen=True)
class Head:
    """A softmax over the embedding's direction. Class 0 is "none of the taught sounds"."""

    sounds: list[Sound]
    weights: Floats  # [features, 1 + sounds]
    bias: Floats


def directions(embeddings: Floats) -> Floats:
    """What the head works on. Length says little but how much of the window a sound fills."""
    return embeddings / np.maximum(np.linalg.norm(embeddings, axis=-1, keepdims=True), TINY)


def _edited(model: Model, old: str, new: str, **changes: object) -> Model:
    """A copy with a changed description, in which the value `old` is called `new`."""
    proto = copy.deepcopy(model.proto)
    description = model.description.model_copy(update=changes)
    for node in proto.graph.node:
        if node.output == [old]:
            node.output[0] = new
    proto.graph.output[0].type.tensor_type.shape.dim[-1].dim_value = len(description.labels)
    return Model(model.name, description, proto)


def without_head(model: Model) -> Model:
    """The model as it was exported. It shares no graph with `model`."""
    description = model.description
    labels = [label for label in description.labels if label not in description.added]
    thresholds = {label: description.thresholds[label] for label in labels}
    changes = {"labels": labels, "thresholds": thresholds, "taught": {}, "added": []}
    base = _edited(model, BUILT_IN_SCORES, "scores", **changes)
    graph = base.proto.graph
    for items in (graph.node, graph.initializer):
        while items[-1].name.startswith(PREFIX):
            items.pop()
    if base.proto.training_info:
        del base.proto.training_info[0].initialization.initializer[3:]
    return base


def with_head(base: Model, head: Head, memory: Memory) -> Model:
    built_in = base.description.labels
    added = [sound.label for sound in head.sounds if sound.label not in built_in]
    labels = built_in + added
    thresholds = {sound.label: sound.threshold for sound in head.sounds}
    model = _edited(
        base,
        "scores",
        BUILT_IN_SCORES,
        labels=labels,
        thresholds=thresholds | base.description.thresholds,
        taught={sound.label: sound.replaces for sound in head.sounds},
        added=added,
    )
    # Each class keeps the built-in scores that it does not replace, and gives its own label 1.
    # The scores are the mean of those outcomes under the softmax.
    keeps = np.ones((1 + len(head.sounds), len(labels)), np.float32)
    gives = np.zeros_like(keeps)
    for row, sound in enumerate(head.sounds, 1):
        keeps[row, [labels.index(label) for label in (sound.label, *sound.replaces)]] = 0
        gives[row, labels.index(sound.label)] = 1
    op = Builder(model.proto.graph, PREFIX).op
    length = op("Max", op("ReduceL2", "embedding", [2]), TINY)
    logits = op("Add", op("Div", op("MatMul", "embedding", head.weights), length), head.bias)
    shares = op("Softmax", logits)
    widened = op("MatMul", BUILT_IN_SCORES, np.eye(len(built_in), len(labels)))
    op("Add", op("Mul", widened, op("MatMul", shares, keeps)), op("MatMul", shares, gives))
    model.proto.graph.node[-1].output[0] = "scores"
    store(model.proto, memory)
    return model
