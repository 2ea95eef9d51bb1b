"""Puts taught devices into a model's graph."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx

from ..model.common.errors import UsageError
from ..model.devices import MAX_TEMPLATES, Template, peaks
from ..model.network.architecture import BACKGROUND
from .cadences import restore_cadences
from .device_matching import pattern_matches
from .flags import Effect, apply_flags
from .graph import Builder, in_blocks
from .modelfile import NEXT, Description

PREFIX = "devices_"
MEL_BANDS = PREFIX + "mel"  # what the network reads, once the input holds the spectrum too

# What the network may call a tone or a tune. These give way while a device sounds.
LOOK_ALIKES = ("appliance_beep", "car_horn", "church_bells", "clock_alarm", "doorbell", "ringtone")
SCORE_STEPS = 28  # a match scores 1 for this long, and an attack makes other names wait as long
HOLD_BACK_STEPS = 120  # the sound rings on after a match, and the network remembers it for 3 s more


class TaughtDevice(NamedTuple):
    """One take of a device. With the label `background` it is a veto, and is never announced."""

    label: str
    template: Template
    holds_back: Sequence[str] = ()  # for a device, beyond `LOOK_ALIKES`


def can_match(description: Description) -> bool:
    """Whether devices can be added to this model."""
    framing = {"rate", "window_samples", "hop_samples"}
    given, needed = (
        one.model_dump(include=framing) for one in (description.front_end, peaks.FRONT_END)
    )
    return given == needed and description.stride_frames % peaks.STEP_FRAMES == 0


def with_devices(
    builder: Builder,
    scores: str,
    labels: list[str],
    devices: Sequence[TaughtDevice],
    base: Description,
) -> str:
    """`scores` [sources, strides, labels] with the devices, and then the base's cadences, on top.

    Call it after all other lessons, so that none of them can hold back a device or a cadence.
    """
    if devices:
        if not can_match(base):
            raise UsageError("devices need a model with the default front end and an even stride")
        if len(devices) > MAX_TEMPLATES:
            raise UsageError(f"a model holds at most {MAX_TEMPLATES} takes of devices; undo some")
        own, templates = Builder(builder.graph, PREFIX), [device.template for device in devices]
        _take_spectrum(own, base)
        matched = pattern_matches(own, templates, base.front_end.mels)
        flags, effects = _flags(own, matched, devices, base)
        scores = builder.op("Max", *apply_flags(own, scores, flags, effects, labels))
        own.declare_states()
    return restore_cadences(builder, scores, labels, base)


def without_devices(graph: onnx.GraphProto) -> None:
    """Takes out the matching, its states, and the spectrum in the input."""
    for node in graph.node:
        if node.name == MEL_BANDS:
            mels = next(one for one in graph.initializer if one.name == node.input[2])
            _set_frame_size(graph, int(onnx.numpy_helper.to_array(mels)[0]))
    _reroute(graph, MEL_BANDS, "mel")
    for items in (graph.node, graph.initializer, graph.input, graph.output):
        for index in reversed(range(len(items))):
            if items[index].name.startswith((PREFIX, NEXT + PREFIX)):
                del items[index]


def _set_frame_size(graph: onnx.GraphProto, size: int) -> None:
    graph.input[0].type.tensor_type.shape.dim[-1].dim_value = size


def _reroute(graph: onnx.GraphProto, old: str, new: str) -> None:
    for node in graph.node:
        node.input[:] = [new if name == old else name for name in node.input]


def _take_spectrum(builder: Builder, base: Description) -> None:
    """Widens the graph's input, and cuts the mel bands out of it for the rest of the graph."""
    graph, mels = builder.graph, base.front_end.mels
    _set_frame_size(graph, mels + base.front_end.spectrum_bins)
    _reroute(graph, "mel", MEL_BANDS)
    builder.slice("mel", 2, 0, mels, name=MEL_BANDS)
    graph.node.insert(0, graph.node.pop())


def _flags(
    builder: Builder, matched: str, devices: Sequence[TaughtDevice], base: Description
) -> tuple[str, list[Effect]]:
    """The flags [sources, strides, flags] that `pattern_matches` raise, and what each does."""
    raised_by: dict[Effect, list[int]] = defaultdict(list)  # the rows of `matched`
    attack = 0
    for label, template, holds_back in devices:
        patterns = range(attack + 1, attack + 1 + len(template.patterns))
        others = frozenset(holds_back)
        if label != BACKGROUND:
            raised_by[Effect(gives=(label,))] += patterns
            others = others.union(LOOK_ALIKES) - {label}
        raised_by[Effect(delays=others)].append(attack)
        raised_by[Effect(holds_back=others)] += patterns
        attack = patterns.stop
    effects = [*raised_by] + [Effect()] * (in_blocks(len(raised_by)) - len(raised_by))
    stride = base.stride_frames // peaks.STEP_FRAMES
    picks = np.zeros((len(effects), attack))
    lengths = np.zeros((len(effects), 1, 1, max(HOLD_BACK_STEPS, stride)))
    for row, (effect, patterns_rows) in enumerate(raised_by.items()):
        picks[row, patterns_rows] = 1
        lengths[row, ..., -(HOLD_BACK_STEPS if effect.holds_back else SCORE_STEPS) :] = 1
    op, past = builder.op, [len(effects), 1, lengths.shape[-1] - stride]
    # No MatMul: with its weights on the left, CUDA would read host memory in a captured graph.
    found = op("Conv", matched, picks[:, :, None, None])
    found = builder.after_past(found, PREFIX + "matches", past, 3)
    counts = op("Conv", found, lengths, group=len(effects), strides=[1, stride])
    return op("Transpose", op("Squeeze", counts, [2]), perm=[0, 2, 1]), effects
