import math

import numpy as np
import pytest
import soxr

from mclnn.stream.messages import Event, Status
from mclnn.stream.session import monitor as module
from mclnn.stream.settings import Settings
from mclnn.stream.sources.base import Block, Source
from mclnn.stream.sources.reader import Arrivals
from mclnn.stream.stages.pipeline import Pipeline
from tests.rigs import sounds
from tests.rigs.commands import until

BLOCK = sounds.RATE // 10


class Unread(Source):
    def read(self):
        yield from ()


def heard(model, samples, *, eager=False, duration=math.inf, rate=sounds.RATE, rules=None):
    """One block arrives on each turn. Gives each message with its turn, and how many turns left
    audio waiting. The test hands the blocks over itself, so that it decides on the turns.
    """
    pipeline, timed, waits = Pipeline(model, Settings(provider="cpu", rules=rules or {}), 1), [], 0
    arrivals, queued = Arrivals(), []
    monitor = module.Monitor(Unread("a"), pipeline, arrivals, duration)
    until(monitor._reader.take)  # its thread is done
    monitor._reader.take = lambda: [queued.pop(0) for _ in range(len(queued))]
    blocks = samples.reshape(-1, rate // 10, samples[0].size)
    for turn, block in enumerate(blocks, 1):
        queued.append(Block(block, rate))
        if not monitor._gatherer.can_wait(queued[-1]):
            timed += [(turn, one) for one in monitor.collect(0, shown=False) + pipeline.step()]
            monitor.settle(may_gather=not eager)
        waits += monitor.stages.seconds < turn / 10 - 1e-6
    return timed + [(None, one) for one in monitor.finish(stopped=False)], waits


def events_by_turn(timed):
    return [(turn, m.type, m.label, m.time, m.decided) for turn, m in timed if isinstance(m, Event)]


def test_a_quiet_source_gathers_its_blocks_and_no_event_changes_or_comes_later(model):
    parts = [sounds.sound(label, 7.2, 3)[:176_000] for label in ("siren", "door_wood_knock")]
    samples = np.concatenate([*parts, sounds.hiss(4)]) + 0.1
    (eager, eager_waits), (gathered, waits) = (heard(model, samples, eager=e) for e in (1, 0))
    assert events_by_turn(eager) == events_by_turn(gathered) != []
    assert (eager_waits, gathered[-1][1].seconds) == (0, 26)
    assert waits > 10


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
@pytest.mark.parametrize(
    ("rules", "least_waits"),
    [({}, 100), ({"confirm_seconds": 0.1, "hold_seconds": 0.25}, 40), ({"confirm_seconds": 0}, 0)],
)
def test_a_busy_source_gathers_too_and_no_event_comes_later(model, rate, rules, least_waits):
    samples = np.resize(soxr.resample(sounds.busy_room(), sounds.RATE, rate), 25 * rate)
    (eager, _), (gathered, waits) = (
        heard(model, samples, eager=eager, rate=rate, rules=rules) for eager in (True, False)
    )
    assert events_by_turn(eager) == events_by_turn(gathered)
    assert len(events_by_turn(eager)) > 8
    assert waits >= least_waits


@pytest.mark.parametrize(
    ("value", "finding"),
    [(np.float32(0), "zeros"), (np.int16([-900, 32767]), "stuck"), (np.uint8(128), "zeros")],
)
def test_an_input_that_keeps_one_value_is_silent_until_it_moves(model, value, finding):
    samples = np.tile(value, (50 * BLOCK, 1))
    assert heard(model, samples)[0][-1][1].label is None
    samples[-BLOCK // 2, 0] += 1
    statuses = [one for _, one in heard(model, samples)[0] if isinstance(one, Status)]
    assert [status.state for status in statuses] == ["listening", "silent", "listening"]
    assert finding in statuses[1].detail


@pytest.mark.parametrize(("duration", "seconds"), [(4.25, 4.25), (1e308, 5)])
def test_a_duration_ends_the_source_at_that_sample(model, duration, seconds):
    assert heard(model, sounds.hiss(5), duration=duration)[0][-1][1].seconds == seconds
