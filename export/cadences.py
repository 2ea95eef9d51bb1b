"""Puts the standard alarms into a model's graph: T3, T4, and the chirp of a low battery.

Three convolutions do it. The first finds rhythms in each tone's presence. The second keeps a
flag up for a while after a rhythm. The third finds what repeats over minutes. Time is their last
axis, along which a convolution is fastest. docs/devices.md gives the method.
"""

import math

import numpy as np
import onnx

from ..model.audio.frontend import FrontEnd
from ..model.common.labels import CO_ALARM, LOW_BATTERY, SMOKE_ALARM, default_facts
from .cadence_patterns import PATTERN_STEPS, STEP_SECONDS, Rhythm, rhythm_patterns
from .cadence_tones import CHIRP_ZONES, ToneChannels, tone_presence
from .flags import Effect, apply_flags
from .graph import Builder, in_blocks
from .modelfile import Description

PREFIX = "cadence_"
# Tensors [sources, strides, labels] of a graph that has cadences.
NETWORK_SCORES = PREFIX + "network_scores"
GIVES = PREFIX + "gives"  # the cadences' own scores
STRIDE_SECONDS = 0.1
THRESHOLD = 0.5  # of the added labels, whose scores are 0 or 1

RHYTHM_WIDTH = 0.02  # a match climbs from 0 to 1 over this much, up to its threshold
STRIDE_STEPS = round(STRIDE_SECONDS / STEP_SECONDS)
FLAG_STRIDES = 140  # the longest that a flag stays up
REPEAT_TAP_STRIDES = 5  # repeats are looked for at every fifth stride
CHIRP_PERIODS_SECONDS = np.arange(28, 62.5, 0.5)
T4_PERIOD_SECONDS = (3, 70)  # after four minutes, a group may come only once a minute

LOOK_ALIKES = ("appliance_beep", "car_horn", "clock_alarm", "doorbell", "ringtone", "siren")
# These flags are kept for minutes. There is one for each range of pitch, so that two unlike sounds
# make no repeat.
GROUP_FLAGS = ["low group", "lower piezo group", "upper piezo group"]
CHIRP_FLAGS = [f"chirp {zone}" for zone in range(CHIRP_ZONES)]
KEPT_FLAGS = [*GROUP_FLAGS, *CHIRP_FLAGS]
RHYTHM_FLAGS = dict.fromkeys(KEPT_FLAGS, Effect()) | {
    "tone": Effect(delays=[SMOKE_ALARM]),
    "low tone": Effect(delays=["doorbell"]),
    "low beep": Effect(holds_back=["doorbell"]),
    "low beeps": Effect(holds_back=LOOK_ALIKES),
    "long beeps": Effect(holds_back=["doorbell"]),
    "T3": Effect(gives=[SMOKE_ALARM]),
    "T3 lately": Effect(keeps_on=[SMOKE_ALARM]),  # over groups that shouting masks
    "not T3": Effect(holds_back=[SMOKE_ALARM]),
    "cadence": Effect(holds_back=LOOK_ALIKES),
}
REPEAT_FLAGS = {"T4": Effect(gives=[CO_ALARM]), "chirps": Effect(gives=[LOW_BATTERY])}


def can_add_cadences(description: Description) -> bool:
    """Whether the model announces `smoke_alarm`, and frames its audio as the default one does."""
    return (
        description.output == "sigmoid"
        and SMOKE_ALARM in description.labels
        and description.front_end == FrontEnd()
        and math.isclose(description.stride_seconds, STRIDE_SECONDS)
    )


def add_cadences(graph: onnx.GraphProto, description: Description) -> Description:
    """Adds them to an exported graph if it can take them, and gives its new description."""
    if not can_add_cadences(description):
        return description
    added = [label for label in (CO_ALARM, LOW_BATTERY) if label not in description.labels]
    labels = description.labels + added
    graph.node[-1].name = graph.node[-1].output[0] = NETWORK_SCORES
    graph.output[0].type.tensor_type.shape.dim[-1].dim_value = len(labels)
    builder = Builder(graph, PREFIX)
    presence, channels = tone_presence(builder, description.front_end)
    flags = _rhythm_flags(builder, _rhythms(builder, presence, channels), channels)
    flags = builder.op("Squeeze", builder.concat([flags, _repeat_flags(builder, flags)], 1), [2])
    flags = builder.op("Transpose", flags, perm=[0, 2, 1])
    scores, effects = builder.widened(NETWORK_SCORES, len(added)), RHYTHM_FLAGS | REPEAT_FLAGS
    builder.op(
        "Max", *apply_flags(builder, scores, flags, [*effects.values()], labels), name="scores"
    )
    builder.declare_states()
    changes = {
        "labels": labels,
        "thresholds": dict.fromkeys(added, THRESHOLD) | description.thresholds,
        "facts": {label: default_facts(label) for label in added},
    }
    return description.model_copy(update=changes)


def restore_cadences(builder: Builder, scores: str, labels: list[str], base: Description) -> str:
    """`scores`, whose first labels are the base's, with the base's cadences in force again."""
    if not any(node.name == GIVES for node in builder.graph.node):
        return scores
    return builder.op("Max", scores, builder.widened(GIVES, len(labels) - len(base.labels)))


def _rhythms(builder: Builder, presence: str, channels: ToneChannels) -> str:
    """[sources, patterns, channels, steps]: 1 where a pattern has just ended."""
    patterns = rhythm_patterns()
    past = [1, channels.total, PATTERN_STEPS - 1]
    presence = builder.op("Transpose", presence, perm=[0, 1, 3, 2])
    recent = builder.after_past(presence, PREFIX + "tones", past, 3)
    weights = np.stack([pattern.weights() for pattern in patterns], axis=1)
    thresholds = np.tile([pattern.threshold for pattern in patterns], 2)
    margins = builder.op("Conv", recent, weights.reshape(-1, 1, 1, PATTERN_STEPS), -thresholds)
    halves = builder.slice(margins, 1, 0, len(patterns)), builder.slice(margins, 1, len(patterns))
    return builder.ramp(builder.op("Min", *halves), (-RHYTHM_WIDTH, 0))


