import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mclnn.stream.teach.finding import Finder, find_examples
from tests.rigs import sounds
from tests.rigs.lessons import pump, recorded
from tests.rigs.sounds import RATE, doorbell


def lengths(found):
    return [len(one.samples) / RATE for one in found]


@given(
    cuts=st.lists(st.integers(0, 200_000), max_size=8),
    gain=st.sampled_from([0.1, 1, 4]),
    gated=st.booleans(),
)
def test_each_example_in_a_stream_is_found_whole_in_any_chunking(cuts, gain, gated):
    stream = gain * np.concatenate([recorded(doorbell(n), n, 1.5) for n in range(3)])
    finder = Finder(gain * sounds.hiss(3) * (not gated), RATE)
    found = [one for block in np.split(stream, sorted(cuts)) for one in finder.push(block)]
    assert lengths(found) == pytest.approx([1.45] * 3, abs=0.11)


@pytest.mark.parametrize("gap_seconds", [0.6, 1, 5])
@pytest.mark.parametrize("gain", [0.01, 1])
@pytest.mark.parametrize("zeros_seconds", [0, 8])
def test_a_recordings_examples_are_found_however_it_was_made(gap_seconds, gain, zeros_seconds):
    takes = np.concatenate([recorded(doorbell(n), n, gap_seconds / 2) for n in range(5)])
    takes = takes[round(gap_seconds / 2 * RATE) : -round(gap_seconds / 2 * RATE)]
    recording = gain * np.pad(takes, (zeros_seconds * RATE, 0))
    assert lengths(find_examples(recording, RATE, 3)) == pytest.approx([1.45] * 5, abs=0.16)


def test_a_faint_bump_among_the_examples_is_left_out():
    takes = [recorded(doorbell(n), n) for n in range(3)]
    bump = recorded(sounds.hiss(0.1, 0.01))
    assert len(find_examples(np.concatenate([bump, *takes, bump]), RATE, 3)) == 3


def test_a_sound_with_short_pauses_of_its_own_stays_one_example():
    assert lengths(find_examples(recorded(pump(0, 3)), RATE, 3)) == pytest.approx([3], abs=0.16)
