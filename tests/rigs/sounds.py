"""Test sounds that need no data set."""

import io
import itertools

import numpy as np
import soundfile

from mclnn.stream.sources import demo

RATE = 16_000
RAW = ("--raw", f"s16le:{RATE}:1")


def hiss(seconds, level=1e-3, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def sound(label, before=1.0, after=1.0, repeats=1):
    """One of the demo's sounds, in faint hiss."""
    samples = np.tile(demo.SOUNDS[label](np.random.default_rng(0)), repeats)
    padding = (round(before * RATE), round(after * RATE))
    samples = np.pad(0.3 * samples / np.abs(samples).max(), padding).astype(np.float32)
    return samples + hiss(len(samples) / RATE)


def busy_room():
    """The demo's sounds, one after another with no pause."""
    return np.concatenate([sound(label, before=0, after=0) for label in demo.SOUNDS])


def over(talk, samples):
    """The samples, with 2 s of the talk before and after, whose peak is 5 dB below theirs."""
    samples = np.pad(0.3 * samples / np.abs(samples).max(), 2 * RATE)
    talk = np.resize(0.17 * talk / np.abs(talk).max(), len(samples))
    return samples + talk + hiss(len(samples) / RATE)


def doorbell(seed):
    """Two struck notes, a little different each time."""
    random, time = np.random.default_rng(seed), np.arange(round(0.7 * RATE)) / RATE
    notes = [
        sum(np.sin(2 * np.pi * hz * k * time) * np.exp(-3 * k * time) / k for k in (1, 2.76, 5.4))
        * random.uniform(0.1, 0.2)
        for hz in np.array([880, 698]) * random.uniform(0.995, 1.005)
    ]
    return np.concatenate(notes).astype(np.float32)


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def wav(samples, rate=RATE, subtype="PCM_16"):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format="WAV")
    return buffer.getvalue()


def save(path, samples, rate=RATE, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype)
    return path


def flac_in_blocks(samples, sizes, flagged):
    """A 16-bit FLAC file whose blocks take `sizes` in turn, which libFLAC cannot write.

    Early encoders, such as Flake, left out the flag that says so.
    """

    def with_crc(data, polynomial, bits):
        crc = 0
        for byte in data:
            crc ^= byte << bits - 8
            for _ in range(8):
                crc = (crc << 1 ^ (polynomial if crc >> bits - 1 else 0)) & (1 << bits) - 1
        return data + crc.to_bytes(bits // 8)

    counts, first = np.frombuffer(pcm(samples), "<i2").astype(">i2"), 0
    info = min(sizes).to_bytes(2) + max(sizes).to_bytes(2) + bytes(6)
    content = b"fLaC\x80\0\0\x22" + info + (RATE << 44 | 15 << 36 | len(counts)).to_bytes(8)
    content += bytes(16)
    for size in itertools.cycle(sizes):
        if not len(block := counts[first : first + size]):
            return content
        number = chr(first).encode(errors="surrogatepass")
        head = bytes([0xFF, 0xF8 + flagged, 0x75, 0x08]) + number + (len(block) - 1).to_bytes(2)
        content += with_crc(with_crc(head, 0x07, 8) + b"\2" + block.tobytes(), 0x8005, 16)
        first += size
