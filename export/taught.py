"""Puts a head for taught sounds on a model's graph, and takes it off again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import onnx

from ..model.audio.frontend import Floats
from .graph import Builder, model_from, proto_of
from .lessons import Memory, recall, store
from .modelfile import Model

PREFIX = "taught_"
BUILT_IN_SCORES = "built_in_scores"
TINY = 1e-8


class Sound(NamedTuple):
    """A taught label."""

    label: str
    threshold: float
    replaces: list[str]  # the built-in labels that give way while it is heard


class Veto(NamedTuple):
    """Holds one label back for the sounds on one side of a plane.

    The label's score is multiplied by sigmoid(-(direction @ weights + bias)).
    """

    label: str
    weights: Floats  # [features]
    bias: float


@dataclass(frozen=True)
class Head:
    """A softmax over the embedding's direction, and then the vetoes.

    The softmax's class 0 is "none of the taught sounds".
    """

    sounds: list[Sound]
    weights: Floats  # [features, 1 + sounds]
    bias: Floats  # [1 + sounds]
    vetoes: list[Veto]


def directions(embeddings: Floats) -> Floats:
    """What the head works on: the square roots of `embeddings` [..., features], at a length of 1.

    Roots keep a few strong features from outweighing the rest. The length is dropped because it
    mostly says how much of the pooled window a sound fills.
    """
    roots = np.sqrt(np.maximum(embeddings, TINY))
    return roots / np.linalg.norm(roots, axis=-1, keepdims=True)


def _rename_scores(graph: onnx.GraphProto, old: str, new: str, labels: int) -> None:
    for node in graph.node:
        if node.output == [old]:
            node.output[0] = new
    graph.output[0].type.tensor_type.shape.dim[-1].dim_value = labels


def without_head(model: Model) -> Model:
    """The model as it was exported."""
    description, proto = model.description, proto_of(model)
    labels = [label for label in description.labels if label not in description.added]
    thresholds = {label: description.thresholds[label] for label in labels}
    _rename_scores(proto.graph, BUILT_IN_SCORES, "scores", len(labels))
    for items in (proto.graph.node, proto.graph.initializer):
        while items[-1].name.startswith(PREFIX):
            items.pop()
    store(proto, Memory(recall(model).known))
    changes = {"labels": labels, "thresholds": thresholds, "taught": {}, "added": []}
    return model_from(proto, model.name, description.model_copy(update=changes))


def with_head(base: Model, head: Head, memory: Memory) -> Model:
    """`base`, which has no head, with this one and with the lessons that it was learned from."""
    built_in, proto = base.description.labels, proto_of(base)
    added = [sound.label for sound in head.sounds if sound.label not in built_in]
    labels = built_in + added
    _rename_scores(proto.graph, "scores", BUILT_IN_SCORES, len(labels))
    builder = Builder(proto.graph, PREFIX)
    roots = builder.op("Sqrt", builder.op("Max", "embedding", TINY))
    direction = builder.op("Div", roots, builder.op("ReduceL2", roots, [2]))
    scores = builder.op("MatMul", BUILT_IN_SCORES, np.eye(len(built_in), len(labels)))
    if head.sounds:
        scores = _with_sounds(builder, scores, direction, head, labels)
    if head.vetoes:
        scores = _with_vetoes(builder, scores, direction, head.vetoes, labels)
    proto.graph.node[-1].output[0] = "scores"
    store(proto, memory)
    taught: dict[str, set[str]] = {}
    for note in (lesson.note for lesson in memory.lessons):
        taught.setdefault(note.label, set()).update(note.replaces, *note.mistaken)
    thresholds = {sound.label: sound.threshold for sound in head.sounds}
    changes = {
        "labels": labels,
        "thresholds": thresholds | base.description.thresholds,
        "taught": {label: sorted(held_back & {*labels}) for label, held_back in taught.items()},
        "added": added,
    }
    return model_from(proto, base.name, base.description.model_copy(update=changes))


def _with_sounds(
    builder: Builder, scores: str, direction: str, head: Head, labels: list[str]
) -> str:
    """Each class keeps the scores that it does not replace, and gives its own label a score of 1.

    The new scores are the mean of those outcomes, weighted by the softmax.
    """
    keeps = np.ones((1 + len(head.sounds), len(labels)), np.float32)
    gives = np.zeros_like(keeps)
    for row, sound in enumerate(head.sounds, 1):
        keeps[row, [labels.index(label) for label in (sound.label, *sound.replaces)]] = 0
        gives[row, labels.index(sound.label)] = 1
    op = builder.op
    shares = op("Softmax", op("Add", op("MatMul", direction, head.weights), head.bias))
    return op("Add", op("Mul", scores, op("MatMul", shares, keeps)), op("MatMul", shares, gives))


def _with_vetoes(
    builder: Builder, scores: str, direction: str, vetoes: list[Veto], labels: list[str]
) -> str:
    """A label's factors are multiplied by adding their logarithms: -softplus(x) for sigmoid(-x)."""
    weights = np.stack([veto.weights for veto in vetoes], axis=1)
    bias = np.array([veto.bias for veto in vetoes])
    of_label = np.eye(len(labels))[[labels.index(veto.label) for veto in vetoes]]
    op = builder.op
    costs = op("Softplus", op("Add", op("MatMul", direction, weights), bias))
    return op("Mul", scores, op("Exp", op("MatMul", costs, -of_label)))
