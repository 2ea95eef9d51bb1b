"""Puts a head for taught sounds on a model's graph, and takes it off again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import onnx

from ..model.audio.frontend import Floats
from ..model.network.architecture import BACKGROUND
from .devices import TaughtDevice, with_devices, without_devices
from .graph import Builder, model_from, proto_of
from .lessons import TeachingData, recall, store
from .modelfile import BuiltFrom, Model

PREFIX = "taught_"
BUILT_IN_SCORES = "built_in_scores"
TINY = 1e-8
DEVICE_THRESHOLD = 0.5
VETO_STEEPNESS = 30.0  # logits from a cosine of 0 to one of 1


class TaughtSound(NamedTuple):
    """A label that was learned from examples."""

    label: str
    threshold: float
    replaces: list[str]  # the built-in labels that give way while it is heard


class Veto(NamedTuple):
    """Holds one label back within a few narrow cones, whose tips lie at that label's mean.

    Lengths and angles are measured after the head's `damping`.
    """

    label: str
    tip: Floats  # [features]
    axes: Floats  # [cones, features]: times (direction - tip), over that vector's length, a cosine
    cosine: float  # at the edge of each cone


@dataclass(frozen=True)
class Head:
    """A softmax over the embedding's direction, then the vetoes, and last the devices.

    The softmax's last classes are the taught sounds. The others stand for what the base knows.
    """

    sounds: list[TaughtSound]
    weights: Floats  # [features, classes]
    bias: Floats  # [classes]
    vetoes: list[Veto]
    damping: Floats  # [features, rank]: a vector's squared length is |v|² - |v @ damping|²
    devices: list[TaughtDevice]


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
    description = model.description
    if not description.taught and not description.built_from:
        return model
    proto = proto_of(model)
    labels = [label for label in description.labels if label not in description.added]
    without_devices(proto.graph)
    for items in (proto.graph.node, proto.graph.initializer):
        while items[-1].name.startswith(PREFIX):
            items.pop()
    _rename_scores(proto.graph, BUILT_IN_SCORES, "scores", len(labels))
    store(proto, TeachingData(recall(model).known))
    changes = {
        "labels": labels,
        "thresholds": {label: description.thresholds[label] for label in labels},
        "taught": {},
        "added": [],
        "forgotten": [],
        "built_from": None,
    }
    return model_from(proto, model.name, description.model_copy(update=changes))


def with_head(
    base: Model, head: Head, data: TeachingData, built_from: BuiltFrom, ever_added: list[str]
) -> Model:
    """`base`, which has no head, with this one and with the lessons that it was learned from.

    Those of the labels `ever_added` that it does not have are noted as forgotten.
    """
    built_in, proto = base.description.labels, proto_of(base)
    notes = [lesson.note for lesson in data.lessons]
    thresholds = {device.label: DEVICE_THRESHOLD for device in head.devices}
    thresholds |= {sound.label: sound.threshold for sound in head.sounds}
    thresholds.pop(BACKGROUND, None)
    added = [label for label in dict.fromkeys(note.label for note in notes) if label in thresholds]
    added = [label for label in added if label not in built_in]
    labels, thresholds = built_in + added, thresholds | base.description.thresholds
    if notes:
        _rename_scores(proto.graph, "scores", BUILT_IN_SCORES, len(labels))
        _add_nodes(Builder(proto.graph, PREFIX), head, labels, base)
    store(proto, data)
    taught: dict[str, set[str]] = {}
    for note in notes:
        taught.setdefault(note.label, set()).update(note.held_back)
    changes = {
        "labels": labels,
        "thresholds": {label: thresholds[label] for label in labels},
        "taught": {label: sorted(held_back & {*labels}) for label, held_back in taught.items()},
        "added": added,
        "forgotten": sorted({*ever_added} - {*labels}),
        "built_from": built_from,
    }
    return model_from(proto, base.name, base.description.model_copy(update=changes))


def _add_nodes(builder: Builder, head: Head, labels: list[str], base: Model) -> None:
    op = builder.op
    scores = op("MatMul", BUILT_IN_SCORES, np.eye(len(base.description.labels), len(labels)))
    if head.sounds or head.vetoes:
        roots = op("Sqrt", op("Max", "embedding", TINY))
        direction = op("Div", roots, op("ReduceL2", roots, [2]))
    if head.sounds:
        scores = _with_sounds(builder, scores, direction, head, labels)
    if head.vetoes:
        scores = _with_vetoes(builder, scores, direction, head, labels)
    scores = with_devices(builder, scores, labels, head.devices, base.description)
    op("Identity", scores)
    builder.graph.node[-1].output[0] = "scores"


def _with_sounds(
    builder: Builder, scores: str, direction: str, head: Head, labels: list[str]
) -> str:
    """Each class keeps the scores that it does not replace, and gives its own label a score of 1.

    The new scores are the mean of those outcomes, weighted by the softmax.
    """
    keeps = np.ones((len(head.bias), len(labels)), np.float32)
    gives = np.zeros_like(keeps)
    for row, sound in enumerate(head.sounds, -len(head.sounds)):
        keeps[row, [labels.index(label) for label in (sound.label, *sound.replaces)]] = 0
        gives[row, labels.index(sound.label)] = 1
    op = builder.op
    shares = op("Softmax", op("Add", op("MatMul", direction, head.weights), head.bias))
    return op("Add", op("Mul", scores, op("MatMul", shares, keeps)), op("MatMul", shares, gives))


def _with_vetoes(
    builder: Builder, scores: str, direction: str, head: Head, labels: list[str]
) -> str:
    """Each cone multiplies its label's score by sigmoid(-x), where x is how far inside it is.

    The factors are multiplied by adding their logarithms, -softplus(x).
    """
    op, vetoes, damping = builder.op, head.vetoes, head.damping
    tips = {veto.label: veto.tip for veto in vetoes}
    cones = [veto for veto in vetoes for _ in veto.axes]
    # The squared distance from each tip, expanded so that one product serves all the tips.
    points = np.stack(list(tips.values()))
    damped = points - points @ damping @ damping.T
    own = op("ReduceSumSquare", op("MatMul", direction, damping), [2])
    across = op("Add", op("MatMul", direction, -2 * damped.T), 1 + (points * damped).sum(axis=1))
    distances = op("Sqrt", op("Max", op("Sub", across, own), TINY))
    of_tip = np.eye(len(tips))[:, [list(tips).index(veto.label) for veto in cones]]
    axes = VETO_STEEPNESS * np.concatenate([veto.axes for veto in vetoes])
    at_tip = np.array([axis @ veto.tip for axis, veto in zip(axes, cones, strict=True)])
    along = op("Sub", op("MatMul", direction, axes.T), at_tip)
    edges = VETO_STEEPNESS * np.array([veto.cosine for veto in cones])
    inside = op("Sub", op("Div", along, op("MatMul", distances, of_tip)), edges)
    of_label = np.eye(len(labels))[[labels.index(veto.label) for veto in cones]]
    return op("Mul", scores, op("Exp", op("MatMul", op("Softplus", inside), -of_label)))
