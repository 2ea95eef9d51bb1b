"""What sums up recordings: label tracks, plots, and a folder's closing table."""

from pathlib import Path

import numpy as np
import pytest

from mclnn.model.common.errors import UsageError
from mclnn.stream.messages import Failed, Frames, Summary
from mclnn.stream.outputs.recording import LabelTrack, Plot
from mclnn.stream.outputs.summaries import ClosingTable
from tests.rigs import needs, sounds
from tests.rigs.outputs import end, running, setup, start


def write(kind, path, label="dog"):
    with running(kind(path), first := setup(live=False)) as report:
        report.send(Frames("yard", np.ones((50, first.description.front_end.mels), np.float32)))
        report.send(started := start(label))
        report.send(end(started))
        report.send(Summary("yard", 3.0, 0, label, {}))


@pytest.mark.parametrize(("kind", "name"), [(LabelTrack, "a.txt"), (Plot, "a.svg")])
def test_a_report_replaces_its_own_kind_and_never_a_recording(kind, name):
    needs.module("matplotlib")
    write(kind, Path(name), "dog")
    write(kind, Path(name), "siren")
    assert "siren" in Path(name).read_text()
    Path(name).write_bytes(recording := sounds.wav(sounds.hiss(0.1)))
    with pytest.raises(UsageError, match="left as it is"):
        write(kind, Path(name))
    assert Path(name).read_bytes() == recording


def test_a_plot_warns_that_no_font_has_a_labels_letters():
    needs.module("matplotlib")
    with pytest.warns(UserWarning, match="missing from font"):
        write(Plot, Path("a.png"), "\N{TANGUT COMPONENT-001}")


def test_the_closing_table_counts_labels_and_names_the_files_that_failed():
    table = ClosingTable()
    for source, label in (("a.wav", "犬"), ("a.wav", "siren"), ("b.wav", "siren")):
        table.note(end(start(label, source), 45))
        table.note(Summary(source, 1800, 0, label, {}))
    table.note(Failed("c.wav", "it is not audio"))
    assert table.lines(3)[1:] == [
        "label   events        time   files",
        "siren        2      1:30.0       2",
        "犬           1      0:45.0       1",
        "3 events in 3 files, 1:00:00.0 of audio; 1 failed:",
        "  c.wav: it is not audio",
    ]
    assert "in 3 of 9 files" in table.lines(9)[-2]
