import csv
import io
import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from mclnn.stream.history.cli import main
from tests.rigs import sounds
from tests.rigs.histories import event, fill, period, store

FORMULA = '=1+1;"<script>\x1b[2J犬'


def at(text):
    return datetime.fromisoformat(f"2020-10-{text}")


@pytest.fixture(autouse=True)
def night_in_berlin():
    """A history of the night in which the clocks went back from 03:00 to 02:00."""
    heard = [
        event("dog", at("24T23:59+02"), 60),
        event("dog", at("25T02:30+02"), 30, level_db=-3.5),
        event("dog", at("25T02:30+01"), 90),
        event(FORMULA, at("25T23:30+01"), 1, "@hall"),
        event("dog", at("26T00:00+01"), 4)[:1],
    ]
    periods = [
        period("yard", "listening", at("24T22:00+02"), at("25T05:00+01")),
        period("yard", "lost", at("25T05:00+01"), at("25T07:00+01"), "unplugged"),
        period("yard", "listening", at("25T07:00+01"), at("26T01:00+01")),
    ]
    store(Path("h.db"), heard, periods)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        patch.setenv("XDG_DATA_HOME", str(Path("data").absolute()))
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def history(capsys):
    def run(*arguments, status=0):
        assert main(list(arguments)) == status
        out, err = capsys.readouterr()
        assert len(err.splitlines()) == bool(status)
        return err or out

    return run


SUNDAY = ("h.db", "--since", "2020-10-25", "--until", "2020-10-26")


def test_the_table_ends_with_totals_and_gaps(history):
    lines = [" ".join(line.split()) for line in history(*SUNDAY, "--label", "Dog").splitlines()]
    assert lines == [
        "began label source length score dBFS clip",
        "2020-10-25 02:30:00 dog yard 30.0 s 50% -3.5 (clips off)",
        "2020-10-25 02:30:00 dog yard 1 min 30 s 50% -30.0 (clips off)",
        "",
        "Heard from 2020-10-25 00:00:00 to 2020-10-26 00:00:00:",
        "dog 2 events 2 min 00 s",
        "",
        "Gaps in listening to yard:",
        "2020-10-25 05:00:00 to 2020-10-25 07:00:00 2 h 00 min lost: unplugged",
    ]
    assert "\x1b" not in history("h.db")


def test_nothing_happened_is_told_from_nobody_was_listening(history):
    quiet = history("h.db", "--since", "2020-10-25 10:00", "--until", "2020-10-25 11:00")
    assert re.fullmatch(r"No events from .*\n\nNo gaps in listening\.\n", quiet)
    assert re.fullmatch(
        r"(?s)No events .* 8 h 00 min  not running\n", history("h.db", "--since=8h")
    )


def test_json_and_csv_hold_the_same_and_names_stay_text(history):
    lines = [json.loads(line) for line in history("h.db", "--json").splitlines()]
    assert [one["began"][11:] for one in lines[1:3]] == ["02:30:00.000+02:00", "02:30:00.000+01:00"]
    assert (lines[3]["label"], lines[4]["state"]) == (FORMULA, "unfinished")
    text = history("h.db", "--csv")
    assert text.startswith("\ufeff")
    lines[3] |= {"label": f"'{FORMULA}", "source": "'@hall"}
    cells = [{key: "" if one is None else str(one) for key, one in row.items()} for row in lines]
    assert list(csv.DictReader(io.StringIO(text[1:]))) == cells
    gap = json.loads(history(*SUNDAY, "--gaps", "--json"))
    assert (gap["reason"], gap["duration"]) == ("lost", 7200)
    assert list(next(csv.DictReader(history(*SUNDAY, "--gaps", "--csv")[1:].split("\r\n")))) == [
        *gap
    ]


def test_the_report_counts_by_local_day_and_hour(history):
    for _ in range(2):  # a report replaces an earlier one
        history(*SUNDAY, "--report", "report.html")
    page = Path("report.html").read_text()
    dog, _, unattended = [
        re.findall(r'<td class="(\w+)">([^<\n]*)', row)[:26] for row in page.split("Sun 2020")[1:]
    ]
    assert [(hour, text) for hour, (_, text) in enumerate(dog[:24]) if text] == [(2, "2")]
    assert [hour for hour, (name, _) in enumerate(dog) if name == "deaf"] == [5, 6]
    assert (dog[24:], unattended[24]) == ([("sum", "2"), ("sum", "2.0")], ("sum", "120.0"))
    assert "23 h 00 min of 25 h 00 min" in page
    for words in ("not calibrated", "A model gave", "longest", "loudest", "lost: unplugged"):
        assert words in page
    assert not re.search(r"<script|\x1b|src=|href=|url\(", page)


def test_a_long_report_gives_every_day_its_count(history):
    fill(Path("long.db"), 500, 100, until=at("26T00:00+01") + timedelta(90), labels=["dog"])
    history("long.db", "--until", "2021-02-01", "--report", "report.html")
    drawn = Path("report.html").read_text().split("The longest")[0]
    assert drawn.count("<svg") == 2
    assert sum(map(int, re.findall(r"<td>(\d+)<br>", drawn))) == 500


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["h.db", "--label", "dog,dgo"], "no label 'dgo'; did you mean 'dog'?"),
        (["h.db", "--source", "yrad"], "no source 'yrad'; did you mean 'yard'?"),
        (["h.db", "--since", "today", "--until", "yesterday"], "must be earlier"),
        (["h.db", "--report", "h.db"], "is not an mclnn report"),
        (["h.db", "--csv", "--json"], "not allowed with"),
        (["missing.db"], "there is no history in missing.db"),
        (["."], "is not an mclnn history"),
        ([], "name the history's FILE"),
    ],
)
def test_a_wrong_request_names_its_cause_and_changes_nothing(history, arguments, cause):
    before = Path("h.db").read_bytes()
    assert cause in history(*arguments, status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == {Path("h.db"): before}


def test_with_no_file_it_reads_the_one_in_the_settings(history):
    Path("config.toml").write_text('[history]\nfile = "h.db"')
    assert history("--json") == history("h.db", "--json")


def test_what_is_not_a_sound_history_is_refused(history):
    sounds.save(Path("a.wav"), sounds.hiss(1))
    assert "is not an mclnn history" in history("a.wav", status=2)
    Path("cut.db").write_bytes(Path("h.db").read_bytes()[:9000])
    assert "cannot read the history cut.db" in history("cut.db", status=1)
    with closing(sqlite3.connect("h.db")) as connection:
        connection.execute("PRAGMA user_version = 2")
    assert "newer mclnn" in history("h.db", status=2)


def test_events_whose_time_is_unknown_are_never_passed_over_in_silence(history):
    store(Path("h.db"), [event("rooster", None, source="card/1.wav", time=75)])
    assert re.search(r"1 min 15 s in +rooster(?s:.*)\nHeard:\n", history("h.db", "--source=card/"))
    assert "Left out: 1 from recordings whose start is unknown" in history(*SUNDAY)
    history(*SUNDAY, "--report", "report.html")
    assert re.search(r"time is unknown(?s:.*)rooster", Path("report.html").read_text())
