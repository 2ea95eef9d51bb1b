"""What the keys do to the screen, drawn without a terminal."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console
from rich.segment import Segment

from mclnn.stream.controls import AcknowledgeCommand, Controls, PauseCommand, ResumeCommand
from mclnn.stream.messages import Ongoing, Pause, now
from mclnn.stream.outputs.display.painter import Painter
from mclnn.stream.outputs.display.view import draw
from mclnn.stream.outputs.display.viewer import Viewer
from mclnn.stream.outputs.display.widgets import ALERT
from mclnn.stream.snapshot import Delivery, RecentAudio, Snapshot, SourceSnapshot
from tests.rigs.commands import until
from tests.rigs.outputs import setup, start
from tests.rigs.terminal import Terminal


class AskingTeacher:
    def teach(self, settings, label, audio, event, confirm):
        self.lesson = label, audio.start, audio.end, event
        return "Learned." if confirm("An alert may be missed.") else "Left."


@pytest.fixture
def controls():
    return Controls()


@pytest.fixture
def teacher():
    return AskingTeacher()


@pytest.fixture
def viewer(controls, teacher):
    viewer = Viewer(controls, setup(), teacher)
    description = viewer.setup.description
    labels, mel = tuple(description.labels), np.ones((9, description.front_end.mels), np.float32)
    votes = np.zeros(len(labels), np.float32)
    source = SourceSnapshot("yard", True, "listening", "", 1, -40, False, 0, labels, votes, (), mel)
    viewer.latest, viewer.has_keys = Snapshot((source,)), True
    return viewer


def change(viewer, **fields):
    viewer.latest = replace(viewer.latest, sources=(replace(viewer.latest.sources[0], **fields),))


def begin(viewer, label, time=1.0, seconds=0.0):
    """An event that is on, and whose sound has been heard for `seconds`."""
    viewer.take(started := start(label, time=time))
    viewer.take(Ongoing("yard", label, started.id, seconds))
    clock = time + seconds
    change(viewer, on=(*viewer.latest.sources[0].on, started), seconds=clock, mel_end=clock)
    return started


def text(lines):
    return ["".join(segment.text for segment in line) for line in lines]


def shown(viewer, *keys, size=(80, 24)):
    for key in keys:
        viewer.press(key)
    return "\n".join(text(draw(viewer, *size, colour=True)))


def caption(viewer):
    return shown(viewer).splitlines()[5].strip()


def test_only_alert_labels_have_the_alert_colour_and_its_mark(viewer):
    for label, is_alert in (("rain", False), ("siren", True)):
        begin(viewer, label)
        lines = draw(viewer, 80, 24, colour=True)
        assert any(segment.style == ALERT for line in lines for segment in line) == is_alert
        assert (f"{label.title()} 91% !" in shown(viewer)) == is_alert


def test_the_headline_names_what_sounds_now_and_not_what_is_merely_on(viewer):
    begin(viewer, "siren", 1, seconds=3)
    begin(viewer, "door_wood_knock", 4)
    assert caption(viewer) == "Knocking + Siren"
    begin(viewer, "glass_breaking", 5)
    assert caption(viewer) == "Glass breaking"
    change(viewer, seconds=6.5)
    assert caption(viewer) == "Glass breaking"
    change(viewer, seconds=7.5)
    assert caption(viewer) == "nothing heard"


def test_an_alarm_stays_in_the_headline_through_the_pause_of_its_cadence(viewer):
    begin(viewer, "co_alarm", 1)
    change(viewer, seconds=6)
    assert caption(viewer) == "CO alarm"


def test_an_event_is_marked_above_its_own_columns_and_shows_how_soon_it_was_named(viewer):
    viewer.take(replace(started := start("dog", time=6), decided=6.8))
    viewer.take(Ongoing("yard", "dog", started.id, 2))
    change(viewer, seconds=10, mel_end=10)
    screen = shown(viewer)
    [marks] = [row for row in screen.splitlines() if "┌" in row]
    assert (marks.index("┌Dog"), marks.rindex("─")) == (80 - 40, 80 - 20 - 1)
    assert screen.splitlines()[21].index("-4 s┘") + 5 == 80 - 40
    assert "last sound named in 0.8 s" in screen


def test_a_frozen_view_counts_what_happens_meanwhile(viewer):
    before = shown(viewer, " ").splitlines()
    viewer.take(start("dog"))
    change(viewer, state="lost", seconds=9)
    *frozen, footer = shown(viewer).splitlines()
    assert frozen == before[:-1]
    assert "FROZEN, but still listening: 1 new event, 1 lost" in footer
    assert "Dog 91%" in shown(viewer, " ")


def test_scrolling_reaches_the_oldest_event_and_new_ones_do_not_move_it(viewer):
    for number in range(12):
        viewer.take(start(f"n{number}"))
    assert "2-6 of 12" in shown(viewer, "down")
    assert "N0 91%" in shown(viewer, "page down", "page down")
    viewer.take(start("n12"))
    assert "N0 91%" in shown(viewer)
    assert "N12 91%" in shown(viewer, "home")
    assert shown(viewer, size=(200, 50)).count(" 91%") == 13
    assert "91%" not in shown(viewer, "c")


def test_keys_send_commands_and_show_their_answers_and_effects(viewer, controls):
    alarm = begin(viewer, "smoke_alarm")
    shown(viewer, "a", "m", "X")
    acknowledge, *pauses = controls.take()
    assert acknowledge == AcknowledgeCommand(None, None)
    assert pauses == [PauseCommand("mute", None, 3600), PauseCommand("privacy", "yard", None)]
    acknowledge.answer.set_result("Acknowledged.")
    change(viewer, pauses=(Pause("yard", "mute", True, None, now()),), acknowledged={alarm.id})
    screen = shown(viewer, "m")
    assert controls.take() == [ResumeCommand("mute", None)]
    for expected in ("Acknowledged.", "MUTED until resumed", "Smoke alarm 91% ✓"):
        assert expected in screen


def test_teaching_takes_the_last_sound_that_is_no_talk_and_asks_before_it_weakens_an_alert(
    viewer, controls, teacher
):
    ring = begin(viewer, "music", 10, seconds=3)
    begin(viewer, "speech", 14, seconds=2)
    assert re.search(r"Teach Music \(.*\) as: q t_", shown(viewer, *"tq tx\x7f"))
    [asked] = controls.take()
    asked.answer.set_result(RecentAudio("yard", np.zeros(1600), 100, 0))
    viewer.press("\n")
    until(lambda: "An alert may be missed." in shown(viewer))
    viewer.press("n")
    until(lambda: "Left." in shown(viewer))
    assert (teacher.lesson, controls.stopping) == (("q t", 8.5, 14, ring), False)


def test_refusals_are_counted(viewer):
    viewer.latest = replace(viewer.latest, deliveries=(Delivery("a", 3, 2), Delivery("b", 1)))
    assert "4 undelivered (2 refused)" in shown(viewer)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (20, 5), (60, 15), (80, 24), (200, 50)])
def test_any_terminal_is_filled_and_shows_what_it_has_room_for(viewer, width, height):
    begin(viewer, "犬")
    viewer.warn("a long warning " * 20)
    for key, expected in (("", "犬"), (" ", "FROZEN"), ("?", "Keys")):
        viewer.press(key)
        lines = draw(viewer, width, height, colour=False)
        assert len(lines) == height
        if height >= 15:
            assert max(map(Segment.get_line_length, lines)) <= width
            assert expected in "".join(text(lines))
            assert "a long warning" in text(lines)[-3]


def test_only_changes_are_written_and_the_terminal_ends_up_with_the_whole_picture(viewer):
    console = Console(file=io.StringIO(), force_terminal=True, color_system="standard")
    painter, sizes, random = Painter(console), [], np.random.default_rng(0)
    begin(viewer, "dog")
    for step in range(10, 50, 2):
        mel = 10 ** random.uniform(-9, -1, viewer.latest.sources[0].mel.shape)
        change(viewer, mel=mel, mel_end=step / 10)
        painter.paint(lines := draw(viewer, 80, 24, colour=False), 80)
        sizes.append(console.file.tell())
    assert sizes[-1] - sizes[-2] < sizes[0] / 8
    painter.paint(draw(viewer, 80, 24, colour=False), 80)
    assert console.file.tell() == sizes[-1]
    Path("written").write_text(console.file.getvalue(), encoding="utf-8")
    with Terminal() as terminal:
        terminal.show(Path("written").absolute())
        expected = [row.rstrip() for row in text(lines)]
        until(lambda: terminal.screen().splitlines() == expected, 10, terminal.screen)
