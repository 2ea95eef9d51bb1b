import os
from types import SimpleNamespace

import pytest

from mclnn.stream.sources import paced_pipe
from mclnn.stream.sources.paced_pipe import PacedPipe


@pytest.fixture
def pauses(monkeypatch):
    """Gives the pauses between reads of a real pipe, whose clock and writer are the test's."""

    def run(pipes, bytes_a_second, read_bytes=65_536, may_wait=True):
        def pass_time(seconds):
            clock.now += seconds
            assert os.write(writer, bytes(size := round(bytes_a_second * seconds))) == size

        def sleep(seconds):
            slept.append(seconds)
            pass_time(seconds)

        clock, slept = SimpleNamespace(now=0.0, monotonic=lambda: clock.now, sleep=sleep), []
        monkeypatch.setattr(paced_pipe, "time", clock)
        monkeypatch.setattr(paced_pipe, "UNPACED_PIPES", paced_pipe.UNPACED_PIPES + 1 - pipes)
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        with PacedPipe(reader, lambda: may_wait) as pipe, open(writer, "wb"):
            pass_time(0.1)
            for _ in range(3):
                assert pipe.readinto(bytearray(read_bytes))
                pass_time(0.01)
        return slept

    return run


def test_a_pipe_among_a_few_is_read_at_once(pauses):
    assert pauses(100, 32_000) == []


def test_a_pipe_among_hundreds_waits_between_its_reads(pauses):
    assert pauses(1_000, 32_000) == pytest.approx([0.49, 0.49])


def test_a_pipe_that_fills_quickly_is_read_before_its_writer_is_held_up(pauses):
    assert pauses(1_000, 384_000) == pytest.approx([0.041, 0.041], abs=1e-3)


def test_a_read_that_leaves_audio_behind_is_followed_at_once(pauses):
    assert pauses(1_000, 32_000, read_bytes=100) == []


def test_a_pipe_whose_next_block_is_wanted_alone_is_read_at_once(pauses):
    assert pauses(1_000, 32_000, may_wait=False) == []
