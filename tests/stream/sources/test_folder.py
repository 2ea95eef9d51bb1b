"""Finding recordings, and telling when each began."""

import io
import os
import pickle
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


def chosen(typed, time_zone="Europe/Berlin", start=None):
    wanted = [SourceSettings(input=typed)]
    return choose_sources(
        wanted, from_settings=False, lost_after_seconds=4, time_zone=time_zone, start=start
    )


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


def tagged(format, codec, **tags):
    return encoded(AUDIO, format, codec, metadata=tags)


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
        ("20260501_063000_AM12.3gp", WAV, "+02:00"),
        ("20260501T063000-1.wav", WAV, "+02:00"),
        ("20260501_063000-064500.wav", WAV, "+02:00"),
        ("20260501T063000-0700.wav", WAV, "-07:00"),
        ("20260501T063000+10.wav", WAV, "+10:00"),
        ("2026-05-01T06_30_00+05_30.wav", WAV, "+05:30"),
        ("2026-05-01 06.30.00 -0700.wav", WAV, "-07:00"),
        ("2026-05-01 06.30.00 GMT-7.wav", WAV, "-07:00"),
        ("2026-05-01 06.30.00 (UTC+9).wav", WAV, "+09:00"),
        ("2026-05-01 at 6.30.00 AM CEST.wav", WAV, "+02:00"),
        ("memo.m4a", tagged("ipod", "aac", creation_time="2026-05-01T06:30:00Z"), "+00:00"),
        ("a.mka", tagged("matroska", "flac", creation_time="2026-05-01T06:30:00Z"), "+00:00"),
        ("a.flac", tagged("flac", "flac", date="2026-05-01", creation_time="06:30:00"), "+02:00"),
        ("a.m4a", tagged("ipod", "aac", creation_time="1970-01-01T00:00:01Z"), None),
        (OTHER, audiomoth("UTC-0:20"), "-00:20"),
        ("20260501T063000-0002.wav", WAV, "+02:00"),
        ("20260501T063000+2500.wav", WAV, None),
        ("20260501_063000_EAST.wav", WAV, "+02:00"),
        ("2026-05-01 06.30.00 NPT.wav", WAV, None),
        ("20260501_063000_HKT.wav", WAV, None),
        ("20260501_063000 EST.wav", WAV, None),
        ("20260501_063000-0700.wav", WAV, None),
        ("20261025_023000.wav", WAV, None),  # the clocks go back, and this hour comes twice
        ("20260329_023000.wav", WAV, None),  # they skip this one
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
    padding = 2_048 if name.endswith("m4a") else 0
    assert 0 <= sum(len(block.samples) for block in file.blocks()) - len(AUDIO) <= padding


@pytest.mark.parametrize(
    ("name", "content", "time"),
    [
        ("Audio 2026-05-02 at 11.15.20 PM.wav", WAV, "23:15:20+02:00"),
        ("Audio 2026-05-02 at 9.15.20\u202fp.m..wav", WAV, "21:15:20+02:00"),
        ("2026-05-02 12.15.20 AM", WAV, "00:15:20+02:00"),
        ("2026-05-02_12-15-20pm_UTC.wav", WAV, "12:15:20+00:00"),
        ("录音 2026-05-02 下午3.15.20.wav", WAV, "15:15:20+02:00"),
        ("20260502T091156.250000+1000.wav", WAV, "09:11:56.250000+10:00"),
        ("20260502T091156-00:00.wav", WAV, "09:11:56+00:00"),
        ("2026-05-02 um 11.15.20 nachm..wav", WAV, "23:15:20+02:00"),
        ("20260502T091156,5Z.wav", WAV, "09:11:56.500000+00:00"),
        ("a.wav", guano("2026-05-02T09:11:56.1234567-05:00"), "09:11:56.123456-05:00"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_twelve_hour_clock_and_parts_of_a_second_are_read(name, content, time):
    write(name, content)
    assert chosen(name)[0].began.isoformat() == f"2026-05-02T{time}"


@pytest.mark.parametrize(
    ("typed", "time"),
    [
        ("2026-05-02 23:15", "23:15:00+02:00"),
        ("2026/05/02 9:15 pm", "21:15:00+02:00"),
        ("2026-05-02t23:15:20z", "23:15:20+00:00"),
        ("2026-05-02 23:15-04:00", "23:15:00-04:00"),
    ],
)
def test_a_start_that_the_user_gives_wins(typed, time):
    write(OTHER)
    assert chosen(OTHER, start=typed)[0].began.isoformat() == f"2026-05-02T{time}"


def test_a_start_that_is_unclear_is_refused():
    write("card/a.wav")
    for typed in ("", "yesterday", "02/05/2026 23:15", "2026-05-02", "2026-05-02 23:15 Tokyo"):
        with pytest.raises(UsageError, match="year first"):
            chosen("card", start=typed)
    with pytest.raises(UsageError, match="end it in an offset"):
        chosen("card", start="2026-10-25 02:30")
    write("card/b.wav")
    with pytest.raises(UsageError, match="exactly one file"):
        chosen("card", start="2026-05-02 23:15")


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
