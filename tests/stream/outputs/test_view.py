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
from mclnn.stream.outputs.display.state import ScreenState
from mclnn.stream.outputs.display.view import draw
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
def state(controls, teacher):
    state = ScreenState(controls, setup(), teacher)
    description = state.setup.description
    labels, mel = tuple(description.labels), np.ones((9, description.front_end.mels), np.float32)
    votes = np.zeros(len(labels), np.float32)
    source = SourceSnapshot("yard", True, "listening", "", 1, -40, False, 0, labels, votes, (), mel)
    state.latest, state.has_keys = Snapshot((source,)), True
    return state


def change(state, /, **fields):
    state.latest = replace(state.latest, sources=(replace(state.latest.sources[0], **fields),))


def begin(state, label, time=1.0, seconds=0.0):
    """An event that is on, and whose sound has been heard for `seconds`."""
    state.take(started := start(label, time=time))
    state.take(Ongoing("yard", label, started.id, seconds))
    clock = time + seconds
    change(state, on=(*state.latest.sources[0].on, started), seconds=clock, mel_end=clock)
    return started


def text(lines):
    return ["".join(segment.text for segment in line) for line in lines]


def shown(state, *keys, size=(80, 24)):
    for key in keys:
        state.press(key)
    return "\n".join(text(draw(state, *size, colour=True)))


def caption(state):
    return shown(state).splitlines()[5].strip()


def test_only_alert_labels_have_the_alert_colour_and_its_mark(state):
    for label, is_alert in (("rain", False), ("siren", True)):
        begin(state, label)
        lines = draw(state, 80, 24, colour=True)
        assert any(segment.style == ALERT for line in lines for segment in line) == is_alert
        assert (f"{label.title()} 91% !" in shown(state)) == is_alert


def test_the_headline_names_what_sounds_now_and_not_what_is_merely_on(state):
    begin(state, "siren", 1, seconds=3)
    begin(state, "door_wood_knock", 4)
    assert caption(state) == "Knocking + Siren"
    begin(state, "glass_breaking", 5)
    assert caption(state) == "Glass breaking"
    change(state, seconds=6.5)
    assert caption(state) == "Glass breaking"
    change(state, seconds=7.5)
    assert caption(state) == "nothing heard"


def test_an_alarm_stays_in_the_headline_through_the_pause_of_its_cadence(state):
    begin(state, "co_alarm", 1)
    change(state, seconds=6)
    assert caption(state) == "CO alarm"


def test_an_event_is_marked_above_its_own_columns_and_shows_how_soon_it_was_named(state):
    state.take(replace(started := start("dog", time=6), decided=6.8))
    state.take(Ongoing("yard", "dog", started.id, 2))
    change(state, seconds=10, mel_end=10)
    screen = shown(state)
    [marks] = [row for row in screen.splitlines() if "┌" in row]
    assert (marks.index("┌Dog"), marks.rindex("─")) == (80 - 40, 80 - 20 - 1)
    assert screen.splitlines()[21].index("-4 s┘") + 5 == 80 - 40
    assert "last sound named in 0.8 s" in screen


def test_a_frozen_view_counts_what_happens_meanwhile(state):
    before = shown(state, " ").splitlines()
    state.take(start("dog"))
    change(state, state="lost", seconds=9)
    *frozen, footer = shown(state).splitlines()
    assert frozen == before[:-1]
    assert "FROZEN, but still listening: 1 new event, 1 lost" in footer
    assert "Dog 91%" in shown(state, " ")


def test_scrolling_reaches_the_oldest_event_and_new_ones_do_not_move_it(state):
    for number in range(12):
        state.take(start(f"n{number}"))
    assert "2-6 of 12" in shown(state, "down")
    assert "N0 91%" in shown(state, "page down", "page down")
    state.take(start("n12"))
    assert "N0 91%" in shown(state)
    assert "N12 91%" in shown(state, "home")
    assert shown(state, size=(200, 50)).count(" 91%") == 13
    assert "91%" not in shown(state, "c")


def test_keys_send_commands_and_show_their_answers_and_effects(state, controls):
    alarm = begin(state, "smoke_alarm")
    shown(state, "a", "m", "X")
    acknowledge, *pauses = controls.take()
    assert acknowledge == AcknowledgeCommand(None, None)
    assert pauses == [PauseCommand("mute", None, 3600), PauseCommand("privacy", "yard", None)]
    acknowledge.answer.set_result("Acknowledged.")
    change(state, pauses=(Pause("yard", "mute", True, None, now()),), acknowledged={alarm.id})
    screen = shown(state, "m")
    assert controls.take() == [ResumeCommand("mute", None)]
    for expected in ("Acknowledged.", "MUTED until resumed", "Smoke alarm 91% ✓"):
        assert expected in screen


def test_teaching_takes_the_last_sound_that_is_no_talk_and_asks_before_it_weakens_an_alert(
    state, controls, teacher
):
    ring = begin(state, "music", 10, seconds=3)
    begin(state, "speech", 14, seconds=2)
    assert re.search(r"Teach Music \(.*\) as: q t_", shown(state, *"tq tx\x7f"))
    [asked] = controls.take()
    asked.answer.set_result(RecentAudio("yard", np.zeros(1600), 100, 0))
    state.press("\n")
    until(lambda: "An alert may be missed." in shown(state))
    state.press("n")
    until(lambda: "Left." in shown(state))
    assert (teacher.lesson, controls.stopping) == (("q t", 8.5, 14, ring), False)


def test_refusals_are_counted(state):
    state.latest = replace(state.latest, deliveries=(Delivery("a", 3, 2), Delivery("b", 1)))
    assert "4 undelivered (2 refused)" in shown(state)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (20, 5), (60, 15), (80, 24), (200, 50)])
def test_any_terminal_is_filled_and_shows_what_it_has_room_for(state, width, height):
    begin(state, "犬")
    state.warn("a long warning " * 20)
    for key, expected in (("", "犬"), (" ", "FROZEN"), ("?", "Keys")):
        state.press(key)
        lines = draw(state, width, height, colour=False)
        assert len(lines) == height
        if height >= 15:
            assert max(map(Segment.get_line_length, lines)) <= width
            assert expected in "".join(text(lines))
            assert "a long warning" in text(lines)[-3]


def test_only_changes_are_written_and_the_terminal_ends_up_with_the_whole_picture(state):
    console = Console(file=io.StringIO(), force_terminal=True, color_system="standard")
    painter, sizes, random = Painter(console), [], np.random.default_rng(0)
    begin(state, "dog")
    for step in range(10, 50, 2):
        mel = 10 ** random.uniform(-9, -1, state.latest.sources[0].mel.shape)
        change(state, mel=mel, mel_end=step / 10)
        painter.paint(lines := draw(state, 80, 24, colour=False), 80)
        sizes.append(console.file.tell())
    assert sizes[-1] - sizes[-2] < sizes[0] / 8
    painter.paint(draw(state, 80, 24, colour=False), 80)
    assert console.file.tell() == sizes[-1]
    Path("written").write_text(console.file.getvalue(), encoding="utf-8")
    with Terminal() as terminal:
        terminal.show(Path("written").absolute())
        expected = [row.rstrip() for row in text(lines)]
        until(lambda: terminal.screen().splitlines() == expected, 10, terminal.screen)
