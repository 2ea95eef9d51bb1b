import io
import logging
import os
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from mclnn.model.audio.conditioning import as_float
from mclnn.model.audio.decoder import Decoder, Incomplete, NotAudio, read_audio
from mclnn.model.audio.timeline import GapFinder
from mclnn.model.common.errors import MclnnError
from tests.rigs import sounds
from tests.rigs.streams import Unseekable, encoded

# Six seconds of hiss, with a tone in the last.
AUDIO = sounds.hiss(6, 0.01)
AUDIO[80_000:] += 0.5 * np.sin(np.arange(16_000) * 0.3, dtype=np.float32)
WAV = sounds.wav(AUDIO)
SIZES = (4_096, 1_024, 2_304)
LIST = b"LIST\x10\0\0\0INFOICMT\4\0\0\0caf\xe9"


def stating(length, wav=WAV):
    at = wav.index(b"data") + 4
    return wav[:at] + length.to_bytes(4, "little") + wav[at + 4 :]


def written(format, subtype=None, rate=16_000):
    buffer = io.BytesIO()
    soundfile.write(buffer, soxr.resample(AUDIO, 16_000, rate), rate, subtype, format=format)
    return buffer.getvalue()


def mp3(**options):
    return encoded(AUDIO, "mp3", "libmp3lame", **options)


def id3(content):
    return b"ID3\4\0\0" + bytes(len(content) >> 7 * n & 127 for n in (3, 2, 1, 0)) + content


def from_file(content):
    Path("a.ogg").write_bytes(content)  # a suffix that is mostly wrong
    return Path("a.ogg").open("rb")


def from_pipe(content):
    ours, theirs = os.pipe()

    def send():
        with suppress(BrokenPipeError), os.fdopen(theirs, "wb") as pipe:
            pipe.write(content)

    threading.Thread(target=send, daemon=True).start()
    return os.fdopen(ours, "rb")


def decoded(file):
    """Its length with the gaps, the seconds lost, when the last tone begins, and any complaint."""
    time, lost, tone, complaint = 0.0, 0.0, None, None
    try:
        with file:
            for block in Decoder("it").read(file):
                lost += block.dropped / block.rate
                time += block.dropped / block.rate
                loud = time + np.flatnonzero(as_float(block.samples)[:, 0] > 0.3) / block.rate
                if len(loud) and (tone is None or loud[-1] > tone + 2):
                    tone = loud[loud > loud[-1] - 2][0]
                time += len(block.samples) / block.rate
    except Incomplete as error:
        complaint = str(error)
    return time, lost, tone, complaint


NOISE = np.random.default_rng(0).bytes(900)
WHOLE = {
    "a WAV whose header says 0": (lambda: stating(0), 6),
    "a WAV whose header is out of date": (lambda: stating(32_000), 6),
    "a WAV with a placeholder for its length": (lambda: stating(0xFFFFFFFF), 6),
    "a compressed WAV that is out of date": (lambda: stating(99, written("WAV", "ULAW")), 6),
    "a WAV with metadata at its end": (lambda: WAV + LIST, 6),
    "a WAV with tags that are not UTF-8": (
        lambda: (ulaw := written("WAV", "ULAW"))[:12] + LIST + ulaw[12:],
        6,
    ),
    "two WAVs of different rates": (lambda: WAV + LIST + written("WAV", "PCM_24", 8_000), 12),
    "G.722 in a WAV": (lambda: encoded(AUDIO, "wav", "g722"), 6),
    **{kind: (partial(written, "WAV", kind), 6) for kind in ("PCM_U8", "PCM_32", "DOUBLE")},
    "RF64": (lambda: written("RF64"), 6),
    "AIFF": (lambda: written("AIFF"), 6),
    "an MP3 with no length": (lambda: mp3(into=Unseekable), 6),
    "two MP3s of different rates": (lambda: mp3(metadata={"a": "b" * 9999}) + mp3(rate=44_100), 12),
    "two MP3s with a picture between": (lambda: mp3() + id3(NOISE * 40) + mp3(), 12),
    "a FLAC with no length": (lambda: encoded(AUDIO, "flac", "flac", into=Unseekable), 6),
    "a FLAC with blocks of several sizes": (lambda: sounds.flac_in_blocks(AUDIO, SIZES, True), 6),
    "the same from an early encoder": (lambda: sounds.flac_in_blocks(AUDIO, SIZES, False), 6),
    "two FLACs": (lambda: written("FLAC") * 2, 12),
    "a chained Ogg": (lambda: written("OGG") + written("OGG"), 12),
    "an m4a with its index last": (lambda: encoded(AUDIO, "ipod", "aac"), 6),
}