def _rhythm_flags(builder: Builder, rhythms: str, channels: ToneChannels) -> str:
    """[sources, RHYTHM_FLAGS, 1, strides]"""
    alarm, half = channels.piezo + channels.low, len(channels.piezo) // 2
    group_zones = [channels.low + channels.muffled, channels.piezo[:half], channels.piezo[half:]]
    # A rhythm on some channels raises these flags, each for so many seconds. Those of a cadence's
    # beginning last until the next longer pattern can have matched.
    # A negative time keeps a flag down.
    rules: list[tuple[Rhythm, list[int], dict[str, float]]] = [
        (Rhythm.ONSET, alarm, {"tone": 1.4}),
        (Rhythm.UNBROKEN, channels.pure, {"tone": -1.2, "not T3": -1.5}),
        (Rhythm.CLEAR_ONSET, channels.low, {"low tone": 1}),
        (Rhythm.LONG_BEEP, channels.low, {"low beep": 1.1}),
        (Rhythm.LONG_BEEPS, channels.low, {"low beeps": 3.5}),
        (Rhythm.LONG_BEEPS, channels.piezo + channels.muffled, {"long beeps": 3.5}),
        (Rhythm.T3, alarm + channels.muffled, {"cadence": 9, "T3": 2, "T3 lately": 14}),
        # A faint harmonic of T3 may show for a moment, at a multiple of its period.
        (Rhythm.T3, alarm + channels.muffled, dict.fromkeys(CHIRP_FLAGS, -14)),
    ]
    for zone, flag in zip(group_zones, GROUP_FLAGS, strict=True):
        rules.append((Rhythm.T4_GROUP, zone, {"cadence": 6, "not T3": 4, flag: 1}))
    for channel, flag in zip(channels.pure, CHIRP_FLAGS, strict=True):
        rules.append((Rhythm.CHIRP, [channel], {"not T3": 2.5, flag: 1.2}))

    patterns = rhythm_patterns()
    picks = np.zeros((len(rules), len(patterns), channels.total, STRIDE_STEPS))
    lengths = np.zeros((len(RHYTHM_FLAGS), len(rules), 1, FLAG_STRIDES))
    for row, (rhythm, where, raises) in enumerate(rules):
        for index in np.flatnonzero([pattern.rhythm == rhythm for pattern in patterns]):
            picks[row, index, where] = 1
        for flag, seconds in raises.items():
            strides, weight = round(abs(seconds) / STRIDE_SECONDS), 1 if seconds > 0 else -1e3
            lengths[[*RHYTHM_FLAGS].index(flag), row, 0, -strides:] = weight
    found = builder.op("Conv", rhythms, picks, strides=[1, STRIDE_STEPS])
    found = builder.after_past(found, PREFIX + "rhythms", [len(rules), 1, FLAG_STRIDES - 1], 3)
    return builder.ramp(builder.op("Conv", found, lengths), (0, 1))


def _repeat_flags(builder: Builder, flags: str) -> str:
    """[sources, REPEAT_FLAGS, 1, strides]"""
    weights, biases = _repeat_patterns()
    past = [1, len(KEPT_FLAGS), (weights.shape[1] - 1) * REPEAT_TAP_STRIDES]
    kept = builder.slice(flags, 1, 0, len(KEPT_FLAGS))
    kept = builder.op("Reshape", kept, [0, 1, len(KEPT_FLAGS), -1])
    recent = builder.after_past(kept, PREFIX + "repeats", past, 3)
    filling = (0, in_blocks(len(weights)) - len(weights))  # with patterns that never match
    kernels, biases = np.pad(weights, (filling, (0, 0)))[:, None, None], np.pad(biases, filling)
    sums = builder.op("Conv", recent, kernels, biases, dilations=[1, REPEAT_TAP_STRIDES])
    picks = np.zeros((2, len(kernels), len(KEPT_FLAGS), 1))
    picks[0, 0, : len(GROUP_FLAGS)] = picks[1, 1:, len(GROUP_FLAGS) :] = 1
    return builder.op("Conv", builder.ramp(sums, (0, 0.1)), picks)


def _repeat_patterns() -> tuple[np.ndarray, np.ndarray]:
    """Weights [patterns, taps] and biases. A pattern matches where its sum is above 0.

    The first is T4: a group now, and an earlier one. Each other is one period of chirps: a chirp
    now, at least two of the three before it, and few at other times.
    """
    tap_seconds = REPEAT_TAP_STRIDES * STRIDE_SECONDS
    ago = np.arange(3 * CHIRP_PERIODS_SECONDS[-1], -tap_seconds / 2, -tap_seconds)
    now, earlier = ago == 0, (ago >= T4_PERIOD_SECONDS[0]) & (ago <= T4_PERIOD_SECONDS[1])
    # `now` outweighs all else together, so nothing matches without it.
    patterns, biases = [earlier.sum() * now + earlier], [-0.5 - earlier.sum()]
    for period in CHIRP_PERIODS_SECONDS:
        off_beat = np.abs(ago[:, None] - period * np.arange(7)).min(axis=1) > 2
        patterns.append(4 * now + np.isin(ago, period * np.arange(1, 4)) - 0.05 * off_beat)
        biases.append(-5.4)
    return np.array(patterns, float), np.array(biases)
