from datetime import UTC, datetime
from pathlib import Path

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.stream.history import edits
from mclnn.stream.history.filters import Filter, parse_filter
from mclnn.stream.history.formats import csv_lines
from mclnn.stream.history.reader import History
from tests.rigs.histories import clip_file, event, period, store

NOON = datetime(2020, 5, 2, 12, tzinfo=UTC)
FILE = Path("h.db")
SHOWN = {
    "/srv/secret/card/day1/a.wav": "day1/a.wav",
    "/srv/secret/card/day2/a.wav": "card/day2/a.wav",
    "../secret/spare/day2/a.wav": "spare/day2/a.wav",
    "garden/a.wav": "garden/a.wav",
    "house/hall": "house/hall",
    "rtsp://camera/live": "rtsp://camera/live",
}


@pytest.fixture
def history():
    heard = [event("dog", NOON, source=source, clip=clip_file()) for source in SHOWN]
    store(FILE, heard, [period("house/hall", "listening", NOON, NOON)])
    with History(FILE, hide_paths=True) as history:
        yield history


def test_hidden_paths_show_in_no_row_download_or_suggestion(history):
    assert [one.source for one in history.events(Filter())] == list(SHOWN.values())
    text = "".join(csv_lines(history, Filter()))
    with pytest.raises(UsageError) as refusal:
        parse_filter(history, sources=["zzzzzzzz"])
    assert "secret" not in text + str(refusal.value)
    assert str(Path.cwd()) not in text


def test_each_choice_of_source_is_a_live_one_or_a_folder_and_finds_its_events(history):
    found = {
        choice: len(list(history.events(parse_filter(history, sources=[choice]))))
        for choice in history.source_choices()
    }
    folders = {"card": 2, "day1": 1, "card/day2": 1, "spare/day2": 1, "garden": 1}
    assert found == {"house/hall": 1, "rtsp://camera/live": 1} | folders


def test_no_event_is_deleted_that_was_stored_after_the_count(history):
    deletion = history.deletion(Filter())
    store(FILE, [later := event("dog", NOON)])
    assert edits.delete(FILE, Filter(), deletion.newest) == deletion.events == len(SHOWN)
    with History(FILE) as after:
        assert [one.id for one in after.events(Filter())] == [later[0].id]