@pytest.mark.parametrize("opened", [from_file, from_pipe])
@pytest.mark.parametrize("kind", WHOLE)
def test_a_recording_is_read_to_its_end(kind, opened):
    make, seconds = WHOLE[kind]
    near = 0.2 if "MP3" in kind else 0.07 if "Ogg" in kind or "m4a" in kind else 0.003
    length, lost, tone, complaint = decoded(opened(make()))
    assert (length, tone) == pytest.approx((seconds, seconds - 1), abs=near)
    assert (lost, complaint) == (0, None)


def test_a_chain_that_changes_its_codec_is_read_whole_or_its_shortfall_is_said():
    chain = written("OGG") + written("OGG", "OPUS", 48_000) + written("OGG", rate=8_000)
    assert decoded(from_file(chain)) == pytest.approx((18, 0, 17, None), abs=0.07)
    assert "cannot be read beyond 6.0 s" in decoded(from_pipe(chain))[-1]


def damaged(content, filling, at=None):
    at = at or len(content) * 2 // 5
    return content[:at] + filling + content[at + len(filling) :]


DAMAGED = {
    "one FLAC frame": lambda: damaged(written("FLAC"), NOISE[:9]),
    "a hole in a FLAC": lambda: damaged(written("FLAC"), bytes(20_000)),
    "a hole in an early FLAC": lambda: damaged(sounds.flac_in_blocks(AUDIO, SIZES, False), NOISE),
    "the start of an m4a": lambda: damaged(encoded(AUDIO, "ipod", "aac"), bytes(4_096), at=44),
    "the start of a FLAC": lambda: damaged(written("FLAC"), bytes(20_000), at=10_000),
    "noise in an MP3": lambda: damaged(mp3(), NOISE),
    "a hole in an MP3": lambda: damaged(mp3(), bytes(2_048)),
    "a hole in raw AAC": lambda: damaged(encoded(AUDIO, "adts", "aac"), bytes(4_096)),
    "an Ogg page": lambda: damaged(written("OGG"), NOISE[:9]),
    "a hole in an m4a": lambda: damaged(encoded(AUDIO, "ipod", "aac"), bytes(2_048)),
}


@pytest.mark.parametrize("opened", [from_file, from_pipe])
@pytest.mark.parametrize("kind", DAMAGED)
def test_damage_is_skipped_counted_and_said_and_later_times_stay_right(kind, opened):
    length, lost, tone, complaint = decoded(opened(DAMAGED[kind]()))
    assert (length, tone) == pytest.approx((6, 5), abs=0.003 if "FLAC" in kind else 0.1)
    assert complaint.startswith(f"it is damaged: {lost:.2f} s were skipped")


