import math
from types import SimpleNamespace

import numpy as np
import pytest
import soxr

from mclnn.stream.messages import Event, Status
from mclnn.stream.session import loop, monitor
from mclnn.stream.session.recordings import Hearing
from mclnn.stream.settings import Settings
from mclnn.stream.sources import reader
from mclnn.stream.sources.base import Block, Source
from mclnn.stream.stages.scorer import Scorer
from tests.rigs import sounds

BLOCK = sounds.RATE // 10
NAMED = {"ignore": ["unknown_sound"]}  # that one needs no confirming, so it can be 0.2 s late


class Driven:
    """A session with one live source, whose blocks and clock are the test's. No thread runs."""

    def __init__(self, model, monkeypatch, duration=math.inf, **settings):
        self.now, self.timed, self.steps = 0.0, [], 0
        clock = SimpleNamespace(monotonic=lambda: self.now, time=lambda: self.now)
        for module in (loop, monitor, reader):
            monkeypatch.setattr(module, "time", clock)
        monkeypatch.setattr(reader.Reader, "start", lambda _: None)
        self._arrivals = SimpleNamespace(wake=self._wake, wait=lambda _: None, polled=False)
        hearing = Hearing(model, Settings(provider="cpu", **settings), duration)
        self.session = loop.Session([Source("a")], hearing, self._arrivals)
        self.session.turn()
        self._reader, self._woken = self.session._live[0].reader, False

    def _wake(self):
        self._woken = True

    def play(self, samples, rate=sounds.RATE, shown=False):
        """A block comes every 0.1 s. The loop turns only when it is woken."""
        for block in samples.reshape(-1, rate // 10, samples[0].size):
            self.now += 0.1
            self._reader._put_block(Block(block, rate))
            if self._woken:
                self._woken, self.steps = False, self.steps + 1
                self._turn(0.1 if shown else math.inf)
        return self

    def wait(self, seconds):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self._turn(math.inf)
        return self

    def _turn(self, snapshot_seconds):
        self.timed += [(round(self.now, 1), one) for one in self.session.turn(snapshot_seconds)]

    def finish(self):
        self.timed += [(round(self.now, 1), one) for one in self.session.finish()]
        return self

    def events(self, kind):
        found = [(at, one) for at, one in self.timed if isinstance(one, Event) and one.type == kind]
        return [at for at, _ in found], [(one.label, one.time, one.decided) for _, one in found]

    def statuses(self):
        return [(at, one) for at, one in self.timed if isinstance(one, Status)]

    def states(self):
        return [status.state for _, status in self.statuses()]

    def last(self):
        return self.timed[-1][1]


@pytest.fixture
def driven(model, monkeypatch):
    return lambda **options: Driven(model, monkeypatch, **options)


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_a_source_that_nobody_watches_takes_longer_steps_and_no_event_starts_later(driven, rate):
    samples = np.resize(soxr.resample(sounds.busy_room(), sounds.RATE, rate), 25 * rate)
    watched = driven(rules=NAMED).play(samples, rate, shown=True).finish()
    alone = driven(rules=NAMED).play(samples, rate).finish()
    assert alone.events("start") == watched.events("start")
    assert alone.events("end")[1] == watched.events("end")[1]
    assert len(alone.events("start")[1]) >= 3
    assert (watched.steps, alone.last().seconds) == (250, 25)
    assert alone.steps < 110


@pytest.mark.parametrize("gain", [1, 0.2])
def test_the_network_rests_while_nothing_changes_and_no_event_starts_later(
    driven, monkeypatch, gain
):
    def counted(*arguments):
        runs.append(1)
        return scores(*arguments)

    runs, scores = [], Scorer.scores
    samples = sounds.hiss(32, level=3e-3)
    siren = sounds.sound("siren", before=0, after=0)
    samples[420_800 : 420_800 + len(siren)] += gain * siren
    watched = driven(rules=NAMED).play(samples, shown=True).finish()
    monkeypatch.setattr(Scorer, "scores", counted)
    alone = driven(rules=NAMED).play(samples[:96_000])
    runs.clear()
    alone.play(samples[96_000:416_000])
    assert len(runs) <= 20 / 1.5 + 1
    alone.play(samples[416_000:]).finish()
    assert alone.events("start") == watched.events("start") != ([], [])
    assert alone.last().scores == pytest.approx(watched.last().scores, abs=1e-4)


@pytest.mark.parametrize(("confirm_seconds", "steps"), [(0.2, 21), (0.1, 31), (0, 61)])
def test_a_step_is_no_longer_than_the_surest_sound_takes_to_start(driven, confirm_seconds, steps):
    rules = {"confirm_seconds": confirm_seconds, "threshold": 1.0}
    assert driven(rules=rules).play(sounds.hiss(6.1)).steps == steps


@pytest.mark.parametrize(
    ("value", "finding"),
    [(np.float32(0), "zeros"), (np.int16([-900, 32767]), "stuck"), (np.uint8(128), "zeros")],
)
def test_an_input_that_keeps_one_value_is_silent_until_it_moves(driven, value, finding):
    samples = np.tile(value, (50 * BLOCK, 1))
    assert driven().play(samples).finish().last().label is None
    samples[-BLOCK // 2, 0] += 1
    source = driven().play(samples)
    assert source.states() == ["listening", "silent", "listening"]
    assert finding in source.statuses()[1][1].detail


@pytest.mark.parametrize(("sound", "gap"), [(0.2, 4.8), (0.2, 2.8), (1, 2), (5, 25)])
def test_a_source_that_gives_only_scraps_of_audio_stays_lost_until_it_is_well(driven, sound, gap):
    source = driven()
    while source.now < 70:
        source.play(sounds.hiss(sound)).wait(gap)
    states = source.states()
    assert states[-1] == "lost"
    assert states.count("listening") <= 2
    assert max(at for at, one in source.statuses() if one.state == "listening") <= 31
    assert "scraps" in source.statuses()[-1][1].detail
    assert source.play(sounds.hiss(45)).states()[-1] == "listening"


def test_zeros_that_a_click_breaks_now_and_then_stay_silent(driven):
    samples = np.zeros(40 * sounds.RATE, np.float32)
    samples[:: 5 * sounds.RATE] = 0.1
    assert driven().play(samples).states() == ["listening", "silent", "listening", "silent"]


def test_a_source_that_is_well_between_its_outages_is_back_with_its_first_block(driven):
    source = driven()
    for _ in range(3):
        assert source.play(sounds.hiss(0.1)).states()[-1] == "listening"
        assert source.play(sounds.hiss(12)).wait(9).states()[-1] == "lost"
    assert source.states() == ["listening", "lost"] * 3


def test_a_source_that_sends_its_audio_in_bursts_is_not_lost(driven):
    source = driven()
    for _ in range(8):
        source.now -= 3  # so the burst takes no time
        source.play(sounds.hiss(3), shown=True).wait(3)
    assert source.states() == ["listening"]


@pytest.mark.parametrize(("duration", "seconds"), [(4.25, 4.25), (1e308, 5)])
def test_a_duration_ends_the_source_at_that_sample(driven, duration, seconds):
    assert driven(duration=duration).play(sounds.hiss(5)).finish().last().seconds == seconds
