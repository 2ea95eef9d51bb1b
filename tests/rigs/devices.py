"""Made-up devices and alarms, and the rooms that they are heard in."""

import numpy as np
import soxr

from mclnn.export.cadences import add_cadences
from mclnn.export.graph import Builder, empty_model, float_value, model_from
from mclnn.export.modelfile import Description
from mclnn.model.audio import synthetic
from mclnn.model.audio.frontend import FrontEnd
from mclnn.stream.engines.engine import HostEngine

from .sounds import RATE, hiss


def tone(hz, seconds, partials=((1, 1),), decay=0):
    """`partials` are pairs of a multiple of `hz` and its size. It falls by e^-`decay` a second."""
    time = np.arange(round(seconds * RATE)) / RATE
    wave = sum(
        size * np.sin(2 * np.pi * hz * multiple * time + multiple**2)
        for multiple, size in partials
        if hz * multiple < 0.49 * RATE
    )
    edges = np.minimum(1, np.minimum(time, time[::-1]) / 0.003)
    return (wave * edges * np.exp(-decay * time)).astype(np.float32)


def placed(*sounds):
    """Pairs of a time in seconds and samples, mixed."""
    mix = np.zeros(max(round(time * RATE) + len(one) for time, one in sounds), np.float32)
    for time, one in sounds:
        mix[round(time * RATE) :][: len(one)] += one
    return mix


def chime(hz=660, gap=0.4):
    """Ding-dong: a plunger strikes one bar when the button is pressed, and one on its release."""
    bar = ((1, 1), (2.76, 0.3), (5.4, 0.15))
    return placed((0, tone(hz, 2, bar, 2)), (gap, tone(0.8 * hz, 2, bar, 2)))


def tune(semitones):
    notes = [tone(880 * 2 ** (one / 12), 0.2, ((1, 1), (3, 0.3))) for one in semitones]
    return placed(*((0.25 * index, note) for index, note in enumerate(notes)))


def buzzer(seconds, hz=120):
    sizes = np.random.default_rng(0).lognormal(0, 0.8, 40) / np.arange(1, 41) ** 0.5
    return tone(hz, seconds, list(enumerate(sizes, 1)))


def beeps(hz, on, off, count, pause=0, groups=1):
    """`pause` is from a group's last beep to the next group. A low pitch is a square wave."""
    partials = [(n, 1 / n) for n in range(1, 16, 2)] if hz < 600 else [(1, 1), (2, 0.1)]
    beep, period = tone(hz, on, partials), count * (on + off) - off + pause
    return placed(
        *((group * period + n * (on + off), beep) for group in range(groups) for n in range(count))
    )


def t3(hz=3100, groups=3, tempo=1):
    return beeps(hz, 0.5 * tempo, 0.5 * tempo, 3, 1.5 * tempo, groups)


def t4(hz=3100, groups=3, tempo=1, pause=5):
    return beeps(hz, 0.1 * tempo, 0.1 * tempo, 4, pause * tempo, groups)


def in_a_room(samples, seed=0, peak=0.1, seconds=2):
    """With an echo, in hiss 60 dB below full scale, and with `seconds` of that at each end."""
    echo = synthetic.reverberation(np.random.default_rng(seed), RATE)
    heard = np.pad(synthetic.in_room(samples, echo, 0.5), round(seconds * RATE))
    return (peak * heard / np.abs(heard).max() + hiss(len(heard) / RATE, seed=seed)).astype("f4")


def through_a_camera(samples):
    return soxr.resample(soxr.resample(samples, RATE, 8_000), 8_000, RATE)


def voice(seconds, seed=0):
    """Syllables whose pitch glides, as a speaker's does."""
    random, time = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    knots = np.arange(0, seconds + 0.2, 0.15)
    phase = (
        2 * np.pi * np.cumsum(np.interp(time, knots, random.uniform(130, 240, len(knots)))) / RATE
    )
    wave = sum(np.sin(n * phase) / n**1.3 for n in range(1, 25))
    return (0.5 * wave * np.sin(np.pi * time / 0.3) ** 2).astype(np.float32)


def sure_of_everything(labels):
    """A model whose network gives every label 0.9 at all times, so only flags change its scores."""
    proto = empty_model()
    builder = Builder(proto.graph)
    proto.graph.input.append(float_value("mel", ["sources", "frames", 64]))
    for name in ("scores", "embedding"):
        proto.graph.output.append(float_value(name, ["sources", "strides", len(labels)]))
    strides = builder.slice("mel", 1, 0, step=4)
    builder.op("MatMul", strides, np.zeros((64, len(labels))), name="embedding")
    builder.op("Add", "embedding", 0.9, name="scores")
    description = Description(
        labels=labels,
        thresholds=dict.fromkeys(labels, 0.5),
        front_end=FrontEnd(),
        output="sigmoid",
        stride_frames=4,
        pooled_strides=30,
        ring_frames=224,
    )
    return model_from(proto, "stand-in", add_cadences(proto.graph, description))


def scores_of(model, samples):
    """Each label's scores, ten a second."""
    frames = model.description.clip_frames(samples)
    scores = HostEngine(model, 1).step([0], frames[None, : len(frames) // 4 * 4])[0][0]
    return dict(zip(model.description.labels, scores.T, strict=True))
