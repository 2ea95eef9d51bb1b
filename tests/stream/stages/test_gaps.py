import numpy as np
import pytest

from mclnn.stream.messages import Event
from mclnn.stream.settings import Settings, SourceSettings
from mclnn.stream.stages.pipeline import Pipeline
from tests.rigs import sounds

PACKET = 320
TIME = np.arange(10 * sounds.RATE) / sounds.RATE
ROOMS = {
    "hiss on a DC offset": sounds.hiss(10) + 0.3,
    "mains hum": sounds.hiss(10, 3e-4) + 0.05 * np.sin(2 * np.pi * 60 * TIME),
    "a drifting offset": sounds.hiss(10, 3e-4) + 0.3 * np.sin(2 * np.pi * 0.4 * TIME),
}


def heard(model, samples, lost):
    """The events and the summary when the packets with the numbers in `lost` never come."""
    pipeline = Pipeline(model, Settings(provider="cpu"), 1)
    source, messages, missing = pipeline.join("a", SourceSettings(input="a")), [], 0
    for number, packet in enumerate(samples.reshape(-1, PACKET, 1)):
        if number in lost:
            missing += PACKET
        else:
            messages += pipeline.push(source, packet, sounds.RATE, missing)
            missing = 0
    *messages, summary = messages + pipeline.leave(source)
    return [one for one in messages if isinstance(one, Event)], summary


def one_in_twenty(packets):
    return set(np.random.default_rng(0).choice(packets - 1, packets // 20, replace=False).tolist())


@pytest.mark.parametrize("room", ROOMS)
def test_lost_packets_make_no_event(model, room):
    lost = one_in_twenty(500) | set(range(300, 315))
    whole, lossy = (heard(model, ROOMS[room], one)[0] for one in (set(), lost))
    assert {event.label for event in lossy} <= {event.label for event in whole}


def test_a_sound_with_lost_packets_is_one_event_at_its_own_time(model):
    samples, lost = sounds.sound("siren", before=4, after=2), one_in_twenty(500)
    (start, end), summary = heard(model, samples, lost)
    assert (start.label, summary.seconds, summary.dropped) == ("siren", 10, len(lost) * PACKET)
    assert (start.time, end.time) == pytest.approx((4, 8), abs=0.5)


def test_after_a_long_gap_times_are_still_right(model):
    (start, _), summary = heard(model, sounds.sound("siren", 5, 1) + 0.2, set(range(50, 200)))
    assert (start.time, summary.seconds) == (pytest.approx(5, abs=0.2), 10)
