"""Finding recordings, and telling when each began."""

import io
import os
import pickle
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from mclnn.stream import MclnnError, UsageError
from mclnn.stream.settings.sources import SourceSettings
from mclnn.stream.sources.choose import choose_sources
from tests.rigs import sounds
from tests.rigs.streams import encoded

AUDIO = sounds.hiss(0.2)
WAV = sounds.wav(AUDIO)


def chosen(typed, time_zone="Europe/Berlin"):
    wanted = [SourceSettings(input=typed)]
    return choose_sources(wanted, from_settings=False, lost_after_seconds=4, time_zone=time_zone)


def write(name, content=WAV):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)


def guano(stamp, wav=WAV):
    text = f"GUANO|Version: 1.0\nMake: x\nTimestamp: {stamp}\nLength: ?\n".encode()
    return wav + b"guan" + len(text).to_bytes(4, "little") + text


def audiomoth(zone, format="WAV"):
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", 16_000, 1, format=format) as file:
        file.comment = f"Recorded at 06:30:00 01/05/2026 ({zone}) by AudioMoth 24F3 at medium gain."
        file.write(AUDIO)
    return buffer.getvalue()


def broadcast(date, time):
    stated = {"origination_date": date, "origination_time": time}
    return encoded(AUDIO, "wav", "pcm_s24le", metadata=stated, write_bext="1")


OTHER = "20200202_020202.WAV"  # metadata wins over the name


@pytest.mark.parametrize(
    ("name", "content", "offset"),
    [
        (OTHER, guano("2026-05-01T06:30:00Z"), "+00:00"),
        (OTHER, guano("2026-05-01 06:30:00-4:00", sounds.wav(AUDIO, subtype="FLOAT")), "-04:00"),
        (OTHER, guano("2026-05-01T06:30:00", audiomoth("UTC")), "+02:00"),
        (OTHER, guano("soon", audiomoth("UTC")), "+00:00"),
        (OTHER, audiomoth("UTC+1"), "+01:00"),
        (OTHER, audiomoth("UTC-3:30", "FLAC"), "-03:30"),
        (OTHER, broadcast("2026-05-01", "06:30:00"), "+02:00"),
        (OTHER, broadcast("2026:05:01", "06-30-00"), "+02:00"),
        ("20260501_063000.WAV", broadcast("1970-01-01", "00:00:00"), "+02:00"),
        ("S4A01234_20260501_063000-0002.wav", WAV, "+02:00"),
        ("yard 2026-05-01 at 06.30.00.m4a", WAV, "+02:00"),
        ("20260501063000.wav", WAV, "+02:00"),
        ("20260501T063000+1000_site.wav", WAV, "+10:00"),
        ("2026-05-01T06-30-00Z.wav", WAV, "+00:00"),
        ("20260501_063000_UTC.wav", WAV, "+00:00"),
        ("01-05-2026 06-30-00.wav", WAV, None),
        ("260501_063000.wav", WAV, None),
        ("20261301_063000.wav", WAV, None),
        ("20260501.wav", WAV, None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_recordings_start_is_what_it_states_and_is_never_guessed(name, content, offset):
    write(name, content)
    [file] = chosen(name)
    assert (file.began and file.began.isoformat()) == (offset and f"2026-05-01T06:30:00{offset}")
    assert sum(len(block.samples) for block in file.blocks()) == len(AUDIO)


def test_a_time_zone_may_be_typed_loosely_and_a_wrong_one_gets_a_suggestion():
    write("20260101_000000.wav")
    assert chosen(".", "america/new york")[0].began.isoformat().endswith("-05:00")
    for typed in ("Berlin", "Europe/Berlni"):
        with pytest.raises(UsageError, match="did you mean 'Europe/Berlin'"):
            chosen(".", typed)


def silent_video():
    buffer = io.BytesIO()
    with av.open(buffer, "w", "mp4") as container:
        stream = container.add_stream("mpeg4", rate=25, width=32, height=32)
        picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
        container.mux(stream.encode(picture) + stream.encode(None))
    return buffer.getvalue()


def test_a_folder_gives_each_recording_once_in_order_of_time_and_nothing_else():
    expected = ["z/20260430_230000.WAV", "moth.wav", "a/20260501_090000.wav"]
    expected += ["2.wav", "10.wav", "bad.mp3", "gone.wav", "REC.DAT"]
    for name in [*expected, "._2.wav", ".Trashes/1.wav", "$RECYCLE.BIN/1.wav"]:
        write(f"card/{name}")
    write("card/moth.wav", audiomoth("UTC"))
    write("card/bad.mp3", b"no")
    write("card/CONFIG.TXT", b"gain: 2")
    write("card/fox.mp4", silent_video())
    Path("card/gone.wav").unlink()
    Path("card/gone.wav").symlink_to("gone.wav")
    Path("card/z/back").symlink_to("..")
    os.mkfifo("card/pipe.wav")
    files = chosen("card/")
    assert [file.name for file in files] == [f"card/{name}" for name in expected]
    with pytest.raises(MclnnError, match=r"card/gone\.wav: Too many levels"):
        next(files[-2].blocks())
    assert list(pickle.loads(pickle.dumps(files[0])).blocks())


def test_a_folder_with_no_recording_says_so():
    write("card/notes.txt", b"notes")
    with pytest.raises(UsageError, match="no recording in the folder card"):
        chosen("card")


def test_a_recording_is_known_again_by_its_content_and_its_start():
    write("a/20260501_063000.wav")
    write("a/20260501_073000.wav")
    write("a/other/20260501_073000.wav", sounds.wav(AUDIO[::-1]))
    shutil.copytree("a", "b")
    here = [file.fingerprint() for file in chosen("a")]
    assert len(set(here)) == 3
    assert [file.fingerprint() for file in chosen("b", "UTC")] == here
