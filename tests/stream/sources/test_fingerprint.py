from pathlib import Path

import numpy as np
import pytest

from mclnn.stream.settings.sources import SourceSettings
from mclnn.stream.sources.file import File
from tests.rigs import sounds

AUDIO = (sounds.hiss(4.5, 0.1) * 32767).astype(np.int16)
NAME = "20260501_063000.wav"


def identified(name, samples=AUDIO, channel=None, subtype=None):
    path = sounds.save(Path(name), samples, subtype=subtype)
    return File(name, path, SourceSettings(input=name, channel=channel)).identify()


@pytest.mark.parametrize(
    "again",
    [
        pytest.param(lambda: identified(f"moved/{NAME}"), id="moved"),
        pytest.param(lambda: identified(f"yard {NAME}"), id="renamed"),
        pytest.param(lambda: identified(NAME, np.tile(AUDIO, 3)), id="grown"),
        pytest.param(lambda: identified("20260501_063000.flac", subtype="PCM_24"), id="converted"),
        pytest.param(lambda: identified(NAME, channel=1), id="its channel named"),
    ],
)
def test_a_recording_is_known_again(again):
    key, later = identified(NAME).key, again()
    assert later.matches(key)
    assert key.startswith(later.opening)


def test_recordings_that_only_begin_alike_or_differ_in_start_or_channel_are_not_the_same():
    key = identified(NAME).key
    assert not identified(NAME, np.concatenate([AUDIO[:60_000], AUDIO])).matches(key)
    assert not identified("20260501_073000.wav").matches(key)
    assert not identified("copy.wav").matches(key)
    stereo = np.stack([AUDIO, AUDIO[::-1]], axis=1)
    assert not identified(NAME, stereo, 2).matches(identified(NAME, stereo, 1).key)
    assert not identified("a.wav", AUDIO[:99]).matches(identified("b.wav", AUDIO[1:100]).key)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("a.wav", "96be0fb2f3c4d30ccef1ff3d86514684"),
        ("20260501T063000+1000.wav", "40e5f0730dfaf0be26f741bc85261159"),
        ("2026-05-02 at 11.15.20 PM.wav", "06ada8faeb8bcad8b4d5c80fa3945833"),
        ("20260502T091156.25+1000.wav", "0da8e93a309133931677104d818fffc0"),
    ],
)
def test_the_keys_that_the_first_release_stored_still_match(name, key):
    assert identified(name, np.arange(20_000, dtype=np.int16)).matches(key)
