import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import soundfile

from mclnn.stream.controls import Controls
from mclnn.stream.messages import Event, EventClip, Failed, Status, now
from mclnn.stream.outputs import clips
from mclnn.stream.outputs.hub import Hub
from mclnn.stream.outputs.output import Output
from mclnn.stream.settings import Clips
from mclnn.stream.snapshot import Delivery, Snapshot
from tests.rigs import sounds
from tests.rigs.commands import until

START = Event("start", "yard", "dog", 1, 1.5, 0.9, now(), id="a" * 32)
END = replace(START, type="end", time=2, decided=5, duration=1)
CLIP = EventClip(END, sounds.hiss(1), sounds.RATE)


class Told(Output):
    name = "told"

    def __init__(self):
        self.told = []
        self.configure = self.send = self.show = self.told.append


def test_a_snapshot_is_made_only_for_an_output_that_wants_one_and_holds_every_outputs_drops():
    class Lossy(Told):
        name, dropped, refused = "lossy", 3, 2

    watcher, taken = Told(), []
    hub = Hub([watcher, lossy := Lossy()], Controls())

    def take(wants_mel):
        taken.append(wants_mel("yard"))
        return Snapshot(())

    hub.show(take)
    watcher.snapshot_seconds = 1000
    assert [hub.show(take), hub.show(take)] == [1000, 1000]
    assert (taken, lossy.told) == ([False], [])
    assert watcher.told[0].deliveries == (Delivery("told"), Delivery("lossy", 3, 2))


def test_an_output_that_wanted_one_snapshot_at_once_does_not_hurry_the_next_turn():
    class Hurried(Output):
        name, snapshot_seconds = "hurried", 0

        def show(self, snapshot):
            self.snapshot_seconds = 0.3

    assert Hub([Hurried()], Controls()).show(lambda _: Snapshot(())) == 0.3


def test_ends_come_before_a_new_set_up_and_starts_after_it():
    output = Told()
    Hub([output], Controls()).configure("set-up", [START, END])
    assert output.told == [END, "set-up", START]


def test_a_failed_source_is_logged_and_an_output_that_cannot_close_skips_no_other(caplog):
    broken, other, closed = Told(), Told(), []
    broken.close, other.close = lambda: 1 / 0, lambda: closed.append(True)
    hub = Hub([broken, other], Controls())
    hub.publish([Failed("a.wav", "a.wav is damaged")])
    with pytest.raises(ZeroDivisionError):
        hub.close()
    assert (hub.failed, caplog.messages, closed) == (True, ["a.wav is damaged"], [True])


@pytest.fixture
def stalled(monkeypatch):
    """A hub whose disk does nothing until it is `freed`."""
    monkeypatch.setattr(clips, "SAVE_SECONDS", 1000)
    saver, output, freed = clips.ClipSaver(Clips(folder="c"), Controls()), Told(), threading.Event()
    save = saver._store.save
    saver._store.save = lambda *given, **named: freed.wait() and save(*given, **named)
    yield Hub([saver, output], Controls(), saver), output.told, freed
    freed.set()
    saver.close()


def test_a_slow_disk_holds_back_only_what_must_follow_the_end(stalled):
    hub, told, freed = stalled
    glass, lost = replace(START, label="glass_breaking"), Status("yard", "lost", "", now())
    hub.publish([CLIP, glass, START, lost])
    assert told == [glass]
    freed.set()
    until(lambda: hub.publish([]) or told[1:])
    assert told[2:] == [START, lost]
    assert Path(told[1].clip).exists()


def test_an_end_goes_out_without_its_clip_when_the_disk_takes_too_long(stalled, monkeypatch):
    hub, told, _ = stalled
    monkeypatch.setattr(clips, "SAVE_SECONDS", 0)
    hub.publish([CLIP])
    assert told == [replace(END, no_clip="disk")]


def test_a_whole_clip_replaces_its_part_and_sends_no_second_end(stalled):
    hub, told, freed = stalled
    freed.set()
    hub.publish([CLIP, replace(CLIP, samples=sounds.hiss(4), again=True)])
    until(lambda: hub.publish([]) or told)
    hub.close()
    [end], [path] = told, Path("c").absolute().iterdir()
    assert (Path(end.clip), soundfile.info(path).duration) == (path, 4)


@pytest.mark.parametrize(("stuck_at", "left"), [(0, 0), (3, 3)])
def test_at_the_end_delivery_goes_on_for_as_long_as_it_makes_progress(monkeypatch, stuck_at, left):
    class Slow(Told):
        """It delivers one of its ten messages in each 30 s."""

        @property
        def backlog(self):
            return max(stuck_at, 10 - clock.now // 30)

    def sleep(_):
        clock.now += 1

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, sleep=sleep)
    monkeypatch.setattr("mclnn.stream.outputs.hub.time", clock)
    Hub([output := Slow()], Controls()).close()
    assert output.backlog == left
    assert clock.now <= 300
