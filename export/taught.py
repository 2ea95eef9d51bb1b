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
    """What the head works on. Roots keep a few strong features from ruling, and length says little
    but how much of the window a sound fills."""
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
    store(proto, Memory(recall(model).known, {}))
    changes = {"labels": labels, "thresholds": thresholds, "taught": {}, "added": []}
    return model_from(proto, model.name, description.model_copy(update=changes))


def with_head(base: Model, head: Head, memory: Memory) -> Model:
    built_in, proto = base.description.labels, proto_of(base)
    added = [sound.label for sound in head.sounds if sound.label not in built_in]
    labels = built_in + added
    _rename_scores(proto.graph, "scores", BUILT_IN_SCORES, len(labels))
    # Each class keeps the built-in scores that it does not replace, and gives its own label 1.
    # The scores are the mean of those outcomes under the softmax.
    keeps = np.ones((1 + len(head.sounds), len(labels)), np.float32)
    gives = np.zeros_like(keeps)
    for row, sound in enumerate(head.sounds, 1):
        keeps[row, [labels.index(label) for label in (sound.label, *sound.replaces)]] = 0
        gives[row, labels.index(sound.label)] = 1
    op = Builder(proto.graph, PREFIX).op
    roots = op("Sqrt", op("Max", "embedding", TINY))
    products = op("Div", op("MatMul", roots, head.weights), op("ReduceL2", roots, [2]))
    shares = op("Softmax", op("Add", products, head.bias))
    widened = op("MatMul", BUILT_IN_SCORES, np.eye(len(built_in), len(labels)))
    op("Add", op("Mul", widened, op("MatMul", shares, keeps)), op("MatMul", shares, gives))
    proto.graph.node[-1].output[0] = "scores"
    store(proto, memory)
    thresholds = {sound.label: sound.threshold for sound in head.sounds}
    changes = {
        "labels": labels,
        "thresholds": thresholds | base.description.thresholds,
        "taught": {sound.label: sound.replaces for sound in head.sounds},
        "added": added,
    }
    return model_from(proto, base.name, base.description.model_copy(update=changes))
