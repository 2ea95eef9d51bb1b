"""Sounds to teach, and mclnn-teach run in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from mclnn.model.audio import synthetic
from mclnn.stream import classify
from mclnn.stream.settings.rules import UNKNOWN_SOUND
from mclnn.stream.teach.cli import main

from . import sounds


def in_process(command, *arguments, status=0):
    """Runs a command's `main`, which spares the start of another Python."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        returned = command(list(map(str, arguments)))
    assert returned == status, err.getvalue()
    return SimpleNamespace(stdout=out.getvalue(), stderr=err.getvalue())


def teach(*arguments, status=0):
    return in_process(main, *arguments, status=status)


def recorded(samples, seed=0, seconds=1.0):
    """`samples` in faint hiss, with `seconds` of it at each end."""
    samples = np.pad(samples, round(seconds * sounds.RATE))
    return samples + sounds.hiss(len(samples) / sounds.RATE, seed=seed)


def pump(seed, seconds=2):
    """A pulsing whine, which is no built-in sound."""
    time = np.arange(seconds * sounds.RATE) / sounds.RATE
    noise = np.random.default_rng(seed).normal(size=len(time))
    whine = np.sin(2 * np.pi * (410 + seed) * time) + np.sin(2 * np.pi * 1500 * time)
    return (0.05 * (0.3 * noise + whine) * (time % 0.3 < 0.2)).astype(np.float32)


def rattle(seed, seconds=2):
    """Bursts of two bands of noise in turn, which are no built-in sound and have no pitch."""
    count = seconds * sounds.RATE
    hz, time = np.fft.rfftfreq(count, 1 / sounds.RATE), np.arange(count) / sounds.RATE
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=count))
    low, high = (np.fft.irfft(spectrum * (abs(hz / centre - 1) < 0.3)) for centre in (900, 3600))
    return (0.2 * np.where(time % 0.3 < 0.15, low, high / 2) * (time % 0.15 < 0.1)).astype("f4")


def standard_alarm(kind):
    """Three rounds of the cadence of a "smoke" or a "co" alarm."""
    beep, count, period = (0.5, 3, 4) if kind == "smoke" else (0.1, 4, 5.7)
    time = np.arange(round(3 * period * sounds.RATE)) / sounds.RATE
    on = (time % period < 2 * beep * count) & (time % period % (2 * beep) < beep)
    return (0.1 * np.sin(2 * np.pi * 3100 * time) * on).astype(np.float32)


def far_away(samples):
    """In another room, with 5 s of hiss at each end."""
    room = synthetic.reverberation(np.random.default_rng(7), sounds.RATE)
    return recorded(0.3 * synthetic.in_room(samples, room, 0.5), seconds=5)


def files(make, seeds, folder=Path()):
    """One recording of `make(seed)` for each seed."""
    name = make.__name__
    return [sounds.save(folder / f"{name}{n}.wav", recorded(make(n), n)) for n in seeds]


def heard(samples, model=None):
    """The model's labels that start, in order."""
    events = classify(sounds.save(Path("heard.wav"), samples), model=model).events
    return [
        event.label for event in events if event.type == "start" and event.label != UNKNOWN_SOUND
    ]


def beeps(hz):
    """Three seconds of them."""
    time = np.arange(3 * sounds.RATE) / sounds.RATE
    return (0.1 * np.sin(2 * np.pi * hz * time) * (time % 0.5 < 0.25)).astype(np.float32)
