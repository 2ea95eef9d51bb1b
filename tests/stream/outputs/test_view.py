"""What the keys do to the screen, drawn without a terminal."""

from dataclasses import replace

import numpy as np
import pytest
from rich.segment import Segment

from mclnn.stream.controls import Controls
from mclnn.stream.outputs.display.view import draw
from mclnn.stream.outputs.display.viewer import Viewer
from mclnn.stream.outputs.display.widgets import ALERT
from mclnn.stream.snapshot import Delivery, Snapshot, SourceSnapshot
from tests.rigs.outputs import setup, start


@pytest.fixture
def viewer():
    viewer = Viewer(Controls(), setup())
    description = viewer.setup.description
    labels, mel = tuple(description.labels), np.ones((9, description.front_end.mels), np.float32)
    votes = np.zeros(len(labels), np.float32)
    source = SourceSnapshot("yard", True, "listening", "", 5, -40, False, 0, labels, votes, (), mel)
    viewer.latest, viewer.has_keys = Snapshot((source,)), True
    return viewer


def change(viewer, **fields):
    viewer.latest = replace(viewer.latest, sources=(replace(viewer.latest.sources[0], **fields),))


def shown(viewer, *keys):
    for key in keys:
        viewer.press(key)
    lines = draw(viewer, 80, 24, colour=True)
    return "\n".join("".join(segment.text for segment in line) for line in lines)


def test_only_alert_labels_have_the_alert_colour_and_its_mark(viewer):
    for label, is_alert in (("rain", False), ("siren", True)):
        viewer.announce(started := start(label))
        change(viewer, on=(started,))
        lines = draw(viewer, 80, 24, colour=True)
        assert any(segment.style == ALERT for line in lines for segment in line) == is_alert
        assert (f"{label} 91% !" in shown(viewer)) == is_alert


def test_a_pause_freezes_the_view_and_counts_what_happens_meanwhile(viewer):
    before = shown(viewer, " ").splitlines()
    viewer.announce(start("dog"))
    change(viewer, state="lost", seconds=9)
    *frozen, footer = shown(viewer).splitlines()
    assert frozen == before[:-1]
    assert "PAUSED, but still listening: 1 new event, 1 lost" in footer
    assert "dog 91%" in shown(viewer, " ")


def test_scrolling_reaches_the_oldest_event_and_new_ones_do_not_move_it(viewer):
    for number in range(12):
        viewer.announce(start(f"n{number}"))
    assert "2-6 of 12" in shown(viewer, "down")
    assert "n0 " in shown(viewer, "page down", "page down")
    viewer.announce(start("n12"))
    assert "n0 " in shown(viewer)
    assert "n12 " in shown(viewer, "home")


def test_refusals_are_counted(viewer):
    viewer.latest = replace(viewer.latest, deliveries=(Delivery("a", 3, 2), Delivery("b", 1)))
    assert "4 undelivered (2 refused)" in shown(viewer)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (20, 5), (60, 15), (80, 24), (250, 70)])
def test_any_terminal_is_filled_exactly(viewer, width, height):
    viewer.announce(started := start("犬"))
    viewer.warn("a long warning " * 20)
    change(viewer, on=(started,))
    for key in ("", " ", "?"):
        viewer.press(key)
        lines = draw(viewer, width, height, colour=False)
        assert len(lines) == height
        assert width < 80 or max(map(Segment.get_line_length, lines)) <= width