@pytest.mark.parametrize("format", ["WAV", "FLAC", "AIFF", "MP3"])
def test_a_file_that_is_cut_short_says_so(format):
    content = written(format)
    length, _, _, complaint = decoded(from_file(content[: len(content) // 2]))
    assert 2 < length < 4
    assert f"is cut short: it ends at {length:.1f} s" in complaint


def test_damage_at_the_end_of_an_mp3_is_said_and_a_tag_or_padding_there_is_none():
    headless = mp3(into=Unseekable)
    assert "s to its end" in decoded(from_file(headless[:-5_400] + NOISE * 6))[-1]
    for ending in (b"TAG" + NOISE[:125], bytes(9_000), id3(NOISE * 9)):
        assert decoded(from_file(mp3() + ending))[-1] is None


@pytest.mark.parametrize(
    "content", [b"", b"notes", NOISE * 50, b"ffconcat version 1.0\nfile b.wav"]
)
def test_what_is_not_audio_is_refused_and_a_playlist_is_not_followed(content):
    Path("b.wav").write_bytes(WAV)
    with pytest.raises(NotAudio, match="it is"):
        decoded(from_file(content))


@pytest.mark.parametrize("name", ["20260501_063000T.WAV", "20260501_063000T.flac", "renamed.wav"])
def test_the_silence_that_an_audiomoth_leaves_out_is_a_gap_and_no_damage(name):
    def silence(units):
        return np.array([1 if units >> bit & 1 else -1 for bit in range(32)] + [0] * 224, "i2")

    sound = np.frombuffer(sounds.pcm(AUDIO), "i2")
    # The second marker lies across the end of the decoder's first block.
    parts = [silence(1), sound, sound[:6_000], silence(37_500), silence(2), sound, silence(9)]
    with soundfile.SoundFile(name, "w", 16_000, 1) as file:
        file.comment = "Recorded by AudioMoth" if name == "renamed.wav" else "converted"
        file.write(np.concatenate(parts))
    blocks = list(Decoder("it").read_path(Path(name)))
    heard = np.concatenate([block.samples for block in blocks])[:, 0]
    np.testing.assert_array_equal(heard, np.concatenate([sound, sound[:6_000], sound]))
    gaps = {
        sum(len(one.samples) for one in blocks[:n]): b.dropped
        for n, b in enumerate(blocks)
        if b.dropped
    }
    assert gaps == {0: 256, 102_000: 37_502 * 256, 198_000: 9 * 256}


def test_raw_samples_are_not_taken_for_some_obscure_format():
    with pytest.raises(NotAudio):
        decoded(from_pipe(b"\4\0" + sounds.pcm(AUDIO)))  # as a video game's ADPCM begins


def test_a_live_pipe_gives_its_first_samples_at_once():
    ours, theirs = os.pipe()
    os.write(theirs, stating(0)[:244])
    with os.fdopen(ours, "rb") as file, os.fdopen(theirs, "wb"):
        blocks = Decoder("it").read(file)
        assert len(next(blocks).samples) + len(next(blocks).samples) == 100


def test_training_gets_a_damaged_file_with_a_warning_and_a_silent_gap(caplog, monkeypatch):
    monkeypatch.setattr("mclnn.model.audio.decoder.log", logging.getLogger("test"))
    Path("犬.flac").write_bytes(DAMAGED["one FLAC frame"]())
    samples = read_audio(Path("犬.flac"), 16_000)
    np.testing.assert_allclose(samples[70_000:], AUDIO[70_000:], atol=2e-3)
    assert "犬.flac is damaged" in caplog.text
    with pytest.raises(MclnnError, match="past the limit of 5 s"):
        read_audio(Path("犬.flac"), 16_000, max_seconds=5)


@pytest.mark.parametrize("drift", [0.995, 1, 1.005])
def test_lost_packets_are_told_from_jitter_and_drift(drift):
    timeline, jitter = GapFinder(), np.random.default_rng(0).uniform(0, 0.008, 5_000)
    kept = [n for n in range(5_000) if n % 20 != 10]
    gaps = [timeline.gap_before(n * 0.02 * drift + jitter[n], 0.02, 0.6 * 0.02) for n in kept]
    assert {n for n, gap in zip(kept, gaps, strict=True) if gap} == set(range(11, 5_000, 20))
