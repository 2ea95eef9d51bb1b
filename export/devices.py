"""Puts taught devices into a model's graph. model/devices/ has the same sums in NumPy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx

from ..model.audio.spectrum import spectrum_bins
from ..model.common.errors import UsageError
from ..model.devices import MAX_TEMPLATES, Template, peaks
from ..model.devices.template import PATTERN_STEPS
from ..model.network.architecture import BACKGROUND
from .cadences import restore_cadences
from .graph import END, Builder
from .modelfile import NEXT, Description

PREFIX = "devices_"
MEL_BANDS = PREFIX + "mel"  # what the network reads, once the input holds the spectrum too

# What the network may call a tone or a tune. These give way while a device sounds.
LOOK_ALIKES = ("appliance_beep", "car_horn", "church_bells", "clock_alarm", "doorbell", "ringtone")
SCORE_STEPS = 28  # a match scores 1 for this long, and an attack makes other names wait as long
HOLD_BACK_STEPS = 120  # the sound rings on after a match, and the network remembers it for 3 s more
THRESHOLD_WIDTH = 0.02  # a score climbs from 0 to 1 over this much, up to the threshold
DB = 10 / math.log(10)  # in one unit of the natural logarithm of a power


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
        power = _take_spectrum(own, base)
        matched = _matches(own, _presence(own, power, templates), templates)
        keeps, gives = _outcomes(own, matched, labels, devices, base)
        own.declare_states()
        scores = builder.op("Max", builder.op("Mul", scores, keeps), gives)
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


def _take_spectrum(builder: Builder, base: Description) -> str:
    """Widens the graph's input, and gives the power [sources, 1, steps, bins]."""
    graph, op, mels = builder.graph, builder.op, base.front_end.mels
    _set_frame_size(graph, mels + spectrum_bins(base.front_end))
    _reroute(graph, "mel", MEL_BANDS)
    builder.slice("mel", 2, 0, mels, name=MEL_BANDS)
    graph.node.insert(0, graph.node.pop())
    frames = [
        op("Slice", "mel", [first, mels], [END, END], [1, 2], [peaks.STEP_FRAMES, 1])
        for first in range(peaks.STEP_FRAMES)
    ]
    return op("Unsqueeze", op("Add", op("Add", *frames), peaks.SILENT_POWER), [1])


def _pitch_slots(templates: list[Template]) -> int:
    return max(len(template.pitches_hz) for template in templates)


def _presence(builder: Builder, power: str, templates: list[Template]) -> str:
    """`peaks.presence` as [sources, pitches, steps]. Each template gets equally many."""
    op, slots = builder.op, _pitch_slots(templates)
    pitches_hz = np.concatenate([np.resize(one.pitches_hz, slots) for one in templates])
    bins, tolerance = peaks.search_bins(pitches_hz), peaks.tolerance_hz(pitches_hz)

    def filtered(value: str, taps: Sequence[float] | np.ndarray) -> str:
        return op("Conv", value, np.reshape(taps, (1, 1, 1, -1)), pads=[0, len(taps) // 2] * 2)

    contrast_taps = np.full(peaks.NEIGHBOUR_BINS, -DB / peaks.NEIGHBOUR_BINS)
    contrast_taps[peaks.NEIGHBOUR_BINS // 2] += DB
    clear = builder.ramp(filtered(op("Log", power), contrast_taps), peaks.CONTRAST_DB)
    magnitude = op("Sqrt", power)
    size = filtered(magnitude, peaks.SIZE_TAPS)
    offset = op("Gather", op("Div", filtered(magnitude, peaks.SLOPE_TAPS), size), bins, axis=3)
    error = op("Mul", op("Sub", offset, pitches_hz / peaks.BIN_HZ - bins), peaks.BIN_HZ / tolerance)
    in_tune = op("Mul", builder.ramp(op("Abs", error), (2, 1)), op("Gather", clear, bins, axis=3))
    heard = op("ReduceMax", in_tune, [3], keepdims=0)

    # A state begins as zeros, which is silence for a magnitude but not for its logarithm.
    level = op("Gather", size, peaks.own_bins(pitches_hz), axis=3)
    highest = builder.recent_highest(level, "levels", peaks.FADE_STEPS, len(pitches_hz))
    fade_ends = (peaks.FADE_DB[0] / (2 * DB), peaks.FADE_DB[1] / (2 * DB))
    heard = op("Mul", heard, builder.ramp(op("Log", op("Div", level, highest)), fade_ends))
    return op("Transpose", op("Squeeze", heard, [1]), perm=[0, 2, 1])


def _matches(builder: Builder, presence: str, templates: list[Template]) -> str:
    """[sources, 1, steps, templates * slots]: 1 where a pattern matches. Slot 0 is the attack."""
    op, pitches = builder.op, _pitch_slots(templates)
    slots = _pattern_slots(templates)
    weights = np.zeros((len(templates), slots, pitches, PATTERN_STEPS))
    thresholds = np.ones((len(templates), slots))
    for row, template in enumerate(templates):
        for slot, pattern in enumerate((template.attack, *template.patterns)):
            weights[row, slot, : len(template.pitches_hz)] = pattern.matrix().T
            thresholds[row, slot] = pattern.threshold
    shape = [len(templates) * pitches, PATTERN_STEPS - 1]
    recent = builder.after_past(presence, PREFIX + "presence", shape, 2)
    weights = weights.reshape(-1, pitches, PATTERN_STEPS)
    margins = op("Conv", recent, weights, -thresholds.ravel(), group=len(templates))
    matched = builder.ramp(margins, (-THRESHOLD_WIDTH, 0))
    return op("Unsqueeze", op("Transpose", matched, perm=[0, 2, 1]), [1])


def _pattern_slots(templates: list[Template]) -> int:
    return 1 + max(len(template.patterns) for template in templates)


def _outcomes(
    builder: Builder,
    matched: str,
    labels: list[str],
    devices: Sequence[TaughtDevice],
    base: Description,
) -> tuple[str, str]:
    """What share of its score each label keeps, and what the devices give it."""
    op, slots = builder.op, _pattern_slots([device.template for device in devices])
    gives, waits, yields = np.zeros((3, len(devices), slots, len(labels)))
    for row, device in enumerate(devices):
        held_back = {*device.holds_back}
        if device.label != BACKGROUND:
            gives[row, 1:, labels.index(device.label)] = 1
            held_back = {*held_back, *LOOK_ALIKES} - {device.label}
        waits[row, 0] = yields[row, 1:] = [label in held_back for label in labels]

    def lasting(effects: np.ndarray, state: str, steps: int) -> str:
        """[sources, strides, labels]. Only the labels that are affected are kept as state."""
        effects = effects.reshape(-1, len(labels))
        used = np.flatnonzero(effects.any(axis=0) | (np.arange(len(labels)) == 0))
        now = op("MatMul", matched, effects[:, used])
        stride = base.stride_frames // peaks.STEP_FRAMES
        highest = builder.recent_highest(now, state, max(steps, stride), len(used), stride)
        return op("MatMul", op("Squeeze", highest, [1]), np.eye(len(labels))[used])

    held = op(
        "Add", lasting(waits, "waits", SCORE_STEPS), lasting(yields, "yields", HOLD_BACK_STEPS)
    )
    return builder.ramp(held, (1, 0)), builder.ramp(lasting(gives, "gives", SCORE_STEPS), (0, 1))
