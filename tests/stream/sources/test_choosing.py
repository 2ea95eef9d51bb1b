"""From what the user names to sources: paths, names, channels, pipes and pace."""

import os
import resource
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream import MclnnError, UsageError
from mclnn.stream.settings.sources import SourceSettings
from mclnn.stream.sources.base import Block, Source
from mclnn.stream.sources.choose import choose_sources
from mclnn.stream.sources.reader import Arrivals, Ended, Lost, Reader
from tests.rigs import sounds
from tests.rigs.commands import until
from tests.rigs.streams import Watched, encoded, source_for

HISS = sounds.hiss(0.5)


def chosen(*entries, **options):
    wanted = [SourceSettings(**one if isinstance(one, dict) else {"input": one}) for one in entries]
    return choose_sources(wanted, from_settings=True, lost_after_seconds=4, **options)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("~$rec.wav", "~$rec.wav"),
        ("~root", "~root"),
        ("concat:a.wav", "concat:a.wav"),
        ("caf\udce9.wav", r"caf\xe9.wav"),
    ],
)
def test_a_file_with_an_odd_name_is_read(typed, name):
    Path(typed).write_bytes(encoded(HISS, "flac", "flac"))
    source = source_for(typed)
    assert source.name == name
    assert sum(len(block.samples) for block in source.blocks()) == len(HISS)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("loop", "Too many levels"), ("x" * 300, "too long"), ("~nobody_here/a.wav", "No such file")],
)
def test_a_bad_path_fails_alone_when_it_is_read(typed, cause):
    Path("loop").symlink_to("loop")
    source = source_for(typed, from_settings=False)
    assert (source.began, source.identify(), source.size) == (None, None, 0)
    with pytest.raises(MclnnError, match=f"cannot read {typed}: .*{cause}"):
        next(source.blocks())


def test_sources_that_differ_only_in_a_hidden_part_get_different_names():
    url = "rtsp://127.0.0.1:1/live?auth="
    names = [source.name for source in chosen(f"{url}one", f"{url}two", f"{url}three")]
    assert names == [f"{url}***", f"{url}*** (2)", f"{url}*** (3)"]
    with pytest.raises(UsageError, match="given twice"):
        chosen(f"{url}one", f"{url}one")
    with pytest.raises(UsageError, match="two sources are called yard"):
        chosen({"input": "a.wav", "name": "yard"}, {"input": "b.wav", "name": "yard"})


def test_each_channel_can_be_a_source_and_one_that_is_not_there_is_named():
    sounds.save(Path("a.wav"), np.stack([HISS, -HISS], axis=1), subtype="FLOAT")
    _, right, third = chosen(*({"input": "a.wav", "channel": n} for n in (1, 2, 3)))
    heard = np.concatenate([block.samples for block in right.blocks()])
    np.testing.assert_array_equal(heard, -HISS[:, None])
    with pytest.raises(MclnnError, match="has no channel 3, only 2"):
        next(third.blocks())


def test_in_real_time_a_recording_is_live_and_no_block_comes_early():
    [source] = chosen(str(sounds.save(Path("a.wav"), HISS)), realtime=True)
    began, seconds = time.monotonic(), 0
    for block in source.blocks():
        seconds += len(block.samples) / block.rate
        assert len(block.samples) <= 1_600
        assert time.monotonic() - began >= seconds - 1e-3
    assert (source.live, seconds) == (True, pytest.approx(0.5))


def test_a_named_pipe_in_the_settings_hears_each_writer_even_once_it_is_made_anew():
    os.mkfifo("audio")
    with Watched("audio") as watched:
        for count, content in enumerate([sounds.wav(HISS), encoded(HISS, "flac", "flac", 8_000)]):
            Path("audio").write_bytes(content)
            assert "waiting for the next" in watched.expect(Lost, count + 1).detail
        Path("audio").unlink()
        assert "removed" in watched.expect(Lost, 3).detail
        os.mkfifo("audio")
        Path("audio").write_bytes(sounds.wav(HISS))
        watched.hear(1.49)
        assert not watched.all(Ended)


@pytest.mark.parametrize("name", ["audio", "audio.fifo"])
def test_a_named_pipe_in_the_settings_may_be_made_later(name):
    with Watched(name) as watched:
        assert "does not exist" in watched.expect(Lost).detail
        os.mkfifo(name)
        Path(name).write_bytes(sounds.wav(HISS))
        watched.hear(0.49)


def test_a_missing_recording_fails_unless_the_listener_stays_and_it_may_be_a_pipe():
    assert [source.live for source in chosen("late.wav")] == [False]
    assert [source.endless for source in chosen("late.wav", "rtsp://127.0.0.1:1/")] == [True, True]


def test_a_named_pipe_can_be_opened_again_after_it_was_closed():
    os.mkfifo("audio")
    [source] = chosen("audio")
    source.close()
    threading.Thread(target=Path("audio").write_bytes, args=[sounds.wav(HISS)]).start()
    assert len(next(source.blocks()).samples)


def test_a_mistyped_url_is_refused_without_being_shown():
    with pytest.raises(UsageError, match="needs ://") as caught:
        chosen("rtsps:/127.0.0.1/s3cret")
    assert "s3cret" not in str(caught.value)


def test_a_named_pipe_on_the_command_line_ends_with_its_writer():
    os.mkfifo("audio")
    with Watched("audio", from_settings=False) as watched:
        Path("audio").write_bytes(sounds.wav(HISS))
        assert watched.expect(Ended) == Ended()


def test_many_live_sources_raise_the_limit_on_open_files_themselves():
    for n in range(512):
        os.mkfifo(str(n))
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
        chosen(*map(str, range(512)))
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(2 * 512, before[1])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_every_sample_that_a_busy_listener_misses_is_counted():
    class Flood(Source):
        lossy, done = True, False

        def read(self):
            yield from [Block(np.zeros((8_000, 1)), 8_000, dropped=1)] * 30
            self.done = True

    reader = Reader(Flood("flood"), Arrivals(), 60)
    until(lambda: reader.source.done)
    blocks = [item for item in reader.take() if isinstance(item, Block)]
    assert len(blocks) < 30
    assert sum(len(one.samples) + one.dropped for one in blocks) + reader.stop() == 30 * 8_001
